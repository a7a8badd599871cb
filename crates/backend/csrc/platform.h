// What captures and replays a device's work: the C++ half of `src/gpu/platform.rs`.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <memory>

// Work that is recorded once and then replayed on the same memory.
struct Recording {
  virtual ~Recording() = default;
  // Records the operations that `body` starts through `call`, and leaves them undone.
  virtual void capture(const std::function<void()>& body) = 0;
  virtual void call(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    op.callBoxed(stack);
  }
  virtual void replay() = 0;
};

struct Platform {
  virtual ~Platform() = default;
  virtual c10::Device device(int gpu) const = 0;
  virtual std::unique_ptr<Recording> new_recording(c10::Device device) const = 0;
  virtual bool is_host_tensor(const at::Tensor& tensor) const = 0;
  // Called with values that the host has computed during a step.
  virtual void on_host_values(c10::ArrayRef<c10::IValue>) const {}
};
