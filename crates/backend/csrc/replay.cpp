// Steps that are replayed as a graph, for `src/gpu/graph.rs`.
//
// A CUDA graph holds addresses and numbers, and cannot tell when they are no longer the task's. So
// the step runs every time, and a `Checker` compares it with what a `Recorder` saw.

#include "backward.h"
#include "boundary.h"
#include "replay/checker.h"
#include "replay/recorder.h"

using namespace replay;

namespace {

void stop_tracing(const char* reason) {
  if (auto* interceptor = Interceptor::active()) interceptor->fall_back(reason);
}

constexpr auto kNested = "`step` runs a fit of its own";

}  // namespace

extern "C" {

const char* gradkiln_trace_record(const Platform* platform, int gpu, void (*body)(void*),
                                  void* context, Trace** out) noexcept {
  return guarded([&] {
    stop_tracing(kNested);
    *out = new Trace(Recorder::record(*platform, platform->device(gpu), [&] { body(context); }));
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
    stop_tracing(kNested);
    *is_replayed = Checker::run(*graph, [&] { body(context); });
  });
}

void gradkiln_graph_free(Graph* graph) noexcept { delete graph; }

const char* gradkiln_backward(const at::Tensor* loss) noexcept {
  return guarded([&] {
    auto* interceptor = Interceptor::active();
    interceptor ? interceptor->backward(*loss) : backward(*loss);
  });
}

const char* gradkiln_stop_tracing(const char* reason) noexcept {
  return guarded([&] { stop_tracing(reason); });
}

}  // extern "C"
