// What `tch` lacks, behind a C interface. `src/shim.rs` holds the calls that modules share.

#include <ATen/EmptyTensor.h>
#include <ATen/autocast_mode.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/from_blob.h>
#include <torch/version.h>

#include "boundary.h"

namespace {

// These follow the enums of the same names in `src/shim.rs`.
enum class Unary : int { Neg, Sqrt, Abs, Sign, Reciprocal, Norm };
enum class Binary : int { Add, Sub, Mul, Div, Min, Max };

void move_out(std::vector<at::Tensor> list, at::Tensor** out) {
  for (auto& tensor : list) *out++ = new at::Tensor(std::move(tensor));
}

std::vector<at::Tensor> unary(Unary op, at::TensorList list) {
  switch (op) {
    case Unary::Neg: return at::_foreach_neg(list);
    case Unary::Sqrt: return at::_foreach_sqrt(list);
    case Unary::Abs: return at::_foreach_abs(list);
    case Unary::Sign: return at::_foreach_sign(list);
    case Unary::Reciprocal: return at::_foreach_reciprocal(list);
    case Unary::Norm: return at::_foreach_norm(list);
  }
  throw std::invalid_argument("unknown unary operation");
}

template <typename Right>
std::vector<at::Tensor> binary(Binary op, at::TensorList left, const Right& right) {
  switch (op) {
    case Binary::Add: return at::_foreach_add(left, right);
    case Binary::Sub: return at::_foreach_sub(left, right);
    case Binary::Mul: return at::_foreach_mul(left, right);
    case Binary::Div: return at::_foreach_div(left, right);
    case Binary::Min: return at::_foreach_minimum(left, right);
    case Binary::Max: return at::_foreach_maximum(left, right);
  }
  throw std::invalid_argument("unknown binary operation");
}

bool same_layout(const at::Tensor& a, const at::Tensor& b) {
  if (a.sizes() != b.sizes()) return false;
  for (int64_t axis = 0; axis < a.dim(); ++axis) {
    if (a.size(axis) > 1 && a.stride(axis) != b.stride(axis)) return false;
  }
  return true;
}

bool is_dense_like(const at::Tensor& tensor, const at::Tensor& like) {
  return tensor.layout() == at::kStrided && tensor.scalar_type() == at::kFloat &&
         !tensor.is_neg() && tensor.is_non_overlapping_and_dense() && same_layout(tensor, like);
}

template <typename Element>
bool copy_as_doubles(const at::Tensor& tensor, double* out) {
  if (tensor.scalar_type() != c10::CppTypeToScalarType<Element>::value) return false;
  std::copy_n(tensor.const_data_ptr<Element>(), tensor.numel(), out);
  return true;
}

at::DeviceType device_type(bool cuda) { return cuda ? at::kCUDA : at::kCPU; }

}  // namespace

extern "C" {

const char* gradkiln_version() noexcept { return TORCH_VERSION; }

const void* gradkiln_identity(const at::Tensor* tensor) noexcept {
  return tensor->unsafeGetTensorImpl();
}

// The memory of a dense CPU tensor of floats that is laid out as `like` is; otherwise null.
const char* gradkiln_dense_floats(const at::Tensor* tensor, const at::Tensor* like, float** data,
                                  int64_t* length) noexcept {
  return guarded([&] {
    bool dense = tensor->is_cpu() && is_dense_like(*tensor, *like);
    *data = dense ? tensor->data_ptr<float>() : nullptr;
    *length = tensor->numel();
  });
}

// As `gradkiln_dense_floats`, for a tensor on the device of `like`.
const char* gradkiln_device_floats(const at::Tensor* tensor, const at::Tensor* like,
                                   float** data) noexcept {
  return guarded([&] {
    bool dense = tensor->device() == like->device() && is_dense_like(*tensor, *like);
    *data = dense ? tensor->data_ptr<float>() : nullptr;
  });
}

const char* gradkiln_read_doubles(const at::Tensor* tensor, double* out, int64_t length) noexcept {
  return guarded([&] {
    TORCH_CHECK(tensor->numel() == length, "the tensor has ", tensor->numel(), " elements, not ",
                length);
    bool is_row_major = tensor->is_cpu() && tensor->layout() == at::kStrided &&
                        !tensor->is_neg() && !tensor->_is_zerotensor() && tensor->is_contiguous();
    if (is_row_major && (copy_as_doubles<float>(*tensor, out) ||
                         copy_as_doubles<int64_t>(*tensor, out) ||
                         copy_as_doubles<double>(*tensor, out))) {
      return;
    }
    at::from_blob(out, tensor->sizes(), at::kDouble).copy_(tensor->detach());
  });
}

const char* gradkiln_vector_of_longs(const int64_t* values, int64_t length,
                                     at::Tensor** out) noexcept {
  return guarded([&] {
    at::Tensor tensor = at::detail::empty_cpu({length}, at::kLong);
    std::copy_n(values, length, tensor.mutable_data_ptr<int64_t>());
    *out = new at::Tensor(std::move(tensor));
  });
}

const char* gradkiln_mark_written(const at::Tensor* tensor) noexcept {
  return guarded([&] { tensor->unsafeGetTensorImpl()->bump_version(); });
}

const char* gradkiln_set_grad(const at::Tensor* tensor, const at::Tensor* grad) noexcept {
  return guarded([&] { tensor->mutable_grad() = grad ? *grad : at::Tensor(); });
}

const char* gradkiln_foreach_unary(Unary op, Tensors list, size_t count,
                                   at::Tensor** out) noexcept {
  return guarded([&] { move_out(unary(op, list_of(list, count)), out); });
}

// The right-hand side is the list `right`, or `scalar` when that is null.
const char* gradkiln_foreach_binary(Binary op, Tensors left, Tensors right, double scalar,
                                    size_t count, at::Tensor** out) noexcept {
  return guarded([&] {
    auto lefts = list_of(left, count);
    move_out(right ? binary(op, lefts, at::TensorList(list_of(right, count)))
                    : binary(op, lefts, at::Scalar(scalar)),
              out);
  });
}

const char* gradkiln_foreach_copy(Tensors to, Tensors from, size_t count) noexcept {
  return guarded([&] { at::_foreach_copy_(list_of(to, count), list_of(from, count)); });
}

const char* gradkiln_foreach_scale(Tensors list, size_t count, const at::Tensor* by) noexcept {
  return guarded([&] { at::_foreach_mul_(list_of(list, count), *by); });
}

const char* gradkiln_foreach_unscale(Tensors list, size_t count, const at::Tensor* overflowed,
                                     const at::Tensor* inverse_scale) noexcept {
  return guarded([&] {
    at::Tensor flag = *overflowed;
    at::_amp_foreach_non_finite_check_and_unscale_(list_of(list, count), flag, *inverse_scale);
  });
}

// From a copy of the device's generator, which stays as it is.
const char* gradkiln_seeded_normal(uint64_t seed, const at::Tensor* like, at::Tensor** out) noexcept {
  return guarded([&] {
    auto generator = at::globalContext().defaultGenerator(like->device()).clone();
    generator.set_current_seed(seed);
    auto noise = at::randn(like->sizes(), generator, like->options().dtype(at::kFloat));
    *out = new at::Tensor(noise.to(like->scalar_type()));
  });
}

bool gradkiln_swap_grad_mode(bool enabled) noexcept {
  bool before = at::GradMode::is_enabled();
  at::GradMode::set_enabled(enabled);
  return before;
}

// Exchanges this thread's autocast settings with `*enabled` and `*scalar_type`.
const char* gradkiln_swap_autocast(bool cuda, bool* enabled, int8_t* scalar_type) noexcept {
  return guarded([&] {
    auto device = device_type(cuda);
    bool was_enabled = at::autocast::is_autocast_enabled(device);
    auto was_type = at::autocast::get_autocast_dtype(device);
    at::autocast::set_autocast_enabled(device, *enabled);
    at::autocast::set_autocast_dtype(device, static_cast<at::ScalarType>(*scalar_type));
    // The cache holds casts of weights, which the next update makes stale.
    at::autocast::clear_cache();
    *enabled = was_enabled;
    *scalar_type = static_cast<int8_t>(was_type);
  });
}

}  // extern "C"
