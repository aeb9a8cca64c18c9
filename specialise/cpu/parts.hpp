// Cuts a module of several kernels into parts, which as many compilers can work on at once.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cpu {

/// At most `most` sources, which are about equally long and link to the same module. A small module stays whole.
std::vector<std::string> parts_of_module(std::string_view source, std::size_t most);

}  // namespace kiln::cpu
