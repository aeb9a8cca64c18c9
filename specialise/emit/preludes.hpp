// The *preludes* are the hand-written part of generated code: real C++ files, one for each algorithm, under each
// target's prelude/ folder. The build embeds their text, and a module starts with those that its kernels use.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::emit {

struct Prelude {
  std::string_view text;
  std::array<const Prelude*, 4> needs;  ///< The files that it includes, and then nulls.
};

/// The preludes of one module.
class Preludes {
 public:
  /// Adds a file after those that it needs, unless it is there already.
  void use(const Prelude& file) {
    if (std::ranges::count(used_, &file) > 0) return;
    for (const Prelude* needed : file.needs) {
      if (needed != nullptr) use(*needed);
    }
    used_.push_back(&file);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const Prelude* file : used_) all.append(file->text).push_back('\n');
    return all;
  }

 private:
  std::vector<const Prelude*> used_;
};

}  // namespace kiln::emit
