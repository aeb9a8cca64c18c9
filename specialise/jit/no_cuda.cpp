// Lets the library link until the CUDA back end is in the build, whose definitions replace these.
#include <kiln/error.hpp>

#include "specialise/cuda/backend.hpp"

namespace kiln::cuda {

[[gnu::weak]] std::unique_ptr<plan::Backend> make_backend(const Schedule& /*schedule*/, bool /*fast_math*/) {
  throw CompileError("this build has no CUDA back end");
}

[[gnu::weak]] std::vector<std::string> nvrtc_flags(bool /*fast_math*/) { return {}; }

}  // namespace kiln::cuda
