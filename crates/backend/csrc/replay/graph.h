// A trace that is captured as a graph, and the memory that the graph writes.
#pragma once

#include "interpreter.h"
#include "interceptor.h"

namespace replay {

// Points at memory that `owner` keeps alive.
template <typename Owner>
at::DataPtr borrowed(void* address, c10::Device device, Owner owner) {
  auto release = [](void* context) { delete static_cast<Owner*>(context); };
  return {address, new Owner(std::move(owner)), release, device};
}

// Makes `storage`, and so every tensor on it, use the memory of `source`.
inline void point_at(const c10::Storage& storage, const c10::Storage& source) {
  storage.set_data_ptr_noswap(borrowed(source.mutable_data(), source.device(), source));
  storage.set_nbytes(source.nbytes());
}

class Graph {
 public:
  // The capture runs the trace and not the step, so one that fails leaves the task as it was.
  explicit Graph(Trace recorded) : trace(std::move(recorded)) {
    TORCH_CHECK(trace.obstacle.empty(), trace.obstacle);
    std::vector<bool> is_output;
    for (const auto& slot : trace.slots) {
      TORCH_CHECK(!slot.external || slot.is_at(slot.external), "a tensor has been resized");
      is_output.push_back(slot.is_output);
    }
    recording_ = trace.platform->new_recording(trace.device);
    recording_->capture([&] {
      Interpreter done(trace, trace.calls.size(), is_output,
                       [&](const auto& op, Stack& stack) { recording_->call(op, stack); });
      outputs_ = std::move(done.storages);
      addresses_ = std::move(done.addresses);
    });
  }

  // Stands for a slot that the step makes, until it is known how the slot gets its values.
  c10::Storage placeholder(size_t slot, size_t bytes) const {
    const auto& like = trace.slots[slot];
    return {c10::Storage::use_byte_size_t(), bytes,
            borrowed(addresses_[slot], like.device, recording_), like.allocator,
            /*resizable=*/like.allocator != nullptr};
  }

  // Gives the values of the latest replay their own memory if they are still in use.
  void reclaim_outputs() {
    for (; !lent_.empty(); lent_.pop_back()) {
      const auto& [slot, weak] = lent_.back();
      c10::Storage storage = weak.lock();
      if (!storage || storage.data() != outputs_[slot].data()) continue;
      View bytes{slot, at::kByte, 0, {int64_t(storage.nbytes())}, {1}};
      point_at(storage, bytes.on(storage).clone().storage());
    }
  }

  // Queues the work, and lends its outputs to `placeholders`, which are by slot.
  void replay(const std::vector<c10::Storage>& placeholders) {
    recording_->replay();
    for (size_t slot = 0; slot < placeholders.size(); ++slot) {
      if (!placeholders[slot]) continue;
      point_at(placeholders[slot], outputs_[slot]);
      lent_.emplace_back(slot, placeholders[slot].getWeakStorageImpl());
    }
  }

  // Whether a replay leaves the values of a slot, on the device where the step expects them.
  bool has_output(size_t slot) const {
    return outputs_[slot] && outputs_[slot].device() == trace.slots[slot].device;
  }

  const Trace trace;

 private:
  std::shared_ptr<Recording> recording_;
  std::vector<c10::Storage> outputs_;
  std::vector<void*> addresses_;
  std::vector<std::pair<size_t, WeakStorage>> lent_;
};

}  // namespace replay
