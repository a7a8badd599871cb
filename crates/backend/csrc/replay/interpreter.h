// Does the work of a trace, without the code that it came from.
#pragma once

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/FunctionRef.h>

#include "trace.h"

namespace replay {

class Interpreter {
 public:
  using Start = c10::function_ref<void(const c10::OperatorHandle&, Stack&)>;

  // Starts the first `calls` of `trace`. Each slot that is not wanted is freed after its last use.
  Interpreter(const Trace& trace, size_t calls, const std::vector<bool>& is_wanted, Start start)
      : addresses(trace.slots.size()) {
    at::AutoDispatchBelowADInplaceOrView no_autograd;
    // The trace has the casts already.
    c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    for (const auto& slot : trace.slots) storages.push_back(slot.external);
    auto tensor_of = [&](const Operand& it) { return it.view.on(storages[it.view.slot]); };

    for (const auto& call : c10::ArrayRef(trace.calls).slice(0, calls)) {
      Stack stack;
      for (const auto& argument : call.arguments) stack.push_back(argument.build(tensor_of));
      start(call.op, stack);
      for (size_t i = 0; i < stack.size(); ++i) {
        TORCH_CHECK(bind(call.results[i], stack[i]), call.op.schema().name(),
                    " lays out its result differently each time");
      }
      for (auto slot : call.last_uses) {
        if (!is_wanted[slot]) storages[slot] = {};
      }
    }
  }

  // By slot: the memory that is left, and where each was when it was last written.
  std::vector<c10::Storage> storages;
  std::vector<void*> addresses;

 private:
  bool bind(const Operand& expected, const c10::IValue& found) {
    if (expected.kind == Operand::Kind::TensorList) {
      auto items = found.toListRef();
      auto bind_item = [&](const Operand& a, const c10::IValue& b) { return bind(a, b); };
      return std::equal(expected.items.begin(), expected.items.end(), items.begin(), items.end(),
                        bind_item);
    }
    if (expected.kind != Operand::Kind::DeviceTensor) return true;
    const auto& tensor = found.toTensor();
    auto slot = expected.view.slot;
    if (!tensor.defined() || !(View::of(tensor, slot) == expected.view)) return false;
    if (!storages[slot]) storages[slot] = tensor.storage();
    addresses[slot] = tensor.storage().mutable_data();
    return storages[slot].is_alias_of(tensor.storage());
  }
};

}  // namespace replay
