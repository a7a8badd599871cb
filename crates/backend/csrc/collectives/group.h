// The connections of one process to the others: Gloo for CPU tensors, NCCL for those on a GPU.
#pragma once

#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#if defined(GRADKILN_CUDA) && defined(USE_C10D_NCCL)
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using Nccl = c10d::ProcessGroupNCCL;
#else
// From libtorch 2.16 on, this is the only one.
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using Nccl = c10d::nccl2::ProcessGroupNCCL;
#endif
#endif

namespace gradkiln {

using Milliseconds = std::chrono::milliseconds;
using Work = c10::intrusive_ptr<c10d::Work>;

struct Store {
  c10::intrusive_ptr<c10d::Store> keys;

  // With port 0, `address` is a file. A server listens on all interfaces, unless given a socket.
  static Store open(const char* address, uint16_t port, bool is_server, int listener,
                    Milliseconds timeout) {
    if (port == 0) return {c10::make_intrusive<c10d::FileStore>(address, -1)};
    c10d::TCPStoreOptions options;
    options.port = port;
    options.timeout = timeout;
    options.isServer = is_server;
    if (listener >= 0) options.masterListenFd = listener;
    return {c10::make_intrusive<c10d::TCPStore>(address, options)};
  }

  Store with_prefix(const char* prefix) const {
    return {c10::make_intrusive<c10d::PrefixStore>(prefix, keys)};
  }
};

class Group {
 public:
  Group(Store store, int rank, int size, const char* endpoint, bool is_interface,
        Milliseconds timeout)
      : store_(std::move(store)), timeout_(timeout) {
    using Gloo = c10d::ProcessGroupGloo;
    auto options = Gloo::Options::create(timeout);
    options->devices.push_back(is_interface ? Gloo::createDeviceForInterface(endpoint)
                                            : Gloo::createDeviceForHostname(endpoint));
    gloo_ = c10::make_intrusive<Gloo>(store_.with_prefix("gloo").keys, rank, size, options);
  }

  int rank() const { return gloo_->getRank(); }

  c10d::Backend& backend(at::Device device) {
    if (device.is_cpu()) return *gloo_;
#if defined(GRADKILN_CUDA) && defined(USE_C10D_NCCL)
    if (device.is_cuda() && !nccl_) {
      auto options = Nccl::Options::create();
      options->timeout = timeout_;
      nccl_ = c10::make_intrusive<Nccl>(store_.with_prefix("nccl").keys, rank(),
                                        gloo_->getSize(), options);
    }
#endif
    TORCH_CHECK(device.is_cuda() && nccl_, "this build cannot sum gradients on ", device,
                ": a GPU needs the CUDA libtorch with NCCL's header");
    return *nccl_;
  }

  Work start_all_reduce(const at::Tensor& tensor) {
    std::vector<at::Tensor> list{tensor};
    return backend(tensor.device()).allreduce(list);
  }

  // Gloo notices only the failure of a rank that it is waiting on. Others set the key `abort`.
  void wait(const Work& work) {
    for (;;) {
      try {
        work->wait(Milliseconds(250));
        return;
      } catch (const std::exception&) {
        if (work->isCompleted()) break;
        TORCH_CHECK(!store_.keys->check({"abort"}), "another process has failed");
      }
    }
    work->wait();
  }

  ~Group() {
    if (nccl_) nccl_->shutdown();
  }

 private:
  Store store_;
  Milliseconds timeout_;
  c10::intrusive_ptr<c10d::Backend> gloo_, nccl_;
};

}  // namespace gradkiln
