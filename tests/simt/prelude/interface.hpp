// What an emulated module and the emulator know of each other. Both compile this file, the module without headers.
#pragma once

namespace kiln::simt::interface {

using Word = unsigned;
using Address = unsigned long long;

struct Dim3 {
  Word x = 0;
  Word y = 0;
  Word z = 0;
};

/// The built-in variables of the thread that is running.
struct Position {
  Dim3 thread;
  Dim3 block;
  Dim3 threads;
  Dim3 blocks;
};

/// Volatile accesses are relaxed atomic ones.
enum class Access { read, write, atomic, volatile_write };
enum class Collective { synchronise, shuffle, ballot, match };

struct Host {
  /// The threads' stacks, which are their local memory and are not checked.
  Address stacks = 0;
  Address stack_bytes = 0;
  Position* position = nullptr;

  void (*access)(const void* address, Address bytes, Address alignment, Access kind) = nullptr;
  /// Gives the count of threads whose `vote` is true.
  Word (*barrier)(const void* site, bool vote) = nullptr;
  Word (*collective)(Collective kind, Word mask, Word value, Word source_lane) = nullptr;
  void (*pause)() = nullptr;
  void (*trap)() = nullptr;
};

struct Entry {
  const char* name;
  void (*call)(void** parameters);
  const Word* parameter_bytes;
  Word parameter_count;
  Word most_threads;
};

struct Exports {
  Host* host;
  const char* image_begin;
  char* shared_begin;  ///< Variables without an initialiser lie last, and only `__shared__` ones have none.
  char* image_end;
  const Entry* entries;  ///< Ended by one without a name.
};

}  // namespace kiln::simt::interface
