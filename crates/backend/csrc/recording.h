// Work that is recorded once and then replayed on the same memory.
#pragma once

#include <functional>

struct Recording {
  virtual ~Recording() = default;
  // Records the work that `body` starts, and leaves it undone.
  virtual void capture(const std::function<void()>& body) = 0;
  virtual void replay() = 0;
};

// The CPU's stand-in for a CUDA graph, from `rehearsal.cpp`.
Recording* new_rehearsed_graph();
