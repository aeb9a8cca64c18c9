// The results of a call: first as empty operands for kiln to fill, and then as Python's values.
#pragma once

#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <kiln/detail/python/elements.hpp>
#include <kiln/detail/python/tensors.hpp>
#include <kiln/detail/python/venue.hpp>

namespace kiln::detail::python {

class Results {
 public:
  Results(const Function& function, const Venue& venue, std::shared_ptr<runtime::Queue> queue)
      : function_(function), venue_(venue), queue_(std::move(queue)) {
    prepare(*function.result);
  }

  [[nodiscard]] std::span<const Operand> operands() const { return operands_; }

  /// Waits for the arrays that are on a GPU, and throws a fault that has spoiled them.
  void wait() const {
    for (const Array& array : arrays_) {
      if (array.result->storage) wait_for(*array.result->storage);
    }
  }

  /// Once, after the call.
  Object take(PyObject* module) { return take(*function_.result, module); }

 private:
  struct Array {
    explicit Array(const Type& element) : layout(element) {}

    ElementLayout layout;
    std::shared_ptr<ArrayResult> result = std::make_shared<ArrayResult>();
  };

  void prepare(const Type& type) {
    if (type.kind == Kind::array) return prepare_array(type);
    if (type.kind == Kind::scalar) operands_.push_back(scalars_.emplace_back(type).operand());
    for (const Type::Member& member : type.members) prepare(*member.type);
  }

  void prepare_array(const Type& type) {
    const Items items(*type.members[0].type);
    if (venue_.gpu && !items.are_numbers()) {
      raise(PyExc_TypeError, std::string(function_.name) +
                                 " gives an array of structs or tuples, which DLPack cannot " +
                                 "hold; pass arrays on the host, or have it unzip the result");
    }
    const Array& array = arrays_.emplace_back(*type.members[0].type);
    ArrayResult& result = *array.result;
    result.stream_owner = venue_.stream_owner;
    result.queue = queue_;
    result.shape = items.shape;
    result.shape.insert(result.shape.begin(), type.rank, 0);
    result.item_size = items.type->size;
    if (items.are_numbers()) result.type = dlpack_type(*items.type);
    operands_.push_back({.layout = array.layout.get(),
                         .rank = type.rank,
                         .new_extents = result.shape.data(),
                         .new_memory = venue_.gpu ? nullptr : &result.memory,
                         .new_storage = venue_.gpu ? &result.storage : nullptr});
  }

  Object take(const Type& type, PyObject* module) {
    if (type.kind == Kind::array) return take_array(Items(*type.members[0].type), module);
    if (type.kind == Kind::scalar) {
      Object number = scalars_.front().load();
      scalars_.pop_front();
      return number;
    }
    Object parts = tuple_of(type.members, [&](const Type::Member& member) { return take(*member.type, module); });
    if (type.kind == Kind::record) return own(PyObject_CallObject(attribute(module, type.name).get(), parts.get()));
    if (type.kind != Kind::complex) return parts;
    return own(PyObject_CallObject(reinterpret_cast<PyObject*>(&PyComplex_Type), parts.get()));
  }

  Object take_array(const Items<Type>& items, PyObject* module) {
    const std::shared_ptr<ArrayResult> result = arrays_.front().result;
    arrays_.pop_front();
    if (venue_.is_numpy || !items.are_numbers()) {
      const Object numpy = import_module("numpy");
      return own(PyObject_CallMethod(numpy.get(), "ndarray", "OOO", tuple_of(result->shape, integer).get(),
                                     numpy_dtype(numpy.get(), *items.type).get(),
                                     Lender::make(attribute(module, "_Bytes").get(), result).get()));
    }
    Object tensor = Lender::make(attribute(module, "Tensor").get(), result);
    if (!venue_.library) return tensor;
    return own(PyObject_CallMethod(venue_.library.get(), "from_dlpack", "(O)", tensor.get()));
  }

  const Function& function_;
  const Venue& venue_;
  std::shared_ptr<runtime::Queue> queue_;
  std::list<ScalarSlot> scalars_;
  std::list<Array> arrays_;
  std::vector<Operand> operands_;
};

}  // namespace kiln::detail::python
