// Sees each operation that this thread starts on a device, and describes it as a trace does.
#pragma once

#include <ATen/Context.h>
#include <ATen/SequenceNumber.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/library.h>

#include <algorithm>
#include <typeinfo>
#include <unordered_map>

#include "trace.h"

namespace replay {

// It lies below autograd and autocast, and libtorch has no kernels for it.
constexpr auto kKey = c10::DispatchKey::Fake;

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

// Thrown at what a graph cannot do. The step then goes on eagerly.
struct Unsupported {
  const char* reason;
};

class Interceptor {
 public:
  // The interceptor of this thread, unless there is none or it has fallen back.
  static Interceptor* active() {
    return current_ && !current_->has_fallen_back_ ? current_ : nullptr;
  }

  void fall_back(const char* reason) {
    c10::impl::ExcludeDispatchKeyGuard unseen(kKey);
    has_fallen_back_ = true;
    on_fall_back(reason);
  }

  void backward(const at::Tensor& loss) {
    try {
      on_backward(loss);
      first_node_ = at::sequence_number::peek();
    } catch (const Unsupported& unsupported) {
      fall_back(unsupported.reason);
      loss.backward();
    }
  }

 protected:
  using Arguments = std::vector<Operand>;
  using Run = c10::function_ref<void()>;

  struct AutogradGraph {
    BackwardStart start;
    std::vector<decltype(torch::autograd::Edge::function)> nodes;
    std::vector<at::Tensor> leaves;
  };

  Interceptor(const Platform& platform, c10::Device device)
      : platform_(platform),
        device_(device),
        generator_(at::globalContext().defaultGenerator(device)),
        seed_(generator_.current_seed()) {}
  ~Interceptor() = default;

  // Both may throw an `Unsupported`, but only before they have done the work.
  virtual void on_call(const c10::OperatorHandle& op, Arguments arguments, Stack& stack,
                       Run run) = 0;
  virtual void on_backward(const at::Tensor& loss) = 0;
  // Called with a storage that was there before the step, and is about to get the next slot.
  virtual void on_external(const c10::Storage& storage) = 0;
  virtual void on_fall_back(const char* reason) = 0;

  void run_intercepted(const std::function<void()>& body) {
    static const torch::Library registration = [] {
      torch::Library library(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
      library.fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
      return library;
    }();
    // Otherwise a GPU's backward pass would run on another thread.
    auto& autograd = c10::AutogradState::get_tls_state();
    auto restore = c10::make_scope_exit(
        [&autograd, outer = current_, had_threads = autograd.get_multithreading_enabled()] {
          current_ = outer;
          autograd.set_multithreading_enabled(had_threads);
        });
    autograd.set_multithreading_enabled(false);
    current_ = this;
    first_node_ = at::sequence_number::peek();
    c10::impl::IncludeDispatchKeyGuard intercepted(kKey);
    body();
  }

  Operand describe(const c10::IValue& value) {
    Operand operand;
    if (value.isList() && holds_tensors(value)) {
      operand.kind = Operand::Kind::TensorList;
      operand.value = c10::impl::GenericList(value.toList().elementType());
      for (const auto& item : value.toListRef()) operand.items.push_back(describe(item));
    } else if (!value.isTensor() || !value.toTensor().defined()) {
      operand.value = value;
    } else if (const auto& tensor = value.toTensor(); !is_plain(tensor)) {
      throw Unsupported{"`step` uses a sparse, nested, quantized or conjugated tensor"};
    } else if (is_on_host(tensor)) {
      if (!tensor.is_contiguous()) throw Unsupported{"`step` uses a non-contiguous CPU tensor"};
      operand.kind = Operand::Kind::HostTensor;
      operand.value = value;
    } else {
      operand.kind = Operand::Kind::DeviceTensor;
      operand.view = View::of(tensor, slot_of(tensor.storage()));
    }
    return operand;
  }

  AutogradGraph describe_backward(const at::Tensor& loss) {
    AutogradGraph graph;
    auto& [structure, tensors] = graph.start;
    std::unordered_map<torch::autograd::Node*, int64_t> numbers{{nullptr, -1}};
    auto add = [&](const torch::autograd::Edge& edge) {
      auto [known, is_new] = numbers.emplace(edge.function.get(), graph.nodes.size());
      if (is_new) graph.nodes.push_back(edge.function);
      structure.insert(structure.end(), {known->second, edge.input_nr});
    };
    tensors.push_back(describe(loss));
    add(torch::autograd::impl::gradient_edge(loss));
    for (size_t next = 0; next < graph.nodes.size(); ++next) {
      auto& node = *graph.nodes[next];
      if (auto* leaf = dynamic_cast<torch::autograd::AccumulateGrad*>(&node)) {
        graph.leaves.push_back(leaf->variable);
        tensors.push_back(describe(leaf->variable));
        if (tensors.back().kind != Operand::Kind::DeviceTensor) {
          throw Unsupported{"a CPU tensor needs a gradient"};
        }
        tensors.push_back(describe(leaf->variable.grad()));
        structure.push_back(0);
        continue;
      }
      auto type = reinterpret_cast<intptr_t>(&typeid(node));
      structure.insert(structure.end(), {type, int64_t(node.sequence_nr() - first_node_)});
      for (const auto& edge : node.next_edges()) add(edge);
    }
    return graph;
  }

  template <typename Visit>
  static void each_tensor(const c10::IValue& value, const Visit& visit) {
    if (value.isTensor() && value.toTensor().defined()) visit(value.toTensor());
    if (!value.isList()) return;
    for (const auto& item : value.toListRef()) each_tensor(item, visit);
  }

  static bool is_plain(const at::Tensor& tensor) {
    return tensor.layout() == at::kStrided && tensor.has_storage() && !tensor.is_nested() &&
           !tensor.is_quantized() && !tensor.is_conj() && !tensor.is_neg() &&
           !tensor._is_zerotensor();
  }

  bool has_slot(const c10::Storage& storage) const {
    return slots_.count(storage.unsafeGetStorageImpl()) > 0;
  }

  bool is_on_host(const at::Tensor& tensor) const {
    if (!platform_.is_host_tensor(tensor)) return false;
    return !tensor.has_storage() || !has_slot(tensor.storage());
  }

  void give_slot(const c10::Storage& storage, size_t slot) {
    slots_.emplace(storage.unsafeGetStorageImpl(), slot);
    if (storages_.size() <= slot) storages_.resize(slot + 1);
    storages_[slot] = storage.getWeakStorageImpl();
  }

  // The storage of a slot, or none if the step has dropped it.
  c10::Storage storage_in(size_t slot) const {
    if (slot >= storages_.size() || !storages_[slot]) return {};
    return storages_[slot]->lock();
  }

  int64_t nodes_so_far() const { return at::sequence_number::peek() - first_node_; }
  bool is_reseeded() const { return generator_.current_seed() != seed_; }

  const Platform& platform_;
  c10::Device device_;
  at::Generator generator_;
  bool has_fallen_back_ = false;
  // Weak, so that memory is freed and reused as in an eager step, and no address is.
  std::vector<std::optional<WeakStorage>> storages_;

 private:
  static bool holds_tensors(const c10::IValue& list) {
    auto items = list.toListRef();
    return std::any_of(items.begin(), items.end(), [](const auto& it) { return it.isTensor(); });
  }

  size_t slot_of(const c10::Storage& storage) {
    auto known = slots_.find(storage.unsafeGetStorageImpl());
    if (known != slots_.end()) return known->second;
    on_external(storage);
    give_slot(storage, storages_.size());
    return storages_.size() - 1;
  }

  bool involves_device(c10::ArrayRef<c10::IValue> arguments) const {
    bool involves = false;
    for (const auto& value : arguments) {
      involves |= value.isDevice() && value.toDevice().type() == device_.type();
      each_tensor(value, [&](const at::Tensor& tensor) { involves |= !is_on_host(tensor); });
    }
    return involves;
  }

  static void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    c10::impl::ExcludeDispatchKeyGuard outermost_only(kKey);
    auto run = [&] {
      op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey), stack);
    };
    auto* self = active();
    if (!self) return run();

    auto values = torch::jit::last(*stack, op.schema().arguments().size());
    if (!self->involves_device(values)) {
      // The host's own work is done at once in every step.
      run();
      self->platform_.on_host_values(torch::jit::last(*stack, op.schema().returns().size()));
      return;
    }
    try {
      if (op.hasTag(at::Tag::nondeterministic_seeded) && self->is_reseeded()) {
        throw Unsupported{"`step` seeds the random numbers"};
      }
      Arguments arguments;
      arguments.reserve(values.size());
      for (const auto& value : values) arguments.push_back(self->describe(value));
      self->on_call(op, std::move(arguments), *stack, run);
    } catch (const Unsupported& unsupported) {
      self->fall_back(unsupported.reason);
      run();
    }
  }

  static inline thread_local Interceptor* current_ = nullptr;
  uint64_t seed_, first_node_ = 0;
  std::unordered_map<c10::StorageImpl*, size_t> slots_;
};

}  // namespace replay
