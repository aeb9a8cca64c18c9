#include <cstdio>
#include <vector>

#include "kernels.kiln.hpp"

int main() { std::printf("%d\n", consumer::pick(std::vector{1, 2, 4}, std::vector{2, 2, 0})); }
