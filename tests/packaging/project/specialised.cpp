#include <cstdio>
#include <vector>

#include "pick.hpp"

int main() { std::printf("%d\n", kiln::specialise(pick, {3, 3})(std::vector{1, 2, 4}, std::vector{2, 2, 0})); }
