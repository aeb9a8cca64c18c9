#include "specialise/cluster/arrays.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "specialise/runtime/storage.hpp"

namespace kiln::cluster {
namespace {

std::uint64_t type_of(const Operand& array) {
  std::vector<std::size_t> words = {static_cast<std::size_t>(array.rank), array.layout->stride};
  for (const ir::Field& field : array.layout->fields) {
    words.insert(words.end(), {static_cast<std::size_t>(field.type), field.offset});
  }
  return XXH3_64bits(words.data(), words.size() * sizeof(std::size_t));
}

runtime::Queue& queue_beside(const Operand& array) {
  return array.storage != nullptr ? array.storage->device().default_queue() : detail::default_queue(Target::automatic);
}

}  // namespace

Intent intent_for(Step step, const Operand& array, std::array<Index, 2> settings, Index own) {
  return {.step = step, .type = type_of(array), .settings = settings, .extents = array.extents, .own = own};
}

Operand reshaped(const Operand& array, const Shape& extents) {
  return {.layout = array.layout, .rank = array.rank, .extents = extents};
}

Operand rows_of(const Operand& array, Share share) {
  Operand rows = array;
  rows.extents[0] = share.first;
  if (rows.data != nullptr) rows.data += runtime::bytes_of(rows);
  rows.extents[0] = share.rows;
  return rows;
}

Bytes bytes_of(const Operand& array) { return {array.data, runtime::bytes_of(array)}; }

void read(const Operand& from, std::byte* to) {
  if (from.storage != nullptr) {
    detail::copy_to_host(from, to);
  } else {
    runtime::copy_on_host({to, from.data, runtime::bytes_of(from)});
  }
}

void write(Bytes from, const Operand& to) {
  runtime::Queue& queue = (to.storage != nullptr ? to.storage->device() : runtime::host()).default_queue();
  const runtime::Issuing issuing(queue);
  if (to.storage != nullptr) {
    to.storage->require_writable();
    to.storage->write_on(queue);
  }
  queue.upload({to.data, from.data(), from.size()});
}

Share even_share(Index rows, int rank, int size) {
  const Index longer = rows % size;
  return {rows / size * rank + std::min<Index>(rank, longer), rows / size + (rank < longer ? 1 : 0)};
}

std::vector<Share> shares_from(std::span<const Index> lengths) {
  std::vector<Share> shares;
  Index first = 0;
  for (const Index rows : lengths) {
    shares.push_back({first, rows});
    if (__builtin_add_overflow(first, rows, &first)) throw ShapeError("the count of all ranks' rows overflows");
  }
  return shares;
}

Whole join(std::span<const Intent> all, const Operand& mine, Index margin) {
  const auto text = [&](const Intent& intent) { return runtime::shape_text(reshaped(mine, intent.extents).shape()); };
  const auto with_rows = std::ranges::find_if(all, [](const Intent& intent) { return intent.extents[0] > 0; });
  const Intent& model = with_rows != all.end() ? *with_rows : all.front();
  std::vector<Index> lengths;
  for (const Intent& intent : all) {
    const auto refuse = [&](const std::string& reason) {
      return ShapeError(
          fmt::format("{}: rank {} has the shape {}, {}", name_of(intent.step), lengths.size(), text(intent), reason));
    };
    const Index rows = intent.extents[0];
    if (rows / 2 < margin) throw refuse(fmt::format("which has no room for two halos of {} rows", margin));
    if (rows > 0 && !std::equal(model.extents.begin() + 1, model.extents.end(), intent.extents.begin() + 1)) {
      throw refuse(fmt::format("but rank {} has {}", &model - all.data(), text(model)));
    }
    lengths.push_back(rows - 2 * margin);
  }
  Whole whole = {reshaped(mine, model.extents), shares_from(lengths)};
  whole.array.extents[0] = whole.shares.back().first + whole.shares.back().rows;
  return whole;
}

HostArray HostArray::uninitialised(const Operand& like) {
  HostArray result;
  result.memory_ = detail::HostMemory(detail::count_bytes("cluster", like.shape(), like.layout->stride));
  result.array_ = reshaped(like, like.extents);
  result.array_.data = static_cast<std::byte*>(result.memory_.data());
  return result;
}

HostArray HostArray::copying(const Operand& array) {
  HostArray result = uninitialised(array);
  read(array, result.array_.data);
  return result;
}

HostArray HostArray::reading(const Operand& array) {
  if (array.storage != nullptr) {
    if (!array.storage->device().is_host()) return copying(array);
    detail::wait_for(*array.storage);
  }
  HostArray result;
  result.array_ = array;
  return result;
}

void HostArray::deliver(const Operand& result, const Operand& source) && {
  if (result.new_storage != nullptr) {
    *result.new_storage = detail::copy_to_device(queue_beside(source), array_);
  } else if (result.new_memory != nullptr) {
    *result.new_memory = std::move(memory_);
  } else {
    write(bytes(), result);
  }
  std::ranges::copy(array_.shape(), result.new_extents);
}

}  // namespace kiln::cluster
