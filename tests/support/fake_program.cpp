#include "support/fake_program.h"

#include <deque>
#include <map>
#include <mutex>

#include "read/recording/reader.h"

// NOLINTBEGIN(performance-no-int-to-ptr): handles and device addresses are made up from integers.
namespace gpudiag::test {
namespace {

struct Gpu {
  std::map<CUstream, std::deque<std::pair<CUdeviceptr, cuuint32_t>>> queues;
  CUstream capturing = nullptr;
  CUresult mapping = CUDA_SUCCESS;
  std::size_t free_bytes = 0;
  std::size_t printf_fifo = 8650752;
};

std::mutex gpu_lock;
Gpu& gpu() {
  static Gpu state;
  return state;
}

CUstream handle(std::uintptr_t stream) { return reinterpret_cast<CUstream>(stream); }

// Like the real one, it knows the runtime's handles as kernels, not as functions.
constexpr recorder::Driver kDriver = {
    .stream_id =
        [](CUstream stream, unsigned long long* id) {
          *id = reinterpret_cast<std::uintptr_t>(stream);
          return *id == kDeadStream ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
        },
    .is_capturing =
        [](CUstream stream, CUstreamCaptureStatus* status) {
          *status =
              stream == gpu().capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
          return CUDA_SUCCESS;
        },
    .write_value =
        [](CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned /*flags*/) {
          const std::scoped_lock guard(gpu_lock);
          gpu().queues[stream].emplace_back(word, value);
          return CUDA_SUCCESS;
        },
    .register_host = [](void* /*page*/, std::size_t /*bytes*/, unsigned /*flags*/) { return gpu().mapping; },
    .device_pointer =
        [](CUdeviceptr* device, void* host, unsigned /*flags*/) {
          *device = reinterpret_cast<CUdeviceptr>(host);
          return CUDA_SUCCESS;
        },
    .exchange_capture_mode = [](CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; },
    .function_parameter = [](auto... /*unused*/) { return CUDA_ERROR_INVALID_HANDLE; },
    .kernel_parameter =
        [](CUkernel /*kernel*/, std::size_t index, std::size_t* offset, std::size_t* bytes) {
          *offset = index * 8;
          *bytes = index == 0 ? 8 : 4;
          return index < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
        },
    .get_limit =
        [](std::size_t* bytes, CUlimit /*limit*/) {
          *bytes = gpu().printf_fifo;
          return CUDA_SUCCESS;
        },
    .function_name = [](auto... /*unused*/) { return CUDA_ERROR_INVALID_HANDLE; },
    .kernel_name =
        [](const char** name, CUkernel kernel) {
          *name = reinterpret_cast<const char*>(kernel);
          return CUDA_SUCCESS;
        },
    .context_id = [](auto... /*unused*/) { return CUDA_ERROR_INVALID_CONTEXT; },
    .current_device =
        [](CUdevice* device) {
          *device = 0;
          return CUDA_SUCCESS;
        },
    .device_uuid =
        [](CUuuid* uuid, CUdevice /*device*/) {
          *uuid = {};
          return CUDA_SUCCESS;
        },
    .memory_info =
        [](std::size_t* free, std::size_t* total) {
          *free = gpu().free_bytes;
          *total = FakeProgram::kGpuBytes;
          return CUDA_SUCCESS;
        }};

}  // namespace

FakeProgram::FakeProgram(bool breadcrumbs)
    : tap_(std::make_unique<recorder::Recorder>(recorder::Ring::create(folder_.path().c_str()), kDriver,
                                                breadcrumbs)) {
  gpu() = {};
}

void FakeProgram::call(CUpti_CallbackId id, const char* name, const void* parameters, CUresult result,
                       const char* kernel) {
  const recorder::DriverCall seen{id, parameters, name, kernel, context_};
  tap_->before(seen);
  tap_->after(seen, result);
}

void FakeProgram::launch(const FakeLaunch& launch) {
  FakeLaunch values = launch;
  std::array<void*, 2> arguments = {&values.pointer, &values.count};
  const cuLaunchKernel_params parameters{reinterpret_cast<CUfunction>(const_cast<char*>(launch.kernel)),
                                         157,
                                         1,
                                         1,
                                         256,
                                         1,
                                         1,
                                         0,
                                         handle(launch.stream),
                                         arguments.data()};
  call(launch.id, "cuLaunchKernel", &parameters, launch.result, launch.kernel);
}

void FakeProgram::launches(int count, const FakeLaunch& each) {
  for (int i = 0; i < count; ++i) launch(each);
}

void FakeProgram::launch_graph(std::uintptr_t stream) {
  const cuGraphLaunch_params parameters{nullptr, handle(stream)};
  call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch", &parameters, CUDA_SUCCESS);
}

void FakeProgram::allocate(std::uint64_t address, std::size_t bytes, CUresult result) {
  CUdeviceptr given = address;
  const cuMemAlloc_v2_params parameters{&given, bytes};
  call(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, "cuMemAlloc_v2", &parameters, result);
}

void FakeProgram::free(std::uint64_t address) {
  const cuMemFree_v2_params parameters{address};
  call(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, "cuMemFree_v2", &parameters, CUDA_SUCCESS);
}

void FakeProgram::copy_to_host(std::uint64_t source, std::size_t bytes, CUresult result) {
  const cuMemcpyDtoH_v2_params parameters{nullptr, source, bytes};
  call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2, "cuMemcpyDtoH_v2", &parameters, result);
}

void FakeProgram::set_printf_fifo(std::size_t bytes) {
  const cuCtxSetLimit_params parameters{CU_LIMIT_PRINTF_FIFO_SIZE, bytes};
  const recorder::DriverCall seen{CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit, &parameters, "cuCtxSetLimit"};
  tap_->before(seen);
  gpu().printf_fifo = bytes;
  tap_->after(seen, CUDA_SUCCESS);
}

void FakeProgram::finish(std::size_t count, std::uintptr_t stream) {
  auto& queue = gpu().queues[stream == 0 ? CU_STREAM_LEGACY : handle(stream)];
  ASSERT_LE(count, queue.size());
  for (; count > 0; --count, queue.pop_front())
    *reinterpret_cast<cuuint32_t*>(queue.front().first) = queue.front().second;
}

std::size_t FakeProgram::queued_breadcrumbs() {
  std::size_t count = 0;
  for (const auto& [stream, queue] : gpu().queues) count += queue.size();
  return count;
}

void FakeProgram::capture(std::uintptr_t stream) { gpu().capturing = handle(stream); }
void FakeProgram::leave_free(std::size_t bytes) { gpu().free_bytes = bytes; }
void FakeProgram::refuse_to_map_host_memory() { gpu().mapping = CUDA_ERROR_INVALID_VALUE; }

std::string FakeProgram::ring_bytes() const { return read(files_in(folder_.path()).at(0)); }
Recording FakeProgram::recording() const { return must(read_recording(ring_bytes())); }

}  // namespace gpudiag::test
// NOLINTEND(performance-no-int-to-ptr)
