// The start of a .npy file: a magic string, a version, the length of a text, and that text. The elements follow.
//
//   \x93NUMPY \x01\x00 \x76\x00 {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }       \n
//
// The text is a Python dictionary. Its `descr` describes one element, and NumPy calls that a *dtype*. Version 1 has a
// length of two bytes, and later ones of four. The text is in UTF-8 in version 3, and in Latin-1 before.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include <kiln/detail/vocabulary.hpp>

#include "specialise/runtime/npy/literal.hpp"

namespace kiln::runtime::npy {

struct Header {
  Literal dtype;
  bool is_column_major = false;
  std::vector<Index> shape;
};

/// Reads the magic string. A file without it is a `BadFile`, which says what the file seems to be.
void read_magic(std::istream& in);

/// Reads what follows the magic string, up to the first element. The stream must be able to seek.
Header read_header(std::istream& in);

/// The count of bytes that have yet to be read.
std::uint64_t bytes_left(std::istream& in);

/// Reads all of these bytes, or throws a `BadFile`.
void read_bytes(std::istream& in, void* to, std::size_t count);

/// All the bytes that come before row-major elements.
std::string header_bytes(const std::string& dtype, const std::vector<Index>& shape);

}  // namespace kiln::runtime::npy
