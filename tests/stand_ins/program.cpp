// program WORD[=NUMBER]...: a program for the stand-in driver that does what its words say, in their order.
// Lines that a test expects to be named end in a comment that says so.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <iostream>
#include <map>
#include <span>
#include <thread>
#include <vector>

#include "settings.h"

// NOLINTBEGIN(performance-no-int-to-ptr)
namespace {

constexpr int kCount = 40000;

decltype(&cuLaunchKernel) launch_kernel = cuLaunchKernel;
CUmodule module = nullptr;
CUstream stream = nullptr;
CUdeviceptr values = 0;
CUdeviceptr table = 0;

CUfunction kernel(const char* name) {
  CUfunction function = nullptr;
  if (cuModuleGetFunction(&function, module, name) != CUDA_SUCCESS) std::exit(1);
  return function;
}

void start(long /*unused*/) {
  CUcontext context = nullptr;
  if (cuInit(0) != CUDA_SUCCESS) std::exit(1);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuModuleLoadData(&module, "// The stand-in runs no code.");
  cuMemAlloc(&values, kCount * sizeof(float));
  cuMemAlloc(&table, kCount * sizeof(float));  // allocates
}

// Puts a pointer to a third block into the table.
void link_a_block(long /*unused*/) {
  const std::string text = "only a pointer in the table leads here";
  CUdeviceptr block = 0;
  cuMemAlloc(&block, text.size());
  cuMemcpyHtoD(block, text.data(), text.size());
  cuMemcpyHtoD(table + 80, &block, sizeof block);
}

void load(long index, unsigned threads = 256) {
  static auto* const function = kernel("_Z8bad_loadPfPKfil");
  int count = kCount;
  std::array<void*, 4> arguments = {&values, &table, &count, &index};
  launch_kernel(function, 157, 1, 1, threads, 1, 1, 0, stream, arguments.data(), nullptr);  // launches
}

void launch_named(const char* name, long number = 12'000'000'000) {
  std::array<void*, 1> arguments = {&number};
  launch_kernel(kernel(name), 2, 1, 1, 32, 1, 1, 0, stream, arguments.data(), nullptr);  // stalls
}

void good(long count) {
  for (long i = 0; i < std::max(count, 1L); ++i) load(5);
}

void fault(long /*unused*/) {
  load(stand_in::kFar);  // guilty
}

void fault_elsewhere(long /*unused*/) {
  load(stand_in::kFar);  // elsewhere
  asm volatile("");      // Or the compiler would make one function of this and the last.
}

// As nvcc compiles a function that ends in a launch.
// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::noinline]] void __device_stub_load(long index) {
  load(index);
  asm volatile("");
}

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes)
[[gnu::noinline, gnu::optimize("optimize-sibling-calls")]] void ends_in_a_launch(long index) {
  __device_stub_load(index + stand_in::kFar);  // jumps
}

void fault_by_a_tail_call(long index) {
  ends_in_a_launch(index);  // calls
}

void look_up(long flags) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = dlsym(driver, "cuLaunchKernel");
  const auto get_address =
      reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(driver, "cuGetProcAddress_v2"));
  if (flags != 0)
    get_address("cuLaunchKernel", &function, CUDA_VERSION, static_cast<cuuint64_t>(flags), nullptr);
  launch_kernel = reinterpret_cast<decltype(launch_kernel)>(function);
}

void in_threads(long count) {
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) thread = std::jthread(good, count);
}

void in_a_fork(long /*unused*/) {
  if (fork() == 0) {
    good(10);
    std::exit(3);
  }
  wait(nullptr);
}

// Prints how many bytes from the start of a new block can be used, then the same after it is freed.
void measure_block(long bytes) {
  CUdeviceptr block = 0;
  cuMemAlloc(&block, static_cast<std::size_t>(bytes));
  const auto usable = [&] {
    std::array<int, 2> ends{};
    long count = 0;
    while (pipe(ends.data()) == 0 && write(ends[1], reinterpret_cast<char*>(block) + count, 1) == 1) {
      ++count;
      for (const int end : ends) close(end);
    }
    return count;
  };
  std::cout << usable() << " at " << block % 256;
  cuMemFree(block);
  std::cout << ", then " << usable() << '\n';
}

void print_fifo(long /*unused*/) {
  std::size_t bytes = 0;
  cuCtxGetLimit(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE);
  std::cout << bytes << '\n';
}

void allocate(long gib) {
  CUdeviceptr block = 0;
  cuMemAlloc(&block, static_cast<std::size_t>(gib) << 30U);  // asks
}

// For less, at another line.
void settle(long /*unused*/) {
  CUdeviceptr block = 0;
  cuMemAlloc(&block, 4096);
}

void wait_or_fail(long status) {
  const CUresult result = cuMemcpyDtoH(nullptr, values, 800);  // waits
  if (result != CUDA_SUCCESS && status != 0) std::exit(static_cast<int>(status));
}

// As a runtime of this CUDA version waits, such as 13000.
void wait_as_runtime(long version) {
  void* function = nullptr;
  cuGetProcAddress("cuCtxSynchronize", &function, static_cast<int>(version), 0, nullptr);
  reinterpret_cast<CUresult (*)(CUcontext)>(function)(nullptr);  // synchronizes
}

// Prints what a wait, and a call that is no wait, return. It leaves both in the buffer of standard output.
void tell_errors(long /*unused*/) {
  const CUresult waited = cuCtxSynchronize();
  std::printf("%d %d\n", waited, cuEventRecord(nullptr, nullptr));
}

void copy_in(long bytes) {
  cuMemcpyHtoD(values, nullptr, static_cast<std::size_t>(bytes));  // copies
}

void copy_to_null(long /*unused*/) { cuMemcpyHtoD(0, nullptr, 9'000'000); }

// As cuBLAS tells of a bad parameter.
void multiply(long parameter) {
  constexpr const char* kText = " ** On entry to %s parameter number %d had an illegal value\n";
  static_cast<void>(std::fprintf(stderr, kText, "SGEMM ", static_cast<int>(parameter)));  // multiplies
}

// Prints 0 when the time has passed, and -1 if the wait was broken off.
void wait_for_events(long milliseconds) {
  epoll_event event{};
  std::cout << epoll_wait(epoll_create1(0), &event, 1, static_cast<int>(milliseconds)) << '\n';
}

void do_word(const std::string& word, long number) {
  const std::map<std::string, std::function<void(long)>> actions = {
      {"start", start},
      {"link", link_a_block},
      {"good", good},
      {"fault", fault},
      {"fault-elsewhere", fault_elsewhere},
      {"fault-by-a-tail-call", fault_by_a_tail_call},
      {"fault-through-a-pointer", ends_in_a_launch},
      {"wait", wait_or_fail},
      {"wait-as", wait_as_runtime},
      {"errors", tell_errors},
      {"copy", copy_in},
      {"copy-to-null", copy_to_null},
      {"multiply", multiply},
      {"memset", [](long) { cuMemsetD32Async(values, 0, kCount, stream); }},
      {"nccl", [](long) { stand_in::text_setting("NCCL_TOPO_FILE"); }},
      {"flags", [](long) { std::cout << stand_in::text_setting("CUDA_COREDUMP_GENERATION_FLAGS") << '\n'; }},
      {"handler", [](long) { static_cast<void>(std::atexit([] { std::printf("handled\n"); })); }},
      {"return", [](long status) { std::exit(static_cast<int>(status)); }},
      {"look-up", look_up},
      {"threads", in_threads},
      {"fork", in_a_fork},
      {"block", measure_block},
      {"fifo", print_fifo},
      {"allocate", allocate},
      {"settle", settle},
      {"set-fifo",
       [](long bytes) { cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, static_cast<std::size_t>(bytes)); }},
      {"launch", [](long threads) { load(0, static_cast<unsigned>(threads)); }},
      {"free", [](long) { cuMemFree(table); }},  // frees
      {"print", [](long lines) { launch_named("prints", lines); }},
      {"spin", [](long) { launch_named("_Z4spinx"); }},
      {"collective", [](long) { launch_named("ncclDevKernel_AllReduce_Sum_f32_RING_LL"); }},
      {"capture",
       [](long) {
         cuStreamBeginCapture(stream = reinterpret_cast<CUstream>(7), CU_STREAM_CAPTURE_MODE_GLOBAL);
       }},
      {"end-capture", [](long) { cuStreamEndCapture(stream, nullptr); }},
      {"replay", [](long) { cuGraphLaunch(nullptr, stream); }},  // replays
      {"sleep", [](long ms) { usleep(static_cast<useconds_t>(ms) * 1000); }},
      {"epoll", wait_for_events},
      {"pause", [](long) { pause(); }},
      {"say", [](long what) { std::cout << what << '\n'
                                        << std::flush; }},
      {"raise", [](long signal) { static_cast<void>(std::raise(static_cast<int>(signal))); }},
      {"exit", [](long status) { _exit(static_cast<int>(status)); }},
  };
  actions.at(word)(number);
}

}  // namespace

int main(int argc, char** argv) {
  for (std::span words(argv + 1, argv + argc); !words.empty(); words = words.subspan(1)) {
    const std::string word = words[0];
    if (word == "exec") execv("/proc/self/exe", words.data());
    const std::size_t sign = word.find('=');
    do_word(word.substr(0, sign), sign == std::string::npos ? 0 : std::stol(word.substr(sign + 1)));
  }
}
// NOLINTEND(performance-no-int-to-ptr)
