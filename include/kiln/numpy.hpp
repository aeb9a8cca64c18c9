// `kiln::np`: NumPy's functions, with NumPy's names and meanings, on staged arrays. See docs/numpy.md.
#pragma once

#include <kiln/debug.hpp>
#include <kiln/kiln.hpp>
#include <kiln/numpy/along.hpp>
#include <kiln/numpy/elementwise.hpp>
#include <kiln/numpy/fft.hpp>
#include <kiln/numpy/for_in.hpp>
#include <kiln/numpy/joining.hpp>
#include <kiln/numpy/making.hpp>
#include <kiln/numpy/products.hpp>
#include <kiln/numpy/rearranging.hpp>
#include <kiln/numpy/reducing.hpp>
#include <kiln/numpy/sets.hpp>
#include <kiln/slices.hpp>
