// guest SCENARIO: programs of many shapes for the recorder to live in. Lines that a test expects to be
// named end in a comment that says so.
#include <sys/wait.h>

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

}  // namespace

int main(int argc, char** argv) {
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
  };
  if (argc != 2 || scenarios.count(argv[1]) == 0) return 2;
  scenarios.at(argv[1])();
  CHECK(cudaDeviceSynchronize());
}
