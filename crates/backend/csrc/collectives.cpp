// libtorch's c10d behind a C interface, for `src/collectives/{c10d,reducer}.rs`.

// Elsewhere every call is refused.
#ifdef __linux__
#define USE_DISTRIBUTED
#define USE_C10D_GLOO
#include "collectives/reducer.h"
#define GUARDED(...) guarded([&] { __VA_ARGS__; })
#else
namespace gradkiln {
struct Store;
class Group;
class Reducer;
}  // namespace gradkiln
#define GUARDED(...) "several processes need a libtorch with Gloo, on Linux"
#endif

#include "boundary.h"

using gradkiln::Group;
using gradkiln::Reducer;
using gradkiln::Store;

extern "C" {

const char* gradkiln_store_open(const char* address, uint16_t port, bool is_server, int listener,
                                const char* prefix, int64_t timeout_ms, Store** out) noexcept {
  return GUARDED({
    auto store =
        Store::open(address, port, is_server, listener, gradkiln::Milliseconds(timeout_ms));
    *out = new Store(store.with_prefix(prefix));
  });
}

const char* gradkiln_store_with_prefix(Store* store, const char* prefix, Store** out) noexcept {
  return GUARDED(*out = new Store(store->with_prefix(prefix)));
}

const char* gradkiln_store_close(Store* store) noexcept { return GUARDED(delete store); }

const char* gradkiln_store_increment(Store* store, const char* key, int64_t* count) noexcept {
  return GUARDED(*count = store->keys->add(key, 1));
}

const char* gradkiln_store_set(Store* store, const char* key, const char* value) noexcept {
  return GUARDED(store->keys->set(key, std::string(value)));
}

// Sets `key`, unless it has a value.
const char* gradkiln_store_set_if_absent(Store* store, const char* key,
                                         const char* value) noexcept {
  return GUARDED(store->keys->compareSet(key, std::string(), std::string(value)));
}

// `*value` is null for a key that is not set, and otherwise lasts until this thread's next call.
const char* gradkiln_store_get(Store* store, const char* key, const char** value) noexcept {
  return GUARDED({
    thread_local std::string text;
    *value = store->keys->check({key}) ? (text = store->keys->get_to_str(key)).c_str() : nullptr;
  });
}

const char* gradkiln_group_open(Store* store, int rank, int size, const char* endpoint,
                                bool is_interface, int64_t timeout_ms, Group** out) noexcept {
  return GUARDED({
    gradkiln::Milliseconds timeout(timeout_ms);
    *out = new Group(*store, rank, size, endpoint, is_interface, timeout);
  });
}

const char* gradkiln_group_close(Group* group) noexcept { return GUARDED(delete group); }

// The next three take CPU tensors, and return when they are done.

const char* gradkiln_group_all_reduce(Group* group, const at::Tensor* tensor) noexcept {
  return GUARDED(group->wait(group->start_all_reduce(*tensor)));
}

const char* gradkiln_group_broadcast(Group* group, const at::Tensor* tensor) noexcept {
  return GUARDED({
    std::vector<at::Tensor> list{*tensor};
    group->wait(group->backend(at::kCPU).broadcast(list));
  });
}

// `all` has a row for each rank.
const char* gradkiln_group_all_gather(Group* group, const at::Tensor* own,
                                      const at::Tensor* all) noexcept {
  return GUARDED({
    std::vector<at::Tensor> inputs{*own};
    std::vector<std::vector<at::Tensor>> outputs{all->unbind()};
    group->wait(group->backend(at::kCPU).allgather(outputs, inputs));
  });
}

const char* gradkiln_reducer_open(Group* group, Tensors parameters, size_t parameter_count,
                                  Tensors buffers, size_t buffer_count, Reducer** out) noexcept {
  return GUARDED({
    *out = new Reducer(*group, list_of(parameters, parameter_count),
                       list_of(buffers, buffer_count));
  });
}

const char* gradkiln_reducer_close(Reducer* reducer) noexcept { return GUARDED(delete reducer); }

const char* gradkiln_reducer_begin(Reducer* reducer, double examples, double expected) noexcept {
  return GUARDED(reducer->begin(examples, expected));
}

const char* gradkiln_reducer_set_hooks(Reducer* reducer, bool enabled) noexcept {
  return GUARDED(reducer->set_hooks(enabled));
}

const char* gradkiln_reducer_finish(Reducer* reducer, uint8_t* flags) noexcept {
  return GUARDED(*flags = reducer->finish(*flags));
}

}  // extern "C"
