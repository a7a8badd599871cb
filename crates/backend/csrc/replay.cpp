// Steps that are replayed as a graph, for `src/gpu/graph.rs`.
//
// A CUDA graph holds addresses and numbers, and cannot tell when they are no longer the task's. So
// the step runs every time, and a `Checker` compares it with what a `Recorder` saw. All of this is
// the same on a GPU and in a rehearsal, which differ only in their `Recording`.

#include "boundary.h"
#include "replay/checker.h"
#include "replay/recorder.h"

using namespace replay;

namespace {

void leave_trace(const char* reason) {
  if (auto* watcher = Watcher::active()) watcher->give_up(reason);
}

constexpr auto kNested = "`step` runs a fit of its own";

}  // namespace

extern "C" {

// A negative `gpu` asks for the CPU.
const char* gradkiln_trace_record(int gpu, void (*body)(void*), void* context,
                                  Trace** out) noexcept {
  return guarded([&] {
    leave_trace(kNested);
    auto device = gpu < 0 ? c10::Device(at::kCPU) : c10::Device(at::kCUDA, gpu);
    *out = new Trace(Recorder::record(device, [&] { body(context); }));
  });
}

const char* gradkiln_trace_obstacle(const Trace* trace) noexcept { return trace->obstacle.c_str(); }

const char* gradkiln_trace_equal(const Trace* a, const Trace* b, bool* is_equal) noexcept {
  return guarded([&] { *is_equal = *a == *b; });
}

void gradkiln_trace_free(Trace* trace) noexcept { delete trace; }

// It leaves `trace` empty.
const char* gradkiln_graph_capture(Trace* trace, Graph** out) noexcept {
  return guarded([&] { *out = new Graph(std::move(*trace)); });
}

const char* gradkiln_graph_run(Graph* graph, void (*body)(void*), void* context,
                               bool* is_replayed) noexcept {
  return guarded([&] {
    leave_trace(kNested);
    *is_replayed = Checker::run(*graph, [&] { body(context); });
  });
}

void gradkiln_graph_free(Graph* graph) noexcept { delete graph; }

const char* gradkiln_backward(const at::Tensor* loss) noexcept {
  return guarded([&] {
    auto* watcher = Watcher::active();
    watcher ? watcher->backward(*loss) : loss->backward();
  });
}

const char* gradkiln_leave_trace() noexcept {
  return guarded([] { leave_trace("`step` runs an optimizer"); });
}

}  // extern "C"
