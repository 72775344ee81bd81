// Every block does the same sums, whose answers the host works out too, and notes which SM it ran on.
#include <mma.h>

#include <chrono>
#include <cmath>
#include <cstring>
#include <set>
#include <vector>

#include "contract/reading_names.h"
#include "load/load.cuh"

namespace gpudiag::load {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerSm = 16;
constexpr int kChains = 4;  // Independent, to keep the units full.
constexpr int kTile = 16;
constexpr int kWarp = 32;

__host__ __device__ Word fold(Word sum, Word value) { return (sum ^ value) * 0x9e3779b97f4a7c15ULL + 1; }

template <typename Real>
__host__ __device__ Word bits_of(Real value) {
  Word bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

struct Integers {
  __host__ __device__ static Word result(int thread, int rounds) {
    Word x[kChains];
    for (int chain = 0; chain < kChains; ++chain) x[chain] = thread * kChains + chain;
    for (int round = 0; round < rounds; ++round) {
      for (Word& value : x) value = fold(value >> 29U, value);
    }
    return fold(fold(x[0], x[1]), fold(x[2], x[3]));
  }
};

// The logistic map is chaotic, so an error in the last bit grows instead of being rounded away. Each step is
// one fused operation or one product, which IEEE 754 fixes to the bit.
template <typename Real>
struct Reals {
  __host__ __device__ static Word result(int thread, int rounds) {
    Real x[kChains];
    for (int chain = 0; chain < kChains; ++chain) x[chain] = Real(thread * kChains + chain + 1) / 2048;
    for (int round = 0; round < rounds; ++round) {
      for (Real& value : x) value = Real(3.9) * std::fma(-value, value, value);
    }
    return fold(fold(bits_of(x[0]), bits_of(x[1])), fold(bits_of(x[2]), bits_of(x[3])));
  }
};

// Small whole numbers, so that every sum is exact in any order.
__host__ __device__ int tile_entry(int matrix, int index) {
  return static_cast<int>(fold(matrix + 7, index) >> 40U) % 5 - 2;
}

Word tensor_result(int thread, int rounds) {
  Word sum = 0;
  for (int index = thread % kWarp; index < kTile * kTile; index += kWarp) {
    int dot = 0;
    for (int k = 0; k < kTile; ++k)
      dot += tile_entry(0, index / kTile * kTile + k) * tile_entry(1, k * kTile + index % kTile);
    sum = fold(sum, static_cast<Word>(dot * rounds * kChains + 6));
  }
  return sum;
}

__device__ void store(Word result, Word* results, unsigned* sms) {
  results[blockIdx.x * kThreads + threadIdx.x] = result;
  unsigned sm = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  if (threadIdx.x == 0) sms[blockIdx.x] = sm;
}

template <typename Sums>
__global__ void scalar_sums(int rounds, Word* results, unsigned* sms) {
  store(Sums::result(threadIdx.x, rounds), results, sms);
}

__global__ void tensor_sums(int rounds, Word* results, unsigned* sms) {
#if __CUDA_ARCH__ >= 700
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half tiles[2][kTile * kTile];
  __shared__ __align__(32) float products[kThreads / kWarp][kTile * kTile];
  for (int matrix = 0; matrix < 2; ++matrix)
    tiles[matrix][threadIdx.x] = __int2half_rn(tile_entry(matrix, threadIdx.x));
  __syncthreads();
  fragment<matrix_a, kTile, kTile, kTile, half, row_major> a;
  fragment<matrix_b, kTile, kTile, kTile, half, row_major> b;
  fragment<accumulator, kTile, kTile, kTile, float> sums[kChains];
  load_matrix_sync(a, tiles[0], kTile);
  load_matrix_sync(b, tiles[1], kTile);
  for (int chain = 0; chain < kChains; ++chain) fill_fragment(sums[chain], static_cast<float>(chain));
  for (int round = 0; round < rounds; ++round) {
    for (auto& sum : sums) mma_sync(sum, a, b, sum);
  }
  for (int i = 0; i < sums[0].num_elements; ++i) sums[0].x[i] += sums[1].x[i] + sums[2].x[i] + sums[3].x[i];
  float* product = products[threadIdx.x / kWarp];
  store_matrix_sync(product, sums[0], kTile, mem_row_major);
  __syncwarp();
  Word sum = 0;
  for (int index = threadIdx.x % kWarp; index < kTile * kTile; index += kWarp)
    sum = fold(sum, static_cast<Word>(static_cast<int>(product[index])));
  store(sum, results, sms);
#endif
}

struct Kind {
  const char* name;
  void (*kernel)(int, Word*, unsigned*);
  Word (*answer)(int, int);
  int rounds;
  std::vector<Word> answers{};
  std::set<unsigned> sms{};  // That have run it.
};

class Sums {
 public:
  Sums(const Task& task, int scale) : task_(task) {
    kinds_ = {{"integer", scalar_sums<Integers>, Integers::result, 512 * scale},
              {"FP32", scalar_sums<Reals<float>>, Reals<float>::result, 512 * scale},
              {"FP64", scalar_sums<Reals<double>>, Reals<double>::result, 256 * scale}};
    if (attribute(cudaDevAttrComputeCapabilityMajor) >= 7)
      kinds_.push_back({"tensor-core", tensor_sums, tensor_result, 512 * scale});
    for (Kind& kind : kinds_) {
      for (int thread = 0; thread < kThreads; ++thread)
        kind.answers.push_back(kind.answer(thread, kind.rounds));
    }
  }

  // Returns the GPU's time.
  double run_each() {
    double seconds = 0;
    for (Kind& kind : kinds_) {
      must(cudaMemsetAsync(results_.data(), 0, results_.bytes()));
      seconds +=
          seconds_for([&] { kind.kernel<<<blocks_, kThreads>>>(kind.rounds, results_.data(), sms_.data()); });
      task_.before_verify(task_.name, results_.data(), results_.count());
      verify(kind);
    }
    return seconds;
  }

  std::size_t sms_covered() const {
    std::size_t least = sm_count_;
    for (const Kind& kind : kinds_) least = std::min(least, kind.sms.size());
    return least;
  }

  bool covers_all() const { return sms_covered() == static_cast<std::size_t>(sm_count_); }
  bool is_right() const { return wrong_ == 0; }

  void report() const {
    task_.report(reading::kSms, sm_count_);
    task_.report(reading::kSmsCovered, sms_covered());
    task_.report(reading::kKinds, kinds_.size());
    task_.report(reading::kWrong, wrong_);
    std::string places;
    for (const unsigned sm : wrong_sms_) places += (places.empty() ? "" : ",") + std::to_string(sm);
    if (wrong_ != 0) task_.report(reading::kWrongSms, places);
  }

 private:
  void verify(Kind& kind) {
    must(cudaMemcpy(seen_.data(), results_.data(), results_.bytes(), cudaMemcpyDeviceToHost));
    must(cudaMemcpy(places_.data(), sms_.data(), sms_.bytes(), cudaMemcpyDeviceToHost));
    for (int block = 0; block < blocks_; ++block) {
      kind.sms.insert(places_[block]);
      for (int thread = 0; thread < kThreads; ++thread) {
        if (seen_[block * kThreads + thread] == kind.answers[thread]) continue;
        if (wrong_++ == 0) task_.report(reading::kWrongKind, kind.name);
        wrong_sms_.insert(places_[block]);
      }
    }
  }

  const Task& task_;
  std::vector<Kind> kinds_;
  int sm_count_ = attribute(cudaDevAttrMultiProcessorCount);
  int blocks_ = sm_count_ * kBlocksPerSm;
  DeviceArray<Word> results_{static_cast<std::size_t>(blocks_) * kThreads};
  DeviceArray<unsigned> sms_{static_cast<std::size_t>(blocks_)};
  std::vector<Word> seen_ = std::vector<Word>(results_.count());
  std::vector<unsigned> places_ = std::vector<unsigned>(blocks_);
  std::size_t wrong_ = 0;
  std::set<unsigned> wrong_sms_;
};

}  // namespace

void compute(const Task& task) {
  constexpr int kMostTries = 8;
  Sums sums(task, 4);
  for (int tries = 0; tries < kMostTries && !sums.covers_all(); ++tries) sums.run_each();
  sums.report();
}

void stress(const Task& task) {
  using Clock = std::chrono::steady_clock;
  Sums sums(task, 64);
  const auto end = Clock::now() + std::chrono::duration<double>(task.seconds);
  double busy = 0;
  int turns = 0;
  for (; sums.is_right() && (turns == 0 || Clock::now() < end); ++turns) busy += sums.run_each();
  sums.report();
  task.report(reading::kBusySeconds, busy);
  task.report(reading::kTurns, turns);
}

}  // namespace gpudiag::load
