// guest SCENARIO: programs of many shapes for the recorder to live in. Lines that a test expects to be
// named end in a comment that says so.
#include <sys/wait.h>

#undef NDEBUG
#include <cassert>
#include <map>
#include <string>
#include <thread>

#include "../../cases/support.cuh"

namespace {

constexpr long kFar = 1L << 36;
constexpr int kThreads = 64;

__global__ void read_at(float* values, long index) { values[threadIdx.x] += values[index + kThreads]; }

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

// Named as NCCL's kernels are, for a job on one GPU, which NCCL itself refuses.
extern "C" __global__ void ncclDevKernel_Stand_in(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void smooth(const float* in, float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = (in[i] + in[i + 1]) / 2;  // overruns
}

__global__ void print_index() { printf("%d\n", blockIdx.x * blockDim.x + threadIdx.x); }

// It keeps more values alive than a block of 1,024 threads has registers for.
__global__ void __maxnreg__(128) hungry(double* values) {
  double kept[48];
  for (int i = 0; i < 48; ++i) kept[i] = values[i * threadIdx.x];
  __syncthreads();
  for (int i = 0; i < 48; ++i) values[i + threadIdx.x] = kept[i] * kept[47 - i];
}

struct Pair {
  float* values;
  long index;
};

template <typename T>
__global__ void read_pair(Pair pair, T scale) {
  pair.values[threadIdx.x] += scale * pair.values[pair.index + kThreads];
}

float* buffer() { return to_device(std::vector<float>(2 * kThreads)); }

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void harmless(float* values, int count, cudaStream_t stream = nullptr) {
  for (int i = 0; i < count; ++i) read_at<<<1, kThreads, 0, stream>>>(values, 0);
}

void fault(float* values, cudaStream_t stream = nullptr) {
  read_at<<<1, kThreads, 0, stream>>>(values, kFar);  // guilty
}

void among_its_like(int before, cudaStream_t stream = nullptr) {
  float* values = buffer();
  harmless(values, before, stream);
  fault(values, stream);
  harmless(values, 4, stream);
}

void two_streams() {
  float* values = buffer();
  harmless(values, 1);
  spin<<<1, 1>>>(1);
  CHECK(cudaDeviceSynchronize());
  spin<<<1, 1, 0, new_stream()>>>(1'000'000'000);
  fault(values, new_stream());
}

void many_streams() {
  float* values = buffer();
  for (int i = 0; i < 300; ++i) {
    const cudaStream_t stream = new_stream();
    harmless(values, 1, stream);
    CHECK(cudaStreamSynchronize(stream));
  }
  fault(values, new_stream());
}

void graph() {
  float* values = buffer();
  const cudaStream_t stream = new_stream();
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  harmless(values, 1, new_stream());  // The recorder's first launch, which must not spoil the capture.
  harmless(values, 1, stream);
  fault(values, stream);
  CHECK(cudaStreamEndCapture(stream, &captured));
  std::size_t nodes = 0;
  CHECK(cudaGraphGetNodes(captured, nullptr, &nodes));
  std::printf("%zu nodes\n", nodes);
  CHECK(cudaGraphInstantiate(&executable, captured));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaGraphLaunch(executable, stream));
}

void threads() {
  float* values = buffer();
  std::vector<std::thread> workers;
  for (int i = 0; i < 8; ++i) {
    workers.emplace_back([=] {
      harmless(values, 500);
      if (i == 5) fault(values);
      harmless(values, 500);
    });
  }
  for (std::thread& worker : workers) worker.join();
}

void after_fork() {
  harmless(buffer(), 2);
  const pid_t child = fork();
  if (child == 0) _exit(cudaDeviceSynchronize() == cudaSuccess ? 9 : 0);  // CUDA refuses a forked child.
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("child status %d\n", status);
  among_its_like(1);
}

void after_reset() {
  for (int i = 0; i < 2; ++i) {
    harmless(buffer(), 1);
    CHECK(cudaDeviceReset());
  }
  among_its_like(1);
}

void after_refusal() {
  float* values = buffer();
  harmless(values, 1);
  read_at<<<1, 4096>>>(values, 0);
  static_cast<void>(cudaGetLastError());
  read_pair<<<1, kThreads>>>(Pair{values, kFar}, 1.5F);  // guilty
}

// All of these take grid ids, or none, without being launches.
void after_other_work() {
  float* values = buffer();
  float* other = buffer();
  const cudaStream_t stream = new_stream();
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  harmless(values, 3, stream);
  CHECK(cudaStreamEndCapture(stream, &captured));
  CHECK(cudaGraphInstantiate(&executable, captured));
  for (int i = 0; i < 2000; ++i) {
    CHECK(cudaMemsetAsync(values + 1, 0, 12, stream));
    CHECK(cudaMemcpyAsync(other, values, 256, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    harmless(values, 1, stream);
  }
  fault(values, stream);
  harmless(values, 4, stream);
}

void one_too_many(int count) {
  float* in = nullptr;
  CHECK(cudaMalloc(&in, count * sizeof(float)));  // allocates
  float* out = to_device(std::vector<float>(count));
  smooth<<<(count + 255) / 256, 256>>>(in, out, count);  // guilty
}

void after_ordered_free() {
  float* values = nullptr;
  CHECK(cudaMallocAsync(&values, 256 << 20, nullptr));
  CHECK(cudaFreeAsync(values, nullptr));  // frees
  CHECK(cudaDeviceSynchronize());
  read_at<<<1, kThreads>>>(values, 0);  // guilty
}

void with_a_host_pointer() {
  std::vector<float> values(2 * kThreads);
  read_at<<<1, kThreads>>>(values.data(), 0);  // guilty
  CHECK(cudaDeviceSynchronize());
}

void out_of_memory() {
  float* values = nullptr;
  CHECK(cudaMalloc(&values, std::size_t{1} << 42U));  // guilty
}

// Rank 2 does `odd`, and the others `usual`.
void as_a_rank(void (*odd)(), void (*usual)()) {
  const char* rank =
      std::getenv("RANK") != nullptr ? std::getenv("RANK") : std::getenv("OMPI_COMM_WORLD_RANK");
  harmless(buffer(), 3);
  CHECK(cudaDeviceSynchronize());
  (rank != nullptr && std::string(rank) == "2" ? odd : usual)();
}

}  // namespace

namespace {

__global__ void write_at(float* values, long index) { values[index] = 1; }
__global__ void insist(long index) { assert(index == 0); }
__global__ void give_up() { __trap(); }
__global__ void read_askew(char* bytes) {
  *reinterpret_cast<int*>(bytes) = *reinterpret_cast<int*>(bytes + 9) + 1;
}

__global__ void read_askew_again(char* bytes) {
  for (int i = 0; i < 100'000; ++i)
    *reinterpret_cast<volatile int*>(bytes) += *reinterpret_cast<volatile int*>(bytes + 9);
}

// Faults in the way that `kind` names, with `queued` launches behind, and prints the error of each thread's
// wait and copy.
int survive(const std::string& kind, int queued, int thread_count) {
  float* values = buffer();
  cudaStream_t stream = new_stream();
  spin<<<1, 1, 0, stream>>>(1);  // Loading a kernel later would wait for the GPU.
  CHECK(cudaDeviceSynchronize());
  if (kind == "load") read_at<<<1, kThreads, 0, stream>>>(values, kFar);
  if (kind == "store") write_at<<<1, 1, 0, stream>>>(values, kFar);
  if (kind == "assert") insist<<<1, 1, 0, stream>>>(1);
  if (kind == "trap") give_up<<<1, 1, 0, stream>>>();
  if (kind == "misaligned") read_askew<<<1, 1, 0, stream>>>(reinterpret_cast<char*>(values));
  if (kind == "misaligned-again") read_askew_again<<<1, 1, 0, stream>>>(reinterpret_cast<char*>(values));
  for (int i = 0; kind == "assert-again" && i < 3; ++i) insist<<<1, 1, 0, stream>>>(1);
  for (int i = 0; i < queued; ++i) spin<<<1, 1, 0, stream>>>(20'000);
  const auto wait = [&](int number) {
    float value = 0;
    const cudaError_t waited = number % 2 == 0 ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize();
    std::printf("%d %d\n", waited, cudaMemcpy(&value, values, sizeof value, cudaMemcpyDeviceToHost));
  };
  std::vector<std::thread> others;
  for (int i = 1; i < thread_count; ++i) others.emplace_back(wait, i);
  wait(0);
  for (std::thread& other : others) other.join();
  return 75;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 5 && std::string(argv[1]) == "survive")
    return survive(argv[2], std::atoi(argv[3]), std::atoi(argv[4]));
  const std::map<std::string, void (*)()> scenarios = {
      {"healthy", [] { harmless(buffer(), 100); }},
      {"same-kernel", [] { among_its_like(7); }},
      {"wrapped", [] { among_its_like(20000); }},
      {"per-thread", [] { among_its_like(2, cudaStreamPerThread); }},
      {"two-streams", two_streams},
      {"many-streams", many_streams},
      {"graph", graph},
      {"threads", threads},
      {"fork", after_fork},
      {"reset", after_reset},
      {"refused", after_refusal},
      {"slow", [] { spin<<<1, 1>>>(8'000'000'000); }},
      {"other-work", after_other_work},
      {"overrun", [] { one_too_many(40000); }},
      {"odd-overrun", [] { one_too_many(1001); }},
      {"ordered-free", after_ordered_free},
      {"host-pointer", with_a_host_pointer},
      {"out-of-memory", out_of_memory},
      {"bad-shape", [] { read_at<<<1, 4096>>>(buffer(), 0); }},
      {"long-copy",
       [] {
         cudaMemcpy(buffer(), std::vector<char>(1 << 24).data(), 1 << 24, cudaMemcpyHostToDevice);
       }},  // guilty
      {"registers", [] { hungry<<<1, 1024>>>(nullptr); }},
      {"prints", [] { print_index<<<400, 256>>>(); }},
      {"rank-faults",
       [] {
         as_a_rank(
             [] {
               sleep(2);
               fault(buffer());
             },
             [] { sleep(30); });
       }},
      {"rank-absent",
       [] { as_a_rank([] { sleep(30); }, [] { ncclDevKernel_Stand_in<<<1, 1>>>(8'000'000'000); }); }},
  };
  if (argc != 2 || scenarios.count(argv[1]) == 0) return 2;
  scenarios.at(argv[1])();
  CHECK(cudaDeviceSynchronize());
}
