// A stand-in for a CUDA graph on the CPU, with which tests prove the code around a capture.
//
// It has a graph's limits. A capture changes no tensor, and cannot read a value. A replay runs the
// same operations with the same scalars on the same memory, and none of the caller's code.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <cstring>
#include <unordered_map>

#include "recording.h"

namespace {

// It lies below autograd and autocast, and libtorch has no kernels for it.
constexpr auto kKey = c10::DispatchKey::Fake;

// The values with new handles to their tensors' memory, which no later reshaping in place affects.
torch::jit::Stack aliases(c10::ArrayRef<c10::IValue> values) {
  torch::jit::Stack copies(values.begin(), values.end());
  for (auto& value : copies) {
    if (value.isTensor() && value.toTensor().defined()) value = value.toTensor().tensor_data();
  }
  return copies;
}

std::vector<at::Tensor> tensors_in(const torch::jit::Stack& values) {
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

class RehearsedGraph final : public Recording {
 public:
  void capture(const std::function<void()>& body) override {
    static const torch::Library registration = [] {
      torch::Library library(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
      library.fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
      return library;
    }();
    auto generator = at::detail::getDefaultCPUGenerator();
    auto random_state = generator.get_state();
    {
      c10::impl::IncludeDispatchKeyGuard intercepted(kKey);
      capturing = this;
      body();
    }
    for (auto& [_, before] : memory_) {
      if (before.bytes.empty()) continue;
      std::memcpy(before.storage.mutable_data(), before.bytes.data(), before.bytes.size());
    }
    memory_.clear();
    generator.set_state(random_state);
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

  static void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                        torch::jit::Stack* stack) {
    TORCH_CHECK(op.schema().name() != "aten::_local_scalar_dense",
                "operation not permitted when stream is capturing");
    c10::impl::ExcludeDispatchKeyGuard outermost_only(kKey);
    auto arguments = aliases(torch::jit::last(*stack, op.schema().arguments().size()));
    for (const auto& tensor : tensors_in(arguments)) capturing->remember(tensor.storage());
    op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey), stack);
    auto results = tensors_in(aliases(torch::jit::last(*stack, op.schema().returns().size())));
    capturing->calls_.push_back({op, std::move(arguments), std::move(results)});
  }

  void remember(const c10::Storage& storage) {
    auto [place, is_new] = memory_.try_emplace(storage.unsafeGetStorageImpl());
    if (!is_new || storage.data() == nullptr) return;
    place->second = {storage, {static_cast<const char*>(storage.data()), storage.nbytes()}};
  }

  static inline thread_local RehearsedGraph* capturing = nullptr;
  std::vector<Call> calls_;
  // What each tensor held when the capture first used it.
  std::unordered_map<c10::StorageImpl*, Contents> memory_;
};

}  // namespace

Recording* new_rehearsed_graph() { return new RehearsedGraph; }
