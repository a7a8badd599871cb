// `peak THREADS` prints the f32 operations per second of a loop of nothing but multiply-adds.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

// Enough independent sums to fill every pipe, and few enough to stay in registers.
#if defined(__AVX512F__)
constexpr int kLanes = 16, kSums = 24;
#elif defined(__AVX__)
constexpr int kLanes = 8, kSums = 12;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kSums = 24;
#else
constexpr int kLanes = 4, kSums = 12;
#endif
constexpr long kRepeats = 50'000'000;

using Vector = float __attribute__((vector_size(4 * kLanes)));

static void multiply_add() {
  volatile float unknown = 0.5f;
  const Vector half = Vector{} + unknown;
  Vector sums[kSums];
  for (auto& sum : sums) sum = Vector{} + unknown;
  for (long repeat = 0; repeat < kRepeats; ++repeat) {
#pragma GCC unroll 24
    for (auto& sum : sums) sum = sum * half + half;
  }
  Vector total{};
  for (const auto& sum : sums) total += sum;
  for (int lane = 0; lane < kLanes; ++lane) unknown = total[lane];
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  std::vector<std::thread> threads(std::atoi(arguments[1]));
  const auto start = std::chrono::steady_clock::now();
  for (auto& thread : threads) thread = std::thread(multiply_add);
  for (auto& thread : threads) thread.join();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%g\n", 2.0 * kLanes * kSums * kRepeats * threads.size() / time.count());
}
