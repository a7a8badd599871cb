// Sums gradients over the processes, bucket by bucket while the backward pass runs.
//
// All else that a step must agree on is appended to the last bucket, so a small model on a CPU
// needs one collective. With a GPU that metadata goes through Gloo, so the host never reads
// the device.
#pragma once

#include <ATen/ScalarOps.h>
#include <torch/csrc/autograd/function_hook.h>
#include <torch/csrc/autograd/variable.h>

#include <mutex>

#include <array>
#include <map>

#include "group.h"

namespace gradkiln {

class Reducer {
 public:
  // `parameters` are in the order in which the backward pass is expected to reach them.
  Reducer(Group& group, at::TensorList parameters, at::TensorList buffers) : group_(group) {
    at::NoGradGuard no_grad;
    for (const auto& parameter : parameters) {
      int64_t max_bytes = buckets_.size() == 1 ? kFirstBucketBytes : kBucketBytes;
      gradients_.push_back({parameter, reserve(parameter.options(), parameter.numel(), max_bytes)});
      buckets_.back().gradient_length = buckets_.back().length;
      buckets_.back().members += 1;
    }
    std::vector<Slice> buffer_slices;
    for (const auto& buffer : buffers) {
      // One that is expanded from fewer elements cannot be written, so it cannot come to differ.
      if (buffer.numel() == 0 || !buffer.is_non_overlapping_and_dense()) continue;
      auto flat = buffer.detach().as_strided({buffer.numel()}, {1});
      // A float holds a byte exactly, so buffers of every type can share a bucket.
      buffers_.push_back(flat.scalar_type() == at::kFloat ? flat : flat.view(at::kByte));
      buffer_slices.push_back(reserve(flat.options().dtype(at::kFloat), buffers_.back().numel()));
    }
    Slice metadata = reserve(at::TensorOptions(at::kFloat), kUses + gradients_.size());

    for (auto& bucket : buckets_) {
      bucket.flat = at::zeros({bucket.length}, bucket.options);
      group_.backend(bucket.flat.device());
    }
    for (auto& gradient : gradients_) {
      const auto& like = gradient.parameter;
      auto flat = view(gradient.slice);
      // The fused updates want a gradient that is laid out as its parameter.
      gradient.view = like.is_non_overlapping_and_dense()
                          ? flat.as_strided(like.sizes(), like.strides())
                          : flat.view(like.sizes());
    }
    for (const auto& slice : buffer_slices) buffer_views_.push_back(view(slice));
    metadata_ = view(metadata);
  }

  ~Reducer() { set_hooks(false); }

  // This rank has `examples` of a step that is `expected` to have so many in all.
  void begin(double examples, double expected) {
    examples_ = examples;
    expected_ = expected;
    weight_ = at::native::wrapped_scalar_tensor(examples / expected);
    started_ = 0;
    for (auto& bucket : buckets_) bucket.pending = bucket.members;
    for (auto& gradient : gradients_) gradient.is_ready = false;
  }

  // While the hooks are set, a gradient is final when autograd delivers it.
  void set_hooks(bool enabled) {
    for (auto& gradient : gradients_) {
      torch::autograd::impl::set_post_acc_grad_hooks(
          gradient.parameter, enabled ? std::make_unique<Hook>(*this, gradient) : nullptr);
    }
  }

  // Leaves every rank with the mean gradients and rank 0's buffers. Returns the union of `flags`.
  uint8_t finish(uint8_t flags) {
    at::NoGradGuard no_grad;
    float* metadata = metadata_.data_ptr<float>();
    metadata[kExamples] = examples_;
    for (int bit = 0; bit < 8; ++bit) metadata[kFlags + bit] = (flags >> bit) & 1;
    for (size_t i = 0; i < gradients_.size(); ++i) {
      auto& gradient = gradients_[i];
      if (!gradient.is_ready && gradient.parameter.grad().defined()) copy_to_bucket(gradient);
      if (!gradient.is_ready) gradient.view.zero_();
      metadata[kUses + i] = gradient.is_ready;
    }
    // Adding zeros to rank 0's values is a broadcast.
    bool is_source = group_.rank() == 0;
    if (!buffers_.empty()) {
      is_source ? copy_each(buffer_views_, buffers_) : at::_foreach_zero_(buffer_views_);
    }

    while (started_ < buckets_.size()) start_next();
    for (auto& bucket : buckets_) {
      // NCCL makes the stream wait, not the host.
      bucket.flat.is_cpu() ? group_.wait(bucket.work) : void(bucket.work->wait());
      bucket.work.reset();
    }

    if (!buffers_.empty() && !is_source) copy_each(buffers_, buffer_views_);
    if (metadata[kExamples] > 0 && metadata[kExamples] != expected_) {
      for (auto& bucket : buckets_) {
        bucket.flat.narrow(0, 0, bucket.gradient_length).mul_(expected_ / metadata[kExamples]);
      }
    }
    for (size_t i = 0; i < gradients_.size(); ++i) {
      if (metadata[kUses + i] > 0) gradients_[i].parameter.mutable_grad() = gradients_[i].view;
    }
    for (int bit = 0; bit < 8; ++bit) flags |= (metadata[kFlags + bit] > 0) << bit;
    return flags;
  }

 private:
  // A type at a time, as CUDA's fused copy has mishandled lists of mixed types.
  static void copy_each(at::TensorList to, at::TensorList from) {
    using Types = std::pair<at::ScalarType, at::ScalarType>;
    std::map<Types, std::array<std::vector<at::Tensor>, 2>> lists;
    for (size_t i = 0; i < to.size(); ++i) {
      auto& pair = lists[{to[i].scalar_type(), from[i].scalar_type()}];
      pair[0].push_back(to[i]);
      pair[1].push_back(from[i]);
    }
    for (auto& [types, pair] : lists) at::_foreach_copy_(pair[0], pair[1]);
  }

  // A small first bucket gets the network going early. These are PyTorch's sizes.
  static constexpr int64_t kFirstBucketBytes = 1 << 20, kBucketBytes = 25 << 20;
  // In elements, for vector instructions.
  static constexpr int64_t kAlignment = 16;
  // The offsets in the metadata.
  static constexpr int64_t kExamples = 0, kFlags = 1, kUses = 9;

  struct Slice {
    size_t bucket;
    int64_t offset, length;
  };

  struct Bucket {
    at::TensorOptions options;
    int64_t length = 0, gradient_length = 0;
    size_t members = 0, pending = 0;
    at::Tensor flat;
    Work work;

    int64_t bytes() const { return length * options.dtype().itemsize(); }
  };

  struct Gradient {
    at::Tensor parameter;
    Slice slice;
    at::Tensor view;
    bool is_ready = false;
  };

  struct Hook : torch::autograd::PostAccumulateGradHook {
    Hook(Reducer& reducer, Gradient& gradient) : reducer(reducer), gradient(gradient) {}
    void operator()(const at::Tensor&) override { reducer.mark_ready(gradient); }
    Reducer& reducer;
    Gradient& gradient;
  };

  // Space in the last bucket, or in a new one if that is of another kind or has `max_bytes` bytes.
  Slice reserve(at::TensorOptions options, int64_t length, int64_t max_bytes = INT64_MAX) {
    bool fits = !buckets_.empty() && buckets_.back().options.dtype() == options.dtype() &&
                buckets_.back().options.device() == options.device() &&
                buckets_.back().bytes() < max_bytes;
    if (!fits) buckets_.push_back({options});
    Slice slice{buckets_.size() - 1, buckets_.back().length, length};
    buckets_.back().length += (length + kAlignment - 1) / kAlignment * kAlignment;
    return slice;
  }

  at::Tensor view(Slice slice) const {
    return buckets_[slice.bucket].flat.narrow(0, slice.offset, slice.length);
  }

  // The one copy of a gradient also weights it.
  void copy_to_bucket(Gradient& gradient) {
    at::Tensor own = std::exchange(gradient.parameter.mutable_grad(), at::Tensor());
    at::mul_out(gradient.view, own.is_sparse() ? own.to_dense() : own, weight_);
    gradient.is_ready = true;
    buckets_[gradient.slice.bucket].pending -= 1;
  }

  // Every rank must start the buckets in one order, whichever gradients it has.
  void mark_ready(Gradient& gradient) {
    std::lock_guard<std::mutex> lock(mutex_);
    TORCH_CHECK(!gradient.is_ready, "a parameter got a gradient from a backward pass inside "
                                    "another, which several processes cannot sum");
    copy_to_bucket(gradient);
    while (is_complete(started_)) start_next();
  }

  // One that also carries buffers or metadata, as the last always does, waits for `finish`.
  bool is_complete(size_t index) const {
    const Bucket& bucket = buckets_[index];
    return bucket.pending == 0 && bucket.length == bucket.gradient_length;
  }

  void start_next() {
    Bucket& bucket = buckets_[started_++];
    bucket.work = group_.start_all_reduce(bucket.flat);
  }

  Group& group_;
  std::vector<Bucket> buckets_;
  std::vector<Gradient> gradients_;
  std::vector<at::Tensor> buffers_, buffer_views_;
  at::Tensor metadata_, weight_;
  double examples_ = 0, expected_ = 1;
  size_t started_ = 0;
  std::mutex mutex_;
};

}  // namespace gradkiln
