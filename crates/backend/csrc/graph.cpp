// CUDA's own graphs, for `replay/graph.h`.
//
// It calls only libtorch, so CUDA's runtime need not be linked. `CUDAGuard` would call that inline.

#include "boundary.h"
#include "platform.h"

#ifdef GRADKILN_CUDA

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>
#include <c10/cuda/CUDAFunctions.h>
#include <torch/version.h>

#include <map>

namespace {

// The default stream cannot capture. Always the same one, as cuBLAS keeps a workspace for each.
c10::cuda::CUDAStream capture_stream(c10::DeviceIndex gpu) {
  thread_local std::map<c10::DeviceIndex, c10::cuda::CUDAStream> streams;
  auto known = streams.find(gpu);
  if (known != streams.end()) return known->second;
  return streams.emplace(gpu, c10::cuda::getStreamFromPool(false, gpu)).first->second;
}

class CudaGraph final : public Recording, at::cuda::CUDAGraph {
 public:
  explicit CudaGraph(c10::DeviceIndex gpu) : gpu_(gpu) {}

  void capture(const std::function<void()>& body) override {
    c10::DeviceGuard on_device({at::kCUDA, gpu_});
    c10::cuda::device_synchronize();
    // A graph has its own pool, and the cache cannot be given back during a capture.
    c10::cuda::CUDACachingAllocator::emptyCache();
    c10::StreamGuard on_stream(capture_stream(gpu_).unwrap());
    try {
      capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
      body();
      capture_end();
    } catch (...) {
      abort_capture();
      throw;
    }
  }

  void replay() override { CUDAGraph::replay(); }

 private:
  // When a capture fails, libtorch leaves its stream, generator and allocators in the middle of it,
  // and every later wait or random number is an error.
  void abort_capture() noexcept {
    // It ends the stream's capture even where it then fails, as it does if CUDA has refused a call.
    if (!capture_ended_) guarded([&] { capture_end(); });
#if TORCH_VERSION_MINOR < 13
    // Later generators keep a state for each capture.
    for (auto& registered : captured_generator_states_) registered.first->capturing_ = false;
#endif
    if (capture_ended_ || mempool_id_ == c10::MempoolId_t{0, 0}) return;
    // Each part fails if the capture never got that far, and then has nothing to undo.
    guarded([&] {
      c10::cuda::CUDACachingAllocator::endAllocateToPool(gpu_, mempool_id_);
      c10::cuda::CUDACachingAllocator::releasePool(gpu_, mempool_id_);
    });
    guarded([&] {
      at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(mempool_id_);
      at::getHostAllocator(at::kCUDA)->release_pool(mempool_id_);
    });
  }

  c10::DeviceIndex gpu_;
};

std::unique_ptr<Recording> new_cuda_graph(c10::Device gpu) {
  c10::DeviceGuard on_device(gpu);
  return std::make_unique<CudaGraph>(gpu.index());
}

}  // namespace

#else

static std::unique_ptr<Recording> new_cuda_graph(c10::Device) {
  throw std::runtime_error("this program was built without CUDA's headers");
}

#endif

extern "C" const Platform* gradkiln_cuda_platform() noexcept {
  struct Cuda final : Platform {
    c10::Device device(int gpu) const override { return c10::Device(at::kCUDA, gpu); }
    bool is_host_tensor(const at::Tensor& tensor) const override { return tensor.is_cpu(); }
    std::unique_ptr<Recording> new_recording(c10::Device gpu) const override {
      return new_cuda_graph(gpu);
    }
  };
  static const Cuda cuda;
  return &cuda;
}
