// Everything that a program needs to write staged functions and run them.
#pragma once

#include <kiln/kernel.hpp>
#include <kiln/language.hpp>
#include <kiln/library.hpp>
#include <kiln/run.hpp>
