// A stand-in for a CUDA graph on the CPU, with which tests prove the code around a capture.
//
// It has a graph's limits. A capture changes no tensor, and cannot wait for a copy. A replay runs
// the same operations with the same scalars on the same memory.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/ScopeExit.h>
#ifdef GRADKILN_CUDA
#include <c10/cuda/CUDAFunctions.h>
#endif

#include <cstring>
#include <unordered_map>

#include "boundary.h"
#include "platform.h"

namespace {

// The weak reference keeps the address from being used again.
thread_local std::unordered_map<c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> marks;

void mark_as_host(const at::Tensor& tensor) {
  for (auto mark = marks.begin(); mark != marks.end();) {
    mark = mark->second.expired() ? marks.erase(mark) : std::next(mark);
  }
  marks.emplace(tensor.storage().unsafeGetStorageImpl(), tensor.storage().getWeakStorageImpl());
}

bool is_marked_as_host(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number() ||
         marks.count(tensor.storage().unsafeGetStorageImpl()) > 0;
}

// The values with new handles to their tensors' memory, which no later reshaping in place affects.
torch::jit::Stack aliases(c10::ArrayRef<c10::IValue> values) {
  torch::jit::Stack copies(values.begin(), values.end());
  for (auto& value : copies) {
    if (value.isTensor() && value.toTensor().defined()) value = value.toTensor().tensor_data();
  }
  return copies;
}

std::vector<at::Tensor> tensors_in(c10::ArrayRef<c10::IValue> values) {
  std::vector<at::Tensor> tensors;
  auto add = [&](const c10::IValue& value) {
    if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
  };
  for (const auto& value : values) {
    add(value);
    if (!value.isList()) continue;
    for (const auto& item : value.toListRef()) add(item);
  }
  return tensors;
}

class SimulatedGraph final : public Recording {
 public:
  void capture(const std::function<void()>& body) override {
    auto generator = at::detail::getDefaultCPUGenerator();
    auto random_state = generator.get_state();
    auto undo = c10::make_scope_exit([&] {
      for (auto& [_, before] : memory_) {
        if (before.bytes.empty()) continue;
        std::memcpy(before.storage.mutable_data(), before.bytes.data(), before.bytes.size());
      }
      memory_.clear();
      generator.set_state(random_state);
    });
    body();
  }

  void call(const c10::OperatorHandle& op, torch::jit::Stack& stack) override {
    bool waits = op.schema().name() == "aten::copy_" && is_marked_as_host(stack[1].toTensor()) &&
                 !stack[2].toBool();
    TORCH_CHECK(!waits, "operation not permitted when stream is capturing");
    auto arguments = aliases(stack);
    for (const auto& tensor : tensors_in(arguments)) remember(tensor.storage());
    op.callBoxed(stack);
    calls_.push_back({op, std::move(arguments), tensors_in(aliases(stack))});
  }

  void replay() override {
    at::AutoDispatchBelowADInplaceOrView no_autograd;
    for (const auto& call : calls_) {
      auto stack = aliases(call.arguments);
      call.op.callBoxed(stack);
      auto results = tensors_in(stack);
      for (size_t i = 0; i < results.size(); ++i) {
        if (!call.results[i].is_alias_of(results[i])) call.results[i].copy_(results[i]);
      }
    }
  }

 private:
  struct Call {
    c10::OperatorHandle op;
    torch::jit::Stack arguments;
    std::vector<at::Tensor> results;
  };

  struct Contents {
    c10::Storage storage;
    std::string bytes;
  };

  void remember(const c10::Storage& storage) {
    auto [entry, is_new] = memory_.try_emplace(storage.unsafeGetStorageImpl());
    if (!is_new || storage.data() == nullptr) return;
    entry->second = {storage, {static_cast<const char*>(storage.data()), storage.nbytes()}};
  }

  std::vector<Call> calls_;
  // What each tensor held when the capture first used it.
  std::unordered_map<c10::StorageImpl*, Contents> memory_;
};

// The CPU plays the GPU, so the host's tensors have to be marked.
struct Simulator final : Platform {
  c10::Device device(int) const override { return at::kCPU; }

  std::unique_ptr<Recording> new_recording(c10::Device) const override {
    return std::make_unique<SimulatedGraph>();
  }

  bool is_host_tensor(const at::Tensor& tensor) const override {
    return tensor.is_cpu() && tensor.has_storage() && is_marked_as_host(tensor);
  }

  void on_host_values(c10::ArrayRef<c10::IValue> values) const override {
    for (const auto& tensor : tensors_in(values)) {
      if (tensor.has_storage()) mark_as_host(tensor);
    }
  }
};

}  // namespace

extern "C" {

const Platform* gradkiln_simulated_platform() noexcept {
  static const Simulator simulator;
  return &simulator;
}

const char* gradkiln_mark_as_host(const at::Tensor* tensor) noexcept {
  return guarded([&] { mark_as_host(*tensor); });
}

void gradkiln_forbid_synchronization([[maybe_unused]] bool is_forbidden) noexcept {
#ifdef GRADKILN_CUDA
  using Mode = c10::cuda::SyncDebugMode;
  c10::cuda::warning_state().set_sync_debug_mode(is_forbidden ? Mode::L_ERROR : Mode::L_DISABLED);
#endif
}

}  // extern "C"
