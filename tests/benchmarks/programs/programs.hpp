// The programs of the families and of NPBench, by name. catalogue.py says on which arguments each is measured.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <kiln/program.hpp>

namespace kiln::bench {

/// The numbers that a user would write into a program, and not pass to it.
struct Plain {
  int axis = 0;
  int k = 0;  ///< How many `top_k` keeps, or a convolution's width.
};

/// Staged functions that are not yet traced. Those of one name differ in the types of their parameters.
class Programs {
 public:
  using Traced = std::shared_ptr<const ir::Program>;

  template <class F>
  void add(const char* name, F f) {
    tracers_.emplace(name, [f] { return reify(f).ir(); });
  }

  /// The program of this name that has these parameters. Throws a `std::runtime_error` if there is none.
  [[nodiscard]] Traced find(const std::string& name, const std::vector<ir::Port>& parameters) const;

 private:
  std::multimap<std::string, std::function<Traced()>> tracers_;
};

void add_along(Programs& programs, Plain plain);
void add_products(Programs& programs, Plain plain);
void add_indexing(Programs& programs);
void add_loops(Programs& programs);
void add_derivatives(Programs& programs);
void add_npbench(Programs& programs);

}  // namespace kiln::bench
