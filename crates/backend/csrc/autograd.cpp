// Lets Rust code take part in autograd, for `src/autograd/node.rs` and `src/kernels`.

#include <ATen/TracerMode.h>
#include <ATen/autocast_mode.h>
#include <torch/version.h>

#include "allocator.h"
#include "backward.h"
#include "boundary.h"
#include "kernel_node.h"
#include "tracer.h"

namespace {

at::MemoryFormat format_of(bool channels_last) {
  return channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
}

}  // namespace

extern "C" {

// Whether this thread traces or autocasts, which only libtorch's own operations obey.
bool gradkiln_is_intercepted(bool takes_bf16, bool* is_bf16) noexcept {
  bool autocasts = !c10::impl::tls_is_dispatch_key_excluded(at::DispatchKey::AutocastCPU);
  *is_bf16 = autocasts && at::autocast::get_autocast_dtype(at::kCPU) == at::kBFloat16;
  return at::tracer::impl::is_dispatch_enabled() ||
         c10::impl::tls_is_dispatch_key_included(kTracerKey) ||
         (autocasts && !(takes_bf16 && *is_bf16));
}

// Whether it is an ordinary CPU tensor with at least one element, of `long` or else of `float`.
bool gradkiln_is_plain(const at::Tensor* tensor, bool of_indices) noexcept {
  return tensor->defined() && tensor->is_cpu() && tensor->layout() == at::kStrided &&
         !tensor->is_nested() && !tensor->is_neg() && !tensor->_is_zerotensor() &&
         !tensor->is_inference() && tensor->numel() > 0 &&
         tensor->scalar_type() == (of_indices ? at::kLong : at::kFloat) &&
         !tensor->_fw_grad(0).defined();
}

bool gradkiln_is_laid_out(const at::Tensor* tensor, bool channels_last) noexcept {
  return tensor->is_contiguous(format_of(channels_last));
}

bool gradkiln_wants_grad(const at::Tensor* tensor) noexcept {
  return at::GradMode::is_enabled() && tensor->requires_grad();
}

// `tensor` or a copy of it in that layout, with its memory.
const char* gradkiln_laid_out(const at::Tensor* tensor, bool channels_last, at::Tensor** out,
                              const float** data, size_t* length) noexcept {
  return guarded([&] {
    at::NoGradGuard no_grad;
    auto dense = tensor->is_neg() ? tensor->resolve_neg() : *tensor;
    dense = dense.contiguous(format_of(channels_last));
    *data = dense.const_data_ptr<float>();
    *length = dense.numel();
    *out = new at::Tensor(std::move(dense));
  });
}

const char* gradkiln_empty(const int64_t* shape, size_t axes, bool channels_last, at::Tensor** out,
                           float** data, size_t* length) noexcept {
  return guarded([&] {
    at::Tensor tensor = empty_floats({shape, axes}, format_of(channels_last));
    *data = tensor.mutable_data_ptr<float>();
    *length = tensor.numel();
    *out = new at::Tensor(std::move(tensor));
  });
}

// Makes `output` the result of a new node, which owns `operation`. An absent input is null.
const char* gradkiln_node_record(Callbacks callbacks, void* operation, Tensors inputs,
                                 size_t input_count, Tensors kept, size_t kept_count,
                                 const at::Tensor* output) noexcept {
  return guarded([&] {
#if TORCH_VERSION_MINOR >= 13
    auto node = c10::make_intrusive<KernelNode>(callbacks, operation);
#else
    std::shared_ptr<KernelNode> node(new KernelNode(callbacks, operation),
                                     torch::autograd::deleteNode);
#endif
    node->saved.reserve(input_count + kept_count);
    for (size_t i = 0; i < input_count; ++i) {
      node->add_next_edge(inputs[i] ? torch::autograd::impl::gradient_edge(*inputs[i])
                                    : torch::autograd::Edge());
      node->saved.emplace_back(inputs[i] ? *inputs[i] : at::Tensor(), false);
    }
    torch::autograd::impl::set_gradient_edge(*output, {node, node->add_input_metadata(*output)});
    for (size_t i = 0; i < kept_count; ++i) {
      node->saved.emplace_back(*kept[i], kept[i]->is_same(*output));
    }
  });
}

const char* gradkiln_run_backward(const at::Tensor* loss) noexcept {
  return guarded([&] { backward(*loss); });
}

// Fails if the tensor was freed by an earlier pass, or has been written since.
const char* gradkiln_node_saved(KernelNode* node, size_t index, at::Tensor** out) noexcept {
  return guarded([&] { *out = new at::Tensor(node->saved.at(index).unpack(node->getptr())); });
}

bool gradkiln_node_needs_grad(const KernelNode* node, size_t input) noexcept {
  return input < node->num_outputs() && node->task_should_compute_output(input);
}

void gradkiln_node_fail(KernelNode* node, const char* message, size_t length) noexcept {
  node->failure.assign(message, length);
}

}  // extern "C"
