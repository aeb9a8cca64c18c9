#include "specialise/doctor/doctor.hpp"

int main(int argc, char** argv) { return kiln::doctor::examine(argc, argv, kiln::doctor::kernel_shapes()); }
