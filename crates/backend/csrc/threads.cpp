// Runs Rust code on libtorch's threads, for `parallel_for` in `src/shim.rs`.
//
// `at::parallel_for` would be expanded in this file, and be serial unless the compiler had libtorch's
// own OpenMP, as those of macOS and Windows do not. The loop of a `TensorIterator` is compiled into
// libtorch, so it is shared among the same threads on every system.

#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/ops/from_blob.h>

#include <map>

#include "boundary.h"

namespace {

// Iterates over one byte for each part of some work. A byte's address tells which part it is.
class Parts {
 public:
  explicit Parts(int64_t count)
      : bytes_(count),
        iterator_(at::TensorIteratorConfig()
                      .add_owned_const_input(at::from_blob(bytes_.data(), {count}, at::kByte))
                      .build()) {}

  void for_each(c10::function_ref<void(int64_t)> body) {
    auto loop = [&](char** data, const int64_t*, int64_t count, int64_t) {
      for (int64_t part = 0; part < count; ++part) body(data[0] - bytes_.data() + part);
    };
    iterator_.for_each(loop, /*grain_size=*/1);
  }

 private:
  std::vector<char> bytes_;
  at::TensorIterator iterator_;
};

}  // namespace

extern "C" const char* gradkiln_parallel_for(int64_t length, int64_t grain,
                                             void (*body)(const void*, int64_t, int64_t),
                                             const void* context) noexcept {
  return guarded([&] {
    if (length == 0) return;
    auto grains = at::divup(length, std::max<int64_t>(grain, 1));
    auto count = std::min<int64_t>(at::get_num_threads(), grains);
    if (count == 1 || at::in_parallel_region()) return body(context, 0, length);

    thread_local std::map<int64_t, Parts> known;
    auto size = at::divup(length, count);
    known.try_emplace(count, count).first->second.for_each([&](int64_t part) {
      if (part * size < length) body(context, part * size, std::min(length, (part + 1) * size));
    });
  });
}
