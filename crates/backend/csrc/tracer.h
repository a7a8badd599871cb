#pragma once

#include <c10/core/DispatchKey.h>

// It lies above autograd, where `linear` is still one operation, and libtorch has no kernels for it.
constexpr auto kTracerKey = c10::DispatchKey::DeferredInit;
