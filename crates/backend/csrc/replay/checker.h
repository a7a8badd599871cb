// Runs a step against a graph, which does the step's work if that is just the work of its trace.
//
// An operation that matches the trace is not started, and returns placeholders. At the first that
// does not, those before it are done after all, and the step goes on eagerly.
#pragma once

#include "graph.h"

namespace replay {

class Checker final : Interceptor {
 public:
  // Has the effect of `step`, and returns whether that came from a replay.
  static bool run(Graph& graph, const std::function<void()>& step) {
    graph.reclaim_outputs();
    Checker checker(graph);
    checker.run_intercepted(step);
    return !checker.has_fallen_back_ && checker.finish();
  }

 private:
  static constexpr Unsupported kMismatch{"the step differs from the graph"};

  explicit Checker(Graph& graph)
      : Interceptor(*graph.trace.platform, graph.trace.device),
        graph_(graph),
        trace_(graph.trace),
        random_state_(generator_.get_state()) {}

  void on_external(const c10::Storage& storage) override {
    auto slot = storages_.size();
    if (slot >= trace_.slots.size() || !trace_.slots[slot].external) throw kMismatch;
    if (!trace_.slots[slot].is_at(storage)) throw kMismatch;
  }

  void on_call(const c10::OperatorHandle& op, Arguments arguments, Stack& stack, Run) override {
    if (calls_ == trace_.calls.size() || is_backward_due()) throw kMismatch;
    const auto& call = trace_.calls[calls_];
    if (call.op != op || call.nodes != nodes_so_far()) throw kMismatch;
    if (call.arguments != arguments) throw kMismatch;
    ++calls_;

    auto values = torch::jit::pop(stack, arguments.size());
    for (const auto& result : call.results) {
      stack.push_back(result.build([&](const Operand& operand) {
        auto storage = storage_for(operand);
        if (storage.nbytes() != operand.bytes) storage.set_nbytes(operand.bytes);
        if (!operand.argument) return operand.view.on(std::move(storage));
        auto tensor = values[*operand.argument].toTensor();
        const auto& view = operand.view;
        if (!(view == arguments[*operand.argument].view)) {
          auto* in_place = tensor.unsafeGetTensorImpl();
          in_place->set_sizes_and_strides(view.sizes, view.strides, view.offset);
        }
        return tensor;
      }));
    }
  }

  // Equal calls and an equal autograd graph make an equal backward pass, so it need not be run.
  void on_backward(const at::Tensor& loss) override {
    if (!is_backward_due()) throw kMismatch;
    const auto& backward = trace_.backwards[backwards_];
    auto graph = describe_backward(loss);
    if (!(graph.start == backward.start)) throw kMismatch;
    ++backwards_;
    calls_ = backward.end_call;
    storages_.resize(backward.slots);

    auto tensor_of = [&](const Operand& grad) { return grad.view.on(storage_for(grad)); };
    for (size_t i = 0; i < graph.leaves.size(); ++i) {
      graph.leaves[i].mutable_grad() = backward.grads[i].build(tensor_of).toTensor();
    }
    for (const auto& node : graph.nodes) node->release_variables();
  }

  void on_fall_back(const char*) override {
    auto placeholders = live_placeholders();
    std::vector<bool> is_live(placeholders.begin(), placeholders.end());
    with_first_seed([&] {
      Interpreter done(trace_, calls_, is_live,
                       [](const auto& op, Stack& stack) { op.callBoxed(stack); });
      for (size_t slot = 0; slot < placeholders.size(); ++slot) {
        if (placeholders[slot]) point_at(placeholders[slot], done.storages[slot]);
      }
    });
  }

  bool finish() {
    auto placeholders = live_placeholders();
    bool matches = calls_ == trace_.calls.size();
    for (size_t slot = 0; slot < placeholders.size(); ++slot) {
      matches &= !placeholders[slot] || graph_.has_output(slot);
    }
    if (matches) {
      with_first_seed([&] { graph_.replay(placeholders); });
    } else {
      fall_back(kMismatch.reason);
    }
    return matches;
  }

  bool is_backward_due() const {
    const auto& all = trace_.backwards;
    return backwards_ < all.size() && all[backwards_].first_call == calls_;
  }

  c10::Storage storage_for(const Operand& operand) {
    auto slot = operand.view.slot;
    if (auto known = storage_in(slot)) return known;
    auto storage = graph_.placeholder(slot, operand.bytes);
    give_slot(storage, slot);
    return storage;
  }

  std::vector<c10::Storage> live_placeholders() const {
    std::vector<c10::Storage> placeholders(trace_.slots.size());
    for (size_t slot = 0; slot < placeholders.size(); ++slot) {
      if (!trace_.slots[slot].external) placeholders[slot] = storage_in(slot);
    }
    return placeholders;
  }

  // The work that was deferred draws the numbers that it would have drawn in its turn.
  void with_first_seed(Run work) {
    if (!is_reseeded()) return work();
    auto restore = c10::make_scope_exit(
        [this, later = generator_.get_state()] { generator_.set_state(later); });
    generator_.set_state(random_state_);
    work();
  }

  Graph& graph_;
  const Trace& trace_;
  at::Tensor random_state_;
  // How many of the trace's have been matched.
  size_t calls_ = 0, backwards_ = 0;
};

}  // namespace replay
