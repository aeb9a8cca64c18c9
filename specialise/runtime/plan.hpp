// What the host does for one call: a short program over registers and slots, made by the planner and run by the
// executor. It is plain data, the same at run time and in a generated file.
//
// A *register* holds a scalar on the host. A *slot* is empty, or shares ownership of some device memory. A *cell* is
// one of each: a scalar that lies at the slot's address if the slot is not empty, and else in the register.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <kiln/detail/signature.hpp>

#include "staging/ir/site.hpp"

namespace kiln::runtime {

class Library;

enum class Register : std::uint32_t {};
enum class Slot : std::uint32_t {};

struct Cell {
  Register value = {};
  Slot memory = {};
};

/// The registers that tell a kernel whether its step of a `while_loop` runs. All are 0 where that is certain.
struct Gate {
  Register marker = {};     ///< The address at which kernels note that the loop has ended.
  Register condition = {};  ///< The address of the step's condition.
  Register step = {};       ///< What they note there.
};

/// Where kernels report. It starts as zeros, and the first kernel thread to change `site` fills in the details.
struct FaultRecord {
  std::uint32_t site = 0;  ///< One more than the position in `Plan::sites`.
  std::array<Index, ir::max_details> details = {};
};

/// What a CPU kernel gets from the runtime. Its entry is `extern "C" void(const CpuHost*, const std::uint64_t*)`,
/// with one word for each of the launch's arguments.
struct CpuHost {
  /// The function of this name in threads.hpp.
  void (*deal)(Index threads, Index count, void (*run)(const void* closure, Index task), const void* closure);
  /// `sort_words` of host/sort.hpp.
  void (*sort)(void* words, void* spare, Index word_bytes, Index rows, Index length, Index threads);
};

namespace step {

/// `result = op(operands)`, through `ir::describe(op).evaluate`.
struct Compute {
  ir::Op op = ir::Op::add;
  ir::ScalarType operand_type = ir::ScalarType::i64;
  ir::ScalarType result_type = ir::ScalarType::i64;
  Register result = {};
  std::array<Register, 3> operands = {};
};

struct Copy {
  Register to = {};
  Register from = {};
};

/// Makes the cell's register valid. If its slot is not empty this waits, and throws a fault that has been reported.
struct Fetch {
  Cell cell;
  ir::ScalarType type = ir::ScalarType::i64;
};

/// Throws the error of `Plan::sites[site]`.
struct Raise {
  Register site = {};
  std::vector<Register> details;
};

/// Gives a slot `count * element_bytes` of pooled memory, aligned to 64 bytes. The product may overflow.
struct Allocate {
  Slot slot = {};
  Register count = {};
  std::size_t element_bytes = 0;
  bool zeroed = false;
};

/// Gives a slot the memory of an array result. If `exact`, these are the result's extents. If not, the result is a
/// vector of at most this length, and `ResultBinding::extents` has the true one at the end.
struct AllocateResult {
  std::size_t port = 0;
  std::vector<Register> extents;
  bool exact = true;
};

/// Lets a slot use a result's memory as if it were a temporary, so that updates can work in it.
struct Lend {
  Slot to = {};
  Slot result = {};
};

/// Lets a slot share the memory of `old` if that is a temporary that no other slot has. Else it is an `Allocate`.
struct Reuse {
  Allocate otherwise;
  Slot old = {};
};

/// Tells whether two slots have different addresses.
struct Differ {
  Register result = {};
  Slot first = {};
  Slot second = {};
};

/// Writes the line of `Plan::sites[site]`, after `earlier` lines.
struct Print {
  std::size_t site = 0;
  Register earlier = {};
  std::vector<Register> details;
};

/// Lets `to` share the memory of `from`, or be empty like it.
struct Share {
  Slot to = {};
  Slot from = {};
};

/// Empties a slot. Launches that came before may still be using its memory.
struct Release {
  Slot slot = {};
};

/// The address of the call's `FaultRecord`.
struct Faults {};

/// A register's bits, a slot's address (null if it is empty), or the fault record's address.
using LaunchArgument = std::variant<Register, Slot, Faults>;

struct Launch {
  std::size_t entry = 0;  ///< A position in `Plan::entries`.
  std::vector<LaunchArgument> arguments;
  Register blocks = {};       ///< CUDA only: the grid, along x. Nothing is launched if it is 0.
  std::uint32_t threads = 0;  ///< CUDA only: the block, along x.
  bool indirect = false;      ///< CUDA only: the kernel's one parameter points to the arguments, a 64-bit word each.
};

struct LibraryOperand {
  ir::Port layout;
  Slot memory = {};              ///< Arrays only.
  std::vector<Register> values;  ///< An array's extents, or an element's fields.
};

struct CallLibrary {
  std::shared_ptr<Library> library;
  std::vector<LibraryOperand> arguments;
  std::vector<LibraryOperand> results;
};

/// CUDA only. It stands for the `Fetch` of a `while_loop`'s condition, and seldom waits: see lookahead.hpp. Each launch
/// in the loop must take the gate's registers.
struct RunAhead {
  Cell condition;
  Gate gate;
  Register steps = {};         ///< Counts the loop's steps. It is 0 before the first.
  std::size_t most_steps = 0;  ///< Between two waits.
};

struct Jump {
  std::size_t target = 0;  ///< A position in `Plan::steps`, or their count.
};

struct JumpUnless {
  Register condition = {};
  std::size_t target = 0;
};

}  // namespace step

using Step = std::variant<step::Compute, step::Copy, step::Fetch, step::Raise, step::Allocate, step::AllocateResult,
                          step::Lend, step::Reuse, step::Differ, step::Print, step::Share, step::Release, step::Launch,
                          step::CallLibrary, step::RunAhead, step::Jump, step::JumpUnless>;

/// Where the executor puts an argument before the first step.
struct ParameterBinding {
  std::vector<Index> sizes;       ///< What each extent must be, or `dynamic`.
  std::vector<Register> extents;  ///< Arrays only.
  Slot memory = {};               ///< Arrays only. Aligned as the element is, and not null even if there are none.
  std::vector<Cell> fields;       ///< Elements only. The slots are empty unless the argument is on the device.
};

/// Where the executor finds a result after the last step.
struct ResultBinding {
  std::vector<Index> sizes;       ///< Each extent if it is known before the call, else `dynamic`.
  std::vector<Register> extents;  ///< Arrays only.
  Slot memory = {};               ///< Arrays only.
  std::vector<Cell> fields;       ///< Elements only.
  /// The parameters whose memory this array may take, if the two start at one address: each of their elements is
  /// last read where this one's is written.
  std::vector<std::size_t> may_replace;
};

/// A function of the compiled module.
struct Entry {
  std::string symbol;
  std::string origin;  ///< The user's file and line, for profiles.
};

/// CPU only: a function of the module that can take the steps from `begin` to `end`, which are a loop. Its one argument
/// is the address of a `LoopState`. See cpu/host_loops.hpp.
struct CompiledLoop {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t entry = 0;
};

struct Plan {
  ir::Signature signature;
  std::vector<ParameterBinding> parameters;
  std::vector<ResultBinding> results;
  std::vector<ir::Bits> registers;  ///< Their values at the start.
  std::size_t slot_count = 0;
  Register workers = {};  ///< Set by the executor: the GPU's multiprocessors, or the CPU's threads.
  Slot literals = {};     ///< Set by the executor: a copy of `literal_bytes` on the device.
  std::vector<std::byte> literal_bytes;
  std::vector<Step> steps;
  std::vector<CompiledLoop> loops;  ///< In the order of their steps. None lies within another.
  std::vector<Entry> entries;
  std::vector<ir::Site> sites;

  // What `Report` shows.
  std::size_t kernel_count = 0;
  std::size_t check_count = 0;
  std::size_t scratch_bytes = 0;
  bool scratch_varies = false;
  std::vector<std::string> stored;  ///< A sentence for each temporary array: where it was made, and why it is stored.
  std::vector<std::string> shapes;  ///< A sentence for each kernel: the shape that the back end chose.
  std::vector<std::string> tuning;  ///< Sentences on the tuned choices that it follows, or ignores.
};

}  // namespace kiln::runtime
