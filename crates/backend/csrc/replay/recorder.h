// Runs a step eagerly, and records its trace.
#pragma once

#include "interceptor.h"

namespace replay {

class Recorder final : Interceptor {
 public:
  static Trace record(const Platform& platform, c10::Device device,
                      const std::function<void()>& step) {
    Recorder recorder(platform, device);
    recorder.run_intercepted(step);
    if (!recorder.has_fallen_back_) recorder.record_lifetimes();
    return std::move(recorder.trace_);
  }

 private:
  Recorder(const Platform& platform, c10::Device device)
      : Interceptor(platform, device), trace_{&platform, device} {}

  void on_fall_back(const char* reason) override {
    trace_ = {&platform_, device_, {}, {}, {}, reason};
  }

  void on_external(const c10::Storage& storage) override {
    // A replay skips the backward pass, so it could not check this one.
    if (is_in_backward_) throw Unsupported{"the backward pass uses a tensor that `step` does not"};
    add_slot(storage, storage);
  }

  void on_call(const c10::OperatorHandle& op, Arguments arguments, Stack& stack, Run run) override {
    auto values = torch::jit::last(stack, arguments.size());
    if (reads_values(op, values)) throw Unsupported{"`step` reads a value from the GPU"};
    Stack before(values.begin(), values.end());
    Call call{op, nodes_so_far(), std::move(arguments)};
    for (auto& argument : call.arguments) copy_host_tensors(argument);

    // A step may go on after an operation has failed, which a trace cannot express.
    auto on_error = c10::make_scope_exit([&] { fall_back("an operation of `step` fails"); });
    run();
    on_error.release();
    try {
      for (const auto& result : torch::jit::last(stack, op.schema().returns().size())) {
        call.results.push_back(describe_result(op, result, before));
      }
      check_arguments(call, before);
      trace_.calls.push_back(std::move(call));
    } catch (const Unsupported& unsupported) {
      fall_back(unsupported.reason);
    }
  }

  void on_backward(const at::Tensor& loss) override {
    auto graph = describe_backward(loss);
    Backward backward{std::move(graph.start), trace_.calls.size()};
    auto on_error = c10::make_scope_exit([&] { fall_back("the backward pass fails"); });
    is_in_backward_ = true;
    loss.backward();
    on_error.release();
    if (has_fallen_back_) return;
    try {
      for (const auto& leaf : graph.leaves) {
        record_bytes(backward.grads.emplace_back(describe(leaf.grad())));
      }
      backward.end_call = trace_.calls.size();
      backward.slots = trace_.slots.size();
      trace_.backwards.push_back(std::move(backward));
    } catch (const Unsupported& unsupported) {
      fall_back(unsupported.reason);
    }
    is_in_backward_ = false;
  }

  // Whether the host has to wait for the GPU to learn a result, or a result's shape.
  static bool reads_values(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
    if (op.hasTag(at::Tag::data_dependent_output)) return true;
    const auto& name = op.schema().name();
    // Solvers wait for their status, and cuSOLVER stays broken after a capture has refused that.
    if (name.find("linalg_") != std::string::npos) {
      return name != "aten::linalg_vector_norm" && name != "aten::linalg_cross";
    }
    if (!op.hasTag(at::Tag::dynamic_output_shape)) return false;
    if (name == "aten::repeat_interleave") return arguments[1].isNone();
    if (name != "aten::index") return true;
    bool has_mask = false;
    each_tensor(arguments[1], [&](const at::Tensor& index) {
      has_mask |= index.scalar_type() == at::kBool || index.scalar_type() == at::kByte;
    });
    return has_mask;
  }

  // The task may change its own later.
  void copy_host_tensors(Operand& operand) const {
    for (auto& item : operand.items) copy_host_tensors(item);
    if (operand.kind != Operand::Kind::HostTensor) return;
    auto original = operand.value.toTensor(), copy = original.tensor_data().clone();
    if (is_wrapped_number(original)) copy.unsafeGetTensorImpl()->set_wrapped_number(true);
    operand.value = std::move(copy);
    platform_.on_host_values(operand.value);
  }

  void add_slot(const c10::Storage& storage, c10::Storage external) {
    if (!storage.device().is_cpu() && storage.device() != device_) {
      throw Unsupported{"`step` uses another device"};
    }
    trace_.slots.push_back({storage.device(), storage.allocator(), std::move(external),
                            storage.data(), storage.nbytes()});
  }

  Operand describe_result(const c10::OperatorHandle& op, const c10::IValue& result,
                          const Stack& arguments) {
    std::optional<size_t> argument;
    for (size_t i = 0; result.isTensor() && i < arguments.size(); ++i) {
      if (!arguments[i].isTensor()) continue;
      if (arguments[i].toTensor().is_same(result.toTensor())) argument = i;
    }
    each_tensor(result, [&](const at::Tensor& tensor) {
      if (!is_plain(tensor) || has_slot(tensor.storage())) return;
      // Attention leaves its seed on the CPU, but on the GPU during a capture.
      if (is_on_host(tensor) && op.schema().name().find("attention") == std::string::npos) {
        throw Unsupported{"`step` reads a value from the GPU"};
      }
      add_slot(tensor.storage(), {});
      give_slot(tensor.storage(), trace_.slots.size() - 1);
    });
    auto operand = describe(result);
    operand.argument = argument;
    record_bytes(operand);
    return operand;
  }

  void record_bytes(Operand& operand) const {
    for (auto& item : operand.items) record_bytes(item);
    if (operand.kind != Operand::Kind::DeviceTensor) return;
    operand.bytes = storage_in(operand.view.slot).nbytes();
  }

  // A replay can give a new shape to an argument that is also a result, and do nothing else to one.
  void check_arguments(const Call& call, const Stack& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      const auto& before = call.arguments[i];
      auto is_this = [&](const Operand& result) {
        return result.argument && values[*result.argument].isSameIdentity(values[i]);
      };
      auto after = describe(values[i]);
      bool is_in_order = std::any_of(call.results.begin(), call.results.end(), is_this)
                             ? after.view.slot == before.view.slot
                             : after == before;
      each_slot(after, [&](size_t slot) {
        const auto& known = trace_.slots[slot];
        is_in_order &= !known.external || known.is_at(known.external);
      });
      if (!is_in_order) throw Unsupported{"`step` gives a tensor other memory"};
    }
  }

  template <typename Visit>
  static void each_slot(const Operand& operand, const Visit& visit) {
    for (const auto& item : operand.items) each_slot(item, visit);
    if (operand.kind == Operand::Kind::DeviceTensor) visit(operand.view.slot);
  }

  void record_lifetimes() {
    std::vector<bool> is_used_later(trace_.slots.size());
    for (auto call = trace_.calls.rbegin(); call != trace_.calls.rend(); ++call) {
      auto note = [&](size_t slot) {
        if (!is_used_later[slot]) call->last_uses.push_back(slot);
        is_used_later[slot] = true;
      };
      for (const auto& operand : call->arguments) each_slot(operand, note);
      for (const auto& operand : call->results) each_slot(operand, note);
    }
    for (size_t slot = 0; slot < trace_.slots.size(); ++slot) {
      trace_.slots[slot].is_output = !trace_.slots[slot].external && storage_in(slot);
    }
  }

  Trace trace_;
  bool is_in_backward_ = false;
};

}  // namespace replay
