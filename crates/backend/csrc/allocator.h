// The memory of the tensors that kernels make.
//
// libtorch's own comes from `posix_memalign`, for which glibc wants a free block larger than the
// request. A step's freed activations are then too small for the next step's, and the heap of a
// ResNet-50 grows by half. A plain `malloc` of the same size takes them again.
#pragma once

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>

#include <cstdlib>
#include <memory>

namespace {

struct PaddingAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    size_t padded = bytes + c10::gAlignment;
    void* block = bytes > 0 && padded > bytes ? std::malloc(padded) : nullptr;
    // It reports a lack of memory in the words that callers know.
    if (!block) return c10::GetDefaultCPUAllocator()->allocate(bytes);
    void* data = block;
    return {std::align(c10::gAlignment, bytes, data, padded), block, std::free, at::kCPU};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

at::Tensor empty_floats(at::IntArrayRef shape, at::MemoryFormat format) {
  static PaddingAllocator allocator;
  return at::detail::empty_generic(shape, &allocator, c10::DispatchKeySet(c10::DispatchKey::CPU),
                                   at::kFloat, format);
}

}  // namespace
