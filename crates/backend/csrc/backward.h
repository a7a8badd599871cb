// A backward pass that leaves out libtorch's engine where it has nothing to schedule.
//
// The engine takes an eighth of a small network's step, mostly to carry thread-local settings from
// node to node. In a tree of kernels no gradients are summed, so any order gives the same bits.
#pragma once

#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>

#include "allocator.h"
#include "kernel_node.h"

namespace {

using torch::autograd::Node;

// Past this the engine's share is small, and the search for a shared node would grow.
constexpr size_t kMostNodes = 64;

// A hook or a user's own backward function may count on the engine.
bool runs_alone(Node& node) {
  bool is_kernel = typeid(node) == typeid(KernelNode) &&
                   !static_cast<KernelNode&>(node).callbacks.is_differentiable;
  return (is_kernel || typeid(node) == typeid(torch::autograd::AccumulateGrad)) &&
         node.pre_hooks().empty() && node.post_hooks().empty() &&
         node.tensor_pre_hooks().empty() && node.retains_grad_hooks().empty();
}

bool is_tree_of_kernels(Node* root) {
  c10::SmallVector<Node*, kMostNodes> nodes{root};
  for (size_t next = 0; next < nodes.size(); ++next) {
    if (nodes.size() > kMostNodes || !runs_alone(*nodes[next])) return false;
    for (const auto& edge : nodes[next]->next_edges()) {
      if (!edge.is_valid()) continue;
      if (std::find(nodes.begin(), nodes.end(), edge.function.get()) != nodes.end()) return false;
      nodes.push_back(edge.function.get());
    }
  }
  return true;
}

void walk(Node* root, at::Tensor grad) {
  at::NoGradGuard no_grad;
  c10::SmallVector<std::pair<Node*, at::Tensor>, 8> waiting;
  waiting.emplace_back(root, std::move(grad));
  while (!waiting.empty()) {
    // Moved all the way, so that a parameter can keep its gradient and need not copy it.
    variable_list inputs(1);
    Node* node = waiting.back().first;
    inputs[0] = std::move(waiting.back().second);
    waiting.pop_back();

    auto grads = (*node)(std::move(inputs));
    node->release_variables();
    if (grads.empty()) continue;
    torch::autograd::validate_outputs(node->next_edges(), grads, [&](const std::string& fault) {
      return "Function " + node->name() + " returned an " + fault;
    });
    for (size_t i = 0; i < grads.size(); ++i) {
      const auto& edge = node->next_edge(i);
      if (edge.is_valid()) waiting.emplace_back(edge.function.get(), std::move(grads[i]));
    }
  }
}

// As `loss.backward()`.
void backward(const at::Tensor& loss) {
  Node* root = loss.defined() && loss.numel() == 1 ? loss.grad_fn().get() : nullptr;
  if (!root || !is_tree_of_kernels(root)) return loss.backward();
  // A kernel's result is `float`, and on the CPU.
  at::Tensor one = empty_floats(loss.sizes(), at::MemoryFormat::Contiguous);
  *one.mutable_data_ptr<float>() = 1;
  walk(root, std::move(one));
}

}  // namespace
