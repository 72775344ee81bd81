// gpudiag exec -- hooks-benchmark: what the recorder costs on the host for a tensor and for a collective,
// beside `malloc` and `free`, and whether its memory grows. It makes the calls that PyTorch and NCCL would,
// so it runs with any driver, the tests' stand-in too.
#include <dlfcn.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdlib>
#include <iostream>

#include "nccl/interface.h"

namespace {

namespace nccl = gpudiag::nccl;
using Event = nccl::Event<std::uint64_t>;
using Plugin = nccl::Plugin<nccl::Begin5, Event>;
using ReportUsage = void(std::uintptr_t block, std::int64_t bytes, std::size_t live, std::size_t pool,
                         std::int16_t device);

constexpr long kFew = 1'000'000;
constexpr long kMany = 100'000'000;

double nanoseconds_each(long count, const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) work(i);
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(count);
}

long peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// The addresses never repeat, which is the worst case, and the last 10,000 tensors are live.
void time_tensors(ReportUsage* report, double peer_ns) {
  constexpr long kLive = 10'000;
  constexpr std::int64_t kBytes = 512;
  constexpr std::int16_t kFirstGpu = 1;
  const auto address = [](long number) { return static_cast<std::uintptr_t>((number + 1) * kBytes); };
  long made = 0;
  const auto replace_one = [&](long /*turn*/) {
    report(address(made), kBytes, 0, 0, kFirstGpu);
    if (made >= kLive) report(address(made - kLive), -kBytes, 0, 0, kFirstGpu);
    ++made;
  };
  for (const long count : {kFew, kMany - kFew}) {
    const double each = nanoseconds_each(count, replace_one);
    std::cout << "a tensor: " << each << " ns, ratio " << each / peer_ns << "; peak memory " << peak_kib()
              << " KiB after " << made << '\n';
  }
}

// The first two events come on the program's thread, and those of the channels on one of NCCL's.
void time_collectives(const Plugin& plugin, double peer_ns) {
  void* context = nullptr;
  int mask = 0;
  plugin.begin(&context, 1, &mask, "benchmark", 1, 2, 0, nullptr);
  const auto tell = [&](Event event) {
    void* handle = nullptr;
    plugin.start_event(context, &handle, &event);
    plugin.stop_event(handle);
    return handle;
  };
  for (const int channels : {0, 2, 32}) {
    const double each = nanoseconds_each(kFew, [&](long /*turn*/) {
      void* call = tell({.type = nccl::kCollectiveCall, .collective_call = {"AllReduce", 8, "ncclFloat32"}});
      void* queued = tell({.type = nccl::kCollective, .parent = call, .collective = {0, "AllReduce"}});
      for (int channel = 0; channel < channels; ++channel) tell({.type = nccl::kChannel, .parent = queued});
    });
    std::cout << "a collective with the events of " << channels << " channels: " << each << " ns, ratio "
              << each / peer_ns << '\n';
  }
  plugin.end(context);
}

}  // namespace

int main() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const char* plugin_path = std::getenv("NCCL_PROFILER_PLUGIN");
  void* plugin = plugin_path != nullptr ? dlopen(plugin_path, RTLD_NOW) : nullptr;
  void* report = dlsym(RTLD_DEFAULT, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
  if (driver == nullptr || plugin == nullptr || report == nullptr ||
      reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) != 0) {
    std::cerr << "run this under `gpudiag exec`, with a driver or with its stand-in on LD_LIBRARY_PATH\n";
    return 2;
  }
  const double peer_ns = nanoseconds_each(kMany, [](long /*turn*/) {
    void* volatile block = std::malloc(512);
    std::free(block);
  });
  std::cout << "malloc and free: " << peer_ns << " ns\n";
  time_collectives(*static_cast<const Plugin*>(dlsym(plugin, "ncclProfiler_v5")), peer_ns);
  time_tensors(reinterpret_cast<ReportUsage*>(report), peer_ns);
}
