// The conventions of every function that Rust calls.
//
// One that can fail returns null, or a message that lasts until this thread's next call.
// Tensors are the `at::Tensor*` that `tch` holds, and new ones are the caller's to free.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

using Tensors = const at::Tensor* const*;

template <typename Body>
const char* guarded(Body&& body) noexcept {
  thread_local std::string message;
  try {
    body();
    return nullptr;
  } catch (const c10::Error& error) {
    message = error.what_without_backtrace();
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {
    message = "an unknown C++ exception";
  }
  return message.c_str();
}

inline std::vector<at::Tensor> list_of(Tensors tensors, size_t count) {
  std::vector<at::Tensor> list;
  list.reserve(count);
  for (size_t i = 0; i < count; ++i) list.push_back(*tensors[i]);
  return list;
}
