// All that a step asks of a device: its operations, their numbers, and the memory that they use.
//
// Two steps with equal traces are the same work, so a graph of one can stand for the other.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/DimVector.h>

#include <cstring>
#include <string>
#include <vector>

#include "platform.h"

namespace replay {

using torch::jit::Stack;

// Whether it stands for a plain number, whose type does not widen a result's.
inline bool is_wrapped_number(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

// A storage on the device. Slots are numbered in the order in which the step first uses them.
struct Slot {
  c10::Device device;
  c10::Allocator* allocator;
  // Set if it was there before the step, as a weight was. The trace keeps it alive.
  c10::Storage external;
  const void* address;
  size_t bytes;
  // Whether the step made it and it outlives the step, as a gradient does.
  bool is_output = false;

  // A resize moves a storage's memory.
  bool is_at(const c10::Storage& storage) const {
    return external.is_alias_of(storage) && address == storage.data() && bytes == storage.nbytes();
  }

  bool operator==(const Slot& other) const {
    if (!external) return !other.external;
    return external.is_alias_of(other.external) && address == other.address && bytes == other.bytes;
  }
};

// Where a tensor lies in its slot.
struct View {
  size_t slot = 0;
  at::ScalarType type = at::ScalarType::Undefined;
  int64_t offset = 0;
  c10::DimVector sizes, strides;

  static View of(const at::Tensor& tensor, size_t slot) {
    return {slot, tensor.scalar_type(), tensor.storage_offset(), c10::DimVector(tensor.sizes()),
            c10::DimVector(tensor.strides())};
  }

  at::Tensor on(c10::Storage storage) const {
    c10::DispatchKeySet keys(c10::computeDispatchKey(type, at::kStrided, storage.device()));
    auto tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys,
                                                           c10::scalarTypeToTypeMeta(type));
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
    return tensor;
  }

  bool operator==(const View& other) const {
    return slot == other.slot && type == other.type && offset == other.offset &&
           sizes == other.sizes && strides == other.strides;
  }
};

// An argument or a result.
struct Operand {
  enum class Kind {
    Constant,
    // A launch copies the number in a CPU tensor, so it counts by its value, as a constant does.
    HostTensor,
    DeviceTensor,
    TensorList,
  };

  Kind kind = Kind::Constant;
  // For a list, an empty one of its type.
  c10::IValue value;
  View view;
  std::vector<Operand> items;
  // For a result: the size of its storage, and which argument it is if the operation is in place.
  size_t bytes = 0;
  std::optional<size_t> argument;

  // The value again, with `tensor_of(operand)` for each tensor on the device.
  template <typename TensorOf>
  c10::IValue build(const TensorOf& tensor_of) const {
    if (kind == Kind::DeviceTensor) return tensor_of(*this);
    if (kind != Kind::TensorList) return value;
    auto list = value.toList().copy();
    for (const auto& item : items) list.push_back(item.build(tensor_of));
    return list;
  }

  bool operator==(const Operand& other) const {
    if (kind != other.kind) return false;
    switch (kind) {
      case Kind::Constant: return same_constant(value, other.value);
      case Kind::HostTensor: return same_contents(value.toTensor(), other.value.toTensor());
      case Kind::DeviceTensor: return view == other.view;
      case Kind::TensorList: return items == other.items;
    }
    return false;
  }

 private:
  static bool same_constant(const c10::IValue& a, const c10::IValue& b) {
    // Only undefined tensors are constants.
    if (a.isTensor() || b.isTensor()) return a.isTensor() && b.isTensor();
    if (!a.isDouble() || !b.isDouble()) return a == b;
    // By their bits, for the sake of NaN and -0.
    double left = a.toDouble(), right = b.toDouble();
    return std::memcmp(&left, &right, sizeof left) == 0;
  }

  static bool same_contents(const at::Tensor& a, const at::Tensor& b) {
    return a.scalar_type() == b.scalar_type() && a.sizes() == b.sizes() &&
           is_wrapped_number(a) == is_wrapped_number(b) &&
           (a.numel() == 0 || std::memcmp(a.const_data_ptr(), b.const_data_ptr(), a.nbytes()) == 0);
  }
};

struct Call {
  c10::OperatorHandle op;
  // The count of autograd's nodes so far, which ties each node to its operation.
  int64_t nodes;
  std::vector<Operand> arguments, results;
  // The slots that no later call uses.
  std::vector<size_t> last_uses;

  bool operator==(const Call& other) const {
    return op == other.op && nodes == other.nodes && arguments == other.arguments &&
           results == other.results;
  }
};

// What decides the work of a backward pass, besides the calls before it.
struct BackwardStart {
  // Autograd's nodes and edges.
  std::vector<int64_t> structure;
  // The loss, and then each leaf and its gradient so far.
  std::vector<Operand> tensors;

  bool operator==(const BackwardStart& other) const {
    return structure == other.structure && tensors == other.tensors;
  }
};

struct Backward {
  BackwardStart start;
  // Its range of calls, and the number of slots after them.
  size_t first_call, end_call, slots;
  // The gradient that it leaves on each leaf.
  std::vector<Operand> grads;

  bool operator==(const Backward& other) const {
    return start == other.start && first_call == other.first_call && end_call == other.end_call &&
           grads == other.grads;
  }
};

struct Trace {
  const Platform* platform;
  c10::Device device;
  std::vector<Slot> slots;
  std::vector<Call> calls;
  std::vector<Backward> backwards;
  // Why no graph can do this step. The trace is then empty.
  std::string obstacle;

  bool operator==(const Trace& other) const {
    return slots == other.slots && calls == other.calls && backwards == other.backwards;
  }
};

}  // namespace replay
