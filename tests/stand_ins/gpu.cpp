// The stand-in driver's work. A launch finishes at once, unless its kernel's name says that it spins or it is
// given the far index. Where a real driver would write a core dump, this one copies STAND_IN_DUMP.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <string_view>
#include <thread>

#include "preload/assembly.h"
#include "settings.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr,
// readability-named-parameter)
namespace stand_in {
namespace {

constexpr std::size_t kPage = std::size_t{2} << 20U;
constexpr std::size_t kMemory = std::size_t{1} << 34U;

std::atomic<bool> faulted = false;
std::atomic<bool> is_asked_anew = false;
std::atomic<bool> spinning = false;
std::atomic<bool> graph_faults = false;
std::atomic<CUstream> capturing = nullptr;
std::atomic<CUdeviceptr> next_address = 0x7fd8afe00000;  // That of the dump h200-streams.
std::size_t printf_fifo = 8650752;

// A real driver reads these once, as it starts.
std::string dump_file;
bool dump_aborts = true;
std::atomic<bool> context_ended = false;
std::recursive_mutex dump_lock;

std::string with_pid(std::string pattern) {
  const std::size_t place = pattern.find("%p");
  return place == std::string::npos ? pattern : pattern.replace(place, 2, std::to_string(getpid()));
}

void print_piece(std::FILE* stream, const char* format, ...) {  // NOLINT(cert-dcl50-cpp): the driver's way.
  std::va_list values;
  va_start(values, format);
  static_cast<void>(std::vfprintf(stream, format, values));
  va_end(values);
}

// Without an abort, the GPU goes on as if nothing had happened.
void write_dump() {
  const std::scoped_lock guard(dump_lock);
  const std::string bytes =
      (std::ostringstream() << std::ifstream(text_setting("STAND_IN_DUMP")).rdbuf()).str();
  if (std::FILE* file = std::fopen(with_pid(dump_file).c_str(), "wb")) {
    static_cast<void>(std::fwrite(bytes.data(), 1, bytes.size(), file));
    static_cast<void>(std::fflush(file));
    usleep(static_cast<useconds_t>(setting("STAND_IN_DUMP_MS", 0)) * 1000);
    static_cast<void>(std::fclose(file));
  }
  if (dump_aborts) std::abort();
  if (setting("STAND_IN_CRASHES", 0) != 0)
    *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 0;
  faulted = false;
}

CUresult wait_for_gpu() {
  while (spinning) pause();
  // As for a kernel whose last store faults: only new work waits for the dump.
  if (faulted && !is_asked_anew && setting("STAND_IN_LATE_DUMP", 0) != 0) {
    usleep(5000);
    return CUDA_SUCCESS;
  }
  const std::scoped_lock guard(dump_lock);
  if (context_ended) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (!faulted) return CUDA_SUCCESS;
  if (const std::string line = text_setting("STAND_IN_ASSERT"); !line.empty())
    print_piece(stderr, "%s\n", line.c_str());
  if (setting("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", 0) == 0 || text_setting("STAND_IN_DUMP").empty())
    return static_cast<CUresult>(setting("STAND_IN_FAULT_ERROR", CUDA_ERROR_ILLEGAL_ADDRESS));
  write_dump();
  return CUDA_SUCCESS;
}

std::string_view name_of(CUfunction function) { return reinterpret_cast<const char*>(function); }
bool has_index(CUfunction function) { return name_of(function).find("bad_load") != std::string_view::npos; }

}  // namespace

void start_gpu() {
  if (dump_file.empty()) {
    dump_file = text_setting("CUDA_COREDUMP_FILE");
    dump_aborts = text_setting("CUDA_COREDUMP_GENERATION_FLAGS").find("skip_abort") == std::string::npos;
  }
  if (const std::string base = text_setting("STAND_IN_FIRST_ADDRESS"); !base.empty())
    next_address = std::stoull(base, nullptr, 16);
  if (setting("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", 0) == 0 || text_setting("STAND_IN_DUMP").empty()) return;
  const std::string pipe = with_pid(text_setting("CUDA_COREDUMP_PIPE"));
  mkfifo(pipe.c_str(), 0600);
  std::thread([pipe] {
    if (std::ifstream(pipe).get() != EOF) write_dump();
  }).detach();
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult*) {
  // A real driver knows its own functions' addresses, whoever stands in front of dlsym.
  const auto find = reinterpret_cast<void* (*)(void*, const char*)>(
      dlvsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym", GPUDIAG_OLDEST_GLIBC));
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  const char* newest = std::string_view(name) == "cuCtxSynchronize" && version < 13000 ? "" : "_v2";
  *function = nullptr;
  for (const char* suffix : {per_thread ? "_ptsz" : newest, newest, ""}) {
    if (*function == nullptr)
      *function = find(dlopen("libcuda.so.1", RTLD_NOW), (name + std::string(suffix)).c_str());
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  static std::mutex lock;
  static std::set<std::string> names;
  const std::scoped_lock guard(lock);
  *function = reinterpret_cast<CUfunction>(const_cast<char*>(names.emplace(name).first->c_str()));
  return static_cast<CUresult>(setting("STAND_IN_LOAD_ERROR", 0));
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  *name = name_of(function).data();
  return CUDA_SUCCESS;
}

// bad_load(float*, const float*, int, long); any other kernel takes one long.
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  *offset = 8 * index;
  *bytes = index == 2 ? 4 : 8;
  return index < (has_index(function) ? 4 : 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

namespace {

void print_lines(long count) {
  for (long i = 0; i < std::min(count, static_cast<long>(printf_fifo / 256)); ++i) {
    print_piece(stdout, "%ld", i);
    print_piece(stdout, "%s", "\n");
  }
  static_cast<void>(std::fflush(stdout));
}

CUresult launch(CUfunction function, unsigned threads, CUstream stream, void** arguments) {
  if (threads > 1024) return CUDA_ERROR_INVALID_VALUE;
  if (threads > 512) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  if (name_of(function) == "gpudiag_end_context") context_ended = setting("STAND_IN_CONTEXT_LIVES", 0) == 0;
  if (name_of(function) == "prints") print_lines(*static_cast<long*>(arguments[0]));
  const std::string gpu = text_setting("CUDA_VISIBLE_DEVICES");
  const bool is_sound = !gpu.empty() && text_setting("STAND_IN_SOUND_GPUS").find(gpu) != std::string::npos;
  const bool faults = !is_sound && has_index(function) && *static_cast<long*>(arguments[3]) == kFar;
  if (faults) (stream != nullptr && stream == capturing ? graph_faults : faulted) = true;
  if (name_of(function).find("spin") != std::string_view::npos || name_of(function).starts_with("nccl"))
    spinning = true;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned threads, unsigned,
                        unsigned, unsigned, CUstream stream, void** arguments, void**) {
  return launch(function, threads, stream, arguments);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned, unsigned, unsigned, unsigned threads,
                                        unsigned, unsigned, unsigned, CUstream stream, void** arguments,
                                        void**) {
  return launch(function, threads, stream, arguments);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  capturing = stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream, CUgraph*) {
  capturing = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = stream == capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec, CUstream) {
  if (graph_faults) faulted = true;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  *id = reinterpret_cast<std::uintptr_t>(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32(CUstream, CUdeviceptr word, cuuint32_t value, unsigned) {
  if (!faulted && !spinning) *reinterpret_cast<cuuint32_t*>(word) = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* shape, CUfunction function, void** arguments, void**) {
  return launch(function, shape->blockDimX, shape->hStream, arguments);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = static_cast<CUmodule>(const_cast<void*>(image));
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = reinterpret_cast<CUstream>(9);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream*, unsigned, int) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return wait_for_gpu(); }
CUresult cuEventRecord(CUevent, CUstream) {
  return context_ended ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = reinterpret_cast<CUevent>(1);
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent) {
  is_asked_anew = faulted.load();
  return is_asked_anew ? wait_for_gpu() : CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr, unsigned, size_t, CUstream) { return CUDA_SUCCESS; }
CUresult cuMemcpyHtoD(CUdeviceptr address, const void* from, size_t bytes) {
  write_memory(address, from, bytes);
  return bytes > kPage ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned*, int* active) {
  *active = device == 0 ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() { return wait_for_gpu(); }
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUresult cuCtxSynchronize_v2(CUcontext) { return wait_for_gpu(); }

CUresult cuMemcpyDtoH(void* to, CUdeviceptr address, size_t bytes) {
  read_memory(to, address, bytes);
  return wait_for_gpu();
}

CUresult cuCtxGetId(CUcontext, unsigned long long* id) {
  *id = 1;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext) { return CUDA_SUCCESS; }

CUresult cuCtxGetLimit(size_t* bytes, CUlimit) {
  *bytes = printf_fifo;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit, size_t bytes) {
  if (bytes > kMemory) return CUDA_ERROR_OUT_OF_MEMORY;
  printf_fifo = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (bytes > kMemory) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = next_address.fetch_add((bytes + 511) / 512 * 512);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr) { return CUDA_SUCCESS; }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return CUDA_SUCCESS; }

CUresult cuMemHostGetDevicePointer(CUdeviceptr* device, void* host, unsigned) {
  *device = reinterpret_cast<CUdeviceptr>(host);
  return CUDA_SUCCESS;
}

// Mapped memory is the host's, so that a program can find out what is accessible.
CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  *bytes = kPage;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t, CUdeviceptr wanted,
                             unsigned long long) {
  *address = reinterpret_cast<CUdeviceptr>(
      mmap(reinterpret_cast<void*>(wanted), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle*, size_t, const CUmemAllocationProp*, unsigned long long) {
  return static_cast<CUresult>(setting("STAND_IN_CREATE_ERROR", 0));
}

CUresult cuMemMap(CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long) {
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc*, size_t) {
  mprotect(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE);
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  mprotect(reinterpret_cast<void*>(address), bytes, PROT_NONE);
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr,
// readability-named-parameter)
