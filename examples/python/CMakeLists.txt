# The same extension module, built with CMake.
cmake_minimum_required(VERSION 3.20)
project(signals CXX)

find_package(kiln 0.1 REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

Python_add_library(_kernels MODULE WITH_SOABI)
kiln_embed(_kernels kernels.cpp PYTHON _kernels.pyi)
