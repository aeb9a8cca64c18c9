cmake_minimum_required(VERSION 3.20)
project(consumer CXX)

find_package(kiln 0.1 REQUIRED)

add_executable(shipped shipped.cpp)
kiln_embed(shipped kernels.cpp)
# LINK_FORM is empty, or a keyword such as PRIVATE. CMake refuses a mix of the two forms on one target.
target_link_libraries(shipped ${LINK_FORM} m)

add_executable(specialised specialised.cpp)
target_link_libraries(specialised PRIVATE kiln::kiln)

if(TARGET kiln::mpi)
  add_executable(ranks EXCLUDE_FROM_ALL ranks.cpp)
  target_link_libraries(ranks PRIVATE kiln::mpi)
endif()
