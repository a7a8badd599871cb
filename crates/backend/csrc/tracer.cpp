// Reports each operation that this thread calls: as it was called to `src/intercept.rs`, and only
// its start and end to `src/profile.rs`.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include "boundary.h"
#include "tracer.h"

namespace {

// These follow the types of the same names in `src/intercept.rs`.
enum class Tag : int { Absent, Bool, Int, Float, Text, Tensor, List };

struct Item {
  const char* name;
  Tag tag;
  bool is_written;
  // A list's items follow it, and this is their number.
  int64_t integer = 0;
  double number = 0;
  const void* pointer = nullptr;
  const void* storage = nullptr;
};

struct Listener {
  void* context;
  // Returns whether to report the operations that this one calls.
  bool (*start)(void*, const char* name, bool is_composite, const Item*, size_t);
  void (*end)(void*, const Item*, size_t);
};

thread_local const Listener* listener = nullptr;

void describe(const c10::IValue& value, Item item, std::vector<Item>& items) {
  if (value.isBool()) {
    item.tag = Tag::Bool, item.integer = value.toBool();
  } else if (value.isInt()) {
    item.tag = Tag::Int, item.integer = value.toInt();
  } else if (value.isDouble()) {
    item.tag = Tag::Float, item.number = value.toDouble();
  } else if (value.isString()) {
    item.tag = Tag::Text, item.pointer = value.toStringRef().c_str();
  } else if (value.isTensor() && value.toTensor().defined()) {
    const auto& tensor = value.toTensor();
    item.tag = Tag::Tensor, item.pointer = new at::Tensor(tensor);
    item.storage = tensor.has_storage() ? tensor.storage().unsafeGetStorageImpl() : nullptr;
  } else if (value.isList()) {
    item.tag = Tag::List, item.integer = value.toListRef().size();
  }
  items.push_back(item);
  if (!value.isList()) return;
  for (const auto& member : value.toListRef()) {
    describe(member, {item.name, Tag::Absent, item.is_written}, items);
  }
}

std::vector<Item> describe(const std::vector<c10::Argument>& schema, const c10::Stack& stack) {
  std::vector<Item> items;
  auto values = torch::jit::last(stack, schema.size());
  for (size_t i = 0; i < schema.size(); ++i) {
    bool is_written = schema[i].alias_info() && schema[i].alias_info()->isWrite();
    describe(values[i], {schema[i].name().c_str(), Tag::Absent, is_written}, items);
  }
  return items;
}

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  const auto& schema = op.schema();
  std::optional<c10::impl::ExcludeDispatchKeyGuard> unseen(std::in_place, kTracerKey);
  auto items = describe(schema.arguments(), *stack);
  bool is_composite = op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
  if (listener->start(listener->context, schema.name().c_str(), is_composite, items.data(),
                      items.size())) {
    unseen.reset();
  }
  items.clear();
  auto end = c10::make_scope_exit([&] {
    c10::impl::ExcludeDispatchKeyGuard unseen(kTracerKey);
    listener->end(listener->context, items.data(), items.size());
  });
  op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kTracerKey), stack);
  items = describe(schema.returns(), *stack);
}

}  // namespace

// Starts reporting to `next`, or with null stops. It is an error to start twice.
extern "C" const char* gradkiln_listen(const Listener* next) noexcept {
  return guarded([&] {
    static const torch::Library registration = [] {
      torch::Library library(torch::Library::IMPL, "_", kTracerKey, __FILE__, __LINE__);
      library.fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
      return library;
    }();
    if (listener && next) throw std::logic_error("this thread is already being traced");
    listener = next;
    c10::impl::tls_set_dispatch_key_included(kTracerKey, next != nullptr);
  });
}

extern "C" const char* gradkiln_time_operations(void (*start)(const char* name), void (*end)(),
                                                uint64_t* handle) noexcept {
  return guarded([&] {
    static const auto on_start = start;
    static const auto on_end = end;
    *handle = at::addThreadLocalCallback(at::RecordFunctionCallback(
        [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
          on_start(call.name());
          return nullptr;
        },
        [](const at::RecordFunction&, at::ObserverContext*) { on_end(); }));
  });
}

extern "C" void gradkiln_stop_timing(uint64_t handle) noexcept { at::removeCallback(handle); }
