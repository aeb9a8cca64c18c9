// The whole language, without the ways to run it.
#pragma once

#include <kiln/batches.hpp>
#include <kiln/code.hpp>
#include <kiln/collectives.hpp>
#include <kiln/control.hpp>
#include <kiln/error.hpp>
#include <kiln/functions.hpp>
#include <kiln/index_space.hpp>
#include <kiln/math.hpp>
#include <kiln/parts.hpp>
#include <kiln/program.hpp>
#include <kiln/scalars.hpp>
#include <kiln/stencil.hpp>
