// Rust closures that a backward pass calls: hooks and checkpoints, for `src/autograd`.

#include <ATen/Context.h>
#include <ATen/ThreadLocalState.h>
#include <ATen/autocast_mode.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/saved_variable_hooks.h>

#include <mutex>

#include "boundary.h"

namespace {

// Follows the struct of this name in `src/autograd/closure.rs`.
struct Closure {
  void* code;
  const char* (*call)(const void* code, const at::Tensor* argument, at::Tensor** out);
  void (*drop)(void* code);
};

class OwnedClosure {
 public:
  explicit OwnedClosure(Closure closure) : code_(closure.code, closure.drop), call_(closure.call) {}

  at::Tensor operator()(const at::Tensor* argument) const {
    at::Tensor* out = nullptr;
    if (const char* failure = call_(code_.get(), argument, &out)) throw std::runtime_error(failure);
    std::unique_ptr<at::Tensor> result(out);
    return result ? *result : at::Tensor();
  }

 private:
  std::shared_ptr<void> code_;
  decltype(Closure::call) call_;
};

// A tensor that an operation has saved for its backward pass.
struct Slot {
  at::Tensor value;
  std::vector<int64_t> shape;
  int64_t version = 0;
  bool is_parameter = false;
};

using Slots = std::vector<std::weak_ptr<Slot>>;
using GeneratorStates = std::vector<std::pair<at::Generator, at::Tensor>>;

GeneratorStates states_of(const std::vector<at::Generator>& generators) {
  GeneratorStates states;
  for (const auto& generator : generators) states.emplace_back(generator, generator.get_state());
  return states;
}

void restore(GeneratorStates& states) {
  for (auto& [generator, state] : states) generator.set_state(state);
}

// One call of `checkpoint`.
struct Frame {
  OwnedClosure run_again;
  std::vector<std::pair<at::Tensor, int64_t>> inputs_and_versions;
  std::vector<at::Generator> generators;
  GeneratorStates random;
  at::ThreadLocalState settings;
  Slots slots;
  std::recursive_mutex mutex;

  explicit Frame(Closure closure) : run_again(closure) {}
  void recompute();
};

// The runs that are under way on this thread, innermost last. A second run has no frame.
struct Run {
  std::shared_ptr<Frame> frame;
  std::vector<std::shared_ptr<Slot>> slots;
};
thread_local std::vector<Run> runs;

constexpr auto kWritten = "a tensor that a checkpoint needs has been changed in place";
constexpr auto kDiffers = "a checkpointed function did other work when it ran again";

void Frame::recompute() {
  for (const auto& [input, version] : inputs_and_versions) {
    TORCH_CHECK(input._version() == version, kWritten);
  }
  auto present = states_of(generators);
  restore(random);
  at::ThreadLocalStateGuard as_before(settings);
  runs.emplace_back();
  auto end = c10::make_scope_exit([&] {
    runs.pop_back();
    restore(present);
    // It holds casts of weights, which the next update makes stale.
    at::autocast::clear_cache();
  });
  run_again(nullptr);

  TORCH_CHECK(runs.back().slots.size() == slots.size(), kDiffers);
  for (size_t i = 0; i < slots.size(); ++i) {
    auto slot = slots[i].lock();
    if (!slot) continue;
    const Slot& again = *runs.back().slots[i];
    TORCH_CHECK(again.shape == slot->shape, kDiffers);
    TORCH_CHECK(!slot->is_parameter || again.version == slot->version, kWritten);
    slot->value = again.value;
    slot->version = again.version;
  }
}

struct SlotHooks final : torch::autograd::SavedVariableHooks {
  void call_pack_hook(const at::Tensor& tensor) override {
    // An output's own handle would keep its graph alive for ever. This one shares its version.
    auto* impl = tensor.unsafeGetTensorImpl();
    at::Tensor value(impl->shallow_copy_and_detach(impl->version_counter(), true));
    bool is_parameter = tensor.requires_grad() && tensor.is_leaf();
    *slot = {value, tensor.sizes().vec(), tensor._version(), is_parameter};
    frame = runs.back().frame;
    runs.back().slots.push_back(slot);
  }

  at::Tensor call_unpack_hook() override {
    if (frame) {
      std::lock_guard<std::recursive_mutex> lock(frame->mutex);
      if (!slot->value.defined()) frame->recompute();
    }
    TORCH_CHECK(slot->value._version() == slot->version, kWritten);
    return slot->value;
  }

  std::shared_ptr<Slot> slot = std::make_shared<Slot>();
  std::shared_ptr<Frame> frame;
};

// libtorch asks its engine how to save each tensor, and only Python's engine has an answer.
struct CheckpointingEngine final : torch::autograd::Engine {
  static Engine& get() {
    static CheckpointingEngine engine;
    return engine;
  }

  std::unique_ptr<torch::autograd::SavedVariableHooks> get_default_saved_variable_hooks() override {
    return runs.empty() ? nullptr : std::make_unique<SlotHooks>();
  }
};

}  // namespace

extern "C" {

const char* gradkiln_add_hook(const at::Tensor* tensor, Closure closure) noexcept {
  return guarded([&] {
    tensor->register_hook([hook = OwnedClosure(closure)](const at::Tensor& grad) {
      return grad.defined() ? hook(&grad) : grad;
    });
  });
}

const char* gradkiln_checkpoint_begin(Closure again, Tensors inputs, size_t count) noexcept {
  return guarded([&] {
    auto frame = std::make_shared<Frame>(again);
    frame->generators.push_back(at::globalContext().defaultGenerator(at::kCPU));
    for (const auto& input : list_of(inputs, count)) {
      frame->inputs_and_versions.emplace_back(input, input._version());
      if (input.is_cpu()) continue;
      frame->generators.push_back(at::globalContext().defaultGenerator(input.device()));
    }
    frame->random = states_of(frame->generators);
    torch::autograd::set_default_engine_stub(CheckpointingEngine::get);
    runs.push_back({frame});
  });
}

// Until here the slots keep their values, for a gradient that the function itself takes.
void gradkiln_checkpoint_end() noexcept {
  for (const auto& slot : runs.back().slots) {
    slot->value.reset();
    runs.back().frame->slots.push_back(slot);
  }
  runs.pop_back();
}

bool gradkiln_is_recomputing() noexcept {
  return std::any_of(runs.begin(), runs.end(), [](const Run& run) { return !run.frame; });
}

}  // extern "C"
