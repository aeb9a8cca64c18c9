cmake_minimum_required(VERSION 3.20)
project(consumer CXX)

find_package(kiln 0.1 REQUIRED)

add_executable(shipped shipped.cpp)
kiln_embed(shipped kernels.cpp)

add_executable(specialised specialised.cpp)
target_link_libraries(specialised PRIVATE kiln::kiln)
