// The node of autograd's graph whose backward pass is Rust code.
#pragma once

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>

#include <mutex>

#include "boundary.h"

namespace {

using torch::autograd::SavedVariable;
using torch::autograd::variable_list;

struct KernelNode;

// Follows `Callbacks` in `src/autograd/node.rs`. A failure is reported by `gradkiln_node_fail`.
struct Callbacks {
  const char* name;
  bool is_differentiable;
  void (*backward)(const void* operation, KernelNode*, const at::Tensor* grad, at::Tensor** grads);
  at::Tensor* (*replay)(const void* operation, KernelNode*, Tensors inputs);
  void (*drop)(void* operation);
};

inline at::Tensor take(at::Tensor* owned) {
  std::unique_ptr<at::Tensor> tensor(owned);
  return tensor ? std::move(*tensor) : at::Tensor();
}

struct KernelNode final : torch::autograd::Node {
  KernelNode(Callbacks callbacks, void* operation) : callbacks(callbacks), operation(operation) {}
  ~KernelNode() override { callbacks.drop(operation); }

  std::string name() const override { return callbacks.name; }

  void release_variables() override {
    std::lock_guard<std::mutex> lock(mutex_);
    for (auto& variable : saved) variable.reset_data();
  }

  variable_list apply(variable_list&& grads) override {
    std::lock_guard<std::mutex> lock(mutex_);
    if (!grads[0].defined()) return variable_list(num_outputs());
    bool needs_reference = at::GradMode::is_enabled() && !callbacks.is_differentiable;
    return needs_reference ? differentiable_grads(grads[0]) : kernel_grads(grads[0]);
  }

  variable_list kernel_grads(const at::Tensor& grad) {
    std::vector<at::Tensor*> owned(num_outputs());
    callbacks.backward(operation, this, &grad, owned.data());
    variable_list grads;
    for (auto* tensor : owned) grads.push_back(take(tensor));
    raise_failure();
    return grads;
  }

  // For a second derivative, the result is computed again by libtorch, and differentiated there.
  variable_list differentiable_grads(const at::Tensor& grad) {
    variable_list inputs(num_outputs()), wanted, grads(num_outputs());
    std::vector<const at::Tensor*> handles(num_outputs());
    for (size_t i = 0; i < inputs.size(); ++i) {
      auto input = saved[i].unpack();
      if (!input.defined()) continue;
      // An alias ends the inner pass here, even where one input was made from another.
      inputs[i] = input.alias();
      handles[i] = &inputs[i];
      if (should_compute_output(i)) wanted.push_back(inputs[i]);
    }
    auto result = take(callbacks.replay(operation, this, handles.data()));
    raise_failure();
    auto found = torch::autograd::grad({result}, wanted, {grad}, true, true, true);
    for (size_t i = 0, next = 0; i < grads.size(); ++i) {
      if (should_compute_output(i)) grads[i] = found[next++];
    }
    return grads;
  }

  void raise_failure() {
    if (!failure.empty()) throw std::runtime_error(std::exchange(failure, {}));
  }

  Callbacks callbacks;
  void* operation;
  // The inputs, then what the kernel saved.
  std::vector<SavedVariable> saved;
  std::string failure;
};

}  // namespace
