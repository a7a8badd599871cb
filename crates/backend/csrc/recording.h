// Work that is recorded once and then replayed on the same memory.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <memory>

struct Recording {
  virtual ~Recording() = default;
  // Records the operations that `body` starts through `call`, and leaves them undone.
  virtual void capture(const std::function<void()>& body) = 0;
  virtual void call(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    op.callBoxed(stack);
  }
  virtual void replay() = 0;
};

// From `graph.cpp`.
std::unique_ptr<Recording> new_cuda_graph(c10::Device gpu);

// From `rehearsal.cpp`. There the CPU plays the GPU, so the host's tensors have to be marked.
std::unique_ptr<Recording> new_rehearsed_graph();
void mark_as_host(const at::Tensor& tensor);
bool is_marked_as_host(const at::Tensor& tensor);
