// A GPU's streams, events and memory, for `src/gpu/streams.rs`.
//
// It uses libtorch's device-independent interfaces, so it compiles without CUDA.

#include <ATen/Context.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <map>

#include "boundary.h"

namespace {

c10::Device device_of(int gpu) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  return {at::kCUDA, static_cast<c10::DeviceIndex>(gpu)};
}

c10::impl::VirtualGuardImpl cuda() { return {at::kCUDA}; }

// Work on this stream neither waits for the step's nor holds it up.
c10::Stream side_stream(c10::Device device) {
  thread_local std::map<c10::DeviceIndex, c10::Stream> streams;
  auto known = streams.find(device.index());
  if (known != streams.end()) return known->second;
  return streams.emplace(device.index(), cuda().getStreamFromGlobalPool(device)).first->second;
}

}  // namespace

extern "C" {

const char* gradkiln_current_stream(int gpu, void** stream) noexcept {
  return guarded([&] {
    auto device = device_of(gpu);
    *stream = cuda().getStreamNativeHandle(cuda().getStream(device));
  });
}

const char* gradkiln_upload(const at::Tensor* tensor, int gpu, at::Tensor** out) noexcept {
  return guarded([&] {
    auto device = device_of(gpu);
    c10::DeviceGuard on_device(device);
    // libtorch reuses a pinned block only after the copy from it has ended.
    auto pinned = at::empty_like(*tensor, tensor->options().pinned_memory(true));
    pinned.copy_(*tensor);

    auto main = cuda().getStream(device), side = side_stream(device);
    at::Tensor moved;
    {
      c10::StreamGuard on_side(side);
      moved = pinned.to(device, pinned.scalar_type(), /*non_blocking=*/true);
    }
    c10::Event copied(at::kCUDA);
    copied.record(side);
    copied.block(main);
    // The memory belongs to the side stream, which must not reuse it while the step reads it.
    moved.record_stream(main);
    *out = new at::Tensor(std::move(moved));
  });
}

const char* gradkiln_event_record(int gpu, c10::Event** out) noexcept {
  return guarded([&] {
    auto device = device_of(gpu);
    auto event = std::make_unique<c10::Event>(at::kCUDA);
    event->record(cuda().getStream(device));
    *out = event.release();
  });
}

const char* gradkiln_event_wait(const c10::Event* event) noexcept {
  return guarded([&] { event->synchronize(); });
}

void gradkiln_event_free(c10::Event* event) noexcept { delete event; }

const char* gradkiln_on_side_stream(int gpu, void (*body)(void*), void* context) noexcept {
  return guarded([&] {
    c10::StreamGuard on_side(side_stream(device_of(gpu)));
    body(context);
  });
}

const char* gradkiln_free_memory(int gpu, size_t* bytes) noexcept {
  return guarded([&] {
    auto device = device_of(gpu);
    *bytes = c10::getDeviceAllocator(at::kCUDA)->getMemoryInfo(device.index()).first;
  });
}

const char* gradkiln_release_memory(int gpu) noexcept {
  return guarded([&] {
    c10::DeviceGuard on_device(device_of(gpu));
    c10::getDeviceAllocator(at::kCUDA)->emptyCache();
  });
}

void gradkiln_autotune_convolutions() noexcept { at::globalContext().setBenchmarkCuDNN(true); }

bool gradkiln_swap_cudnn_attention(bool is_allowed) noexcept {
  bool before = at::globalContext().userEnabledCuDNNSDP();
  at::globalContext().setSDPUseCuDNN(is_allowed);
  return before;
}

// Exchanges the process's TF32 settings with these.
const char* gradkiln_swap_tf32(bool* products, bool* convolutions) noexcept {
  return guarded([&] {
    auto& context = at::globalContext();
    bool had_products = context.allowTF32CuBLAS(), had_convolutions = context.allowTF32CuDNN();
    context.setAllowTF32CuBLAS(*products);
    context.setAllowTF32CuDNN(*convolutions);
    *products = had_products;
    *convolutions = had_convolutions;
  });
}

}  // extern "C"
