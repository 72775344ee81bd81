// relauncher FOLDER: makes the launch of a capture again, on the first GPU that is visible. The capture's
// code goes to the driver, and nothing of it runs on the host. model/launch_capture.h says how this answers.
#include <fmt/format.h>

#include "base/words.h"
#include "contract/recording_format.h"
#include "driver_library.h"
#include "model/capture_folder.h"
#include "relaunch/captured_memory.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLargestCode = std::size_t{1} << 31U;

class Relauncher {
 public:
  Relauncher(const LaunchCapture& capture, std::string code, CapturedData data)
      : capture_(capture), code_(std::move(code)), data_(std::move(data)) {}

  Step prepare() {
    arguments_ = data_.take(capture_.argument_bytes);
    Step refused = attempt("starting CUDA", start_context());
    if (!refused) refused = reserve_addresses(capture_);
    if (!refused) refused = load_kernel();
    if (!refused) refused = set_limits();
    if (!refused) refused = restore_variables();
    if (!refused) refused = restore_memory(capture_, data_);
    return refused ? refused : point_to_arguments();
  }

  CUresult launch() {
    std::vector<CUlaunchAttribute> attributes;
    if (const std::optional<Dim3>& cluster = capture_.cluster) {
      attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION});
      attributes.back().value.clusterDim = {(*cluster)[0], (*cluster)[1], (*cluster)[2]};
    }
    if (capture_.cooperative) {
      attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE});
      attributes.back().value.cooperative = 1;
    }
    const auto& [grid, block] = std::tie(capture_.grid, capture_.block);
    const CUlaunchConfig shape{grid[0],
                               grid[1],
                               grid[2],
                               block[0],
                               block[1],
                               block[2],
                               capture_.shared_bytes,
                               nullptr,
                               attributes.data(),
                               static_cast<unsigned>(attributes.size())};
    const CUresult result = CU(cuLaunchKernelEx, &shape, function_, pointers_.data(), nullptr);
    return result == CUDA_SUCCESS ? CU(cuStreamSynchronize, nullptr) : result;
  }

 private:
  Step load_kernel() {
    CUresult result = CU(cuModuleLoadData, &module_, code_.data());
    if (result == CUDA_SUCCESS)
      result = CU(cuModuleGetFunction, &function_, module_, capture_.kernel.c_str());
    if (result != CUDA_ERROR_NO_BINARY_FOR_GPU) return attempt("loading its code", result);
    Version capability;
    CU(cuDeviceGetAttribute, &capability.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    CU(cuDeviceGetAttribute, &capability.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    return Refused{"its code is for another GPU than this one, of compute capability " +
                   words::version(capability)};
  }

  Step set_limits() {
    CUresult result = CUDA_SUCCESS;
    for (const auto& [limit, bytes] : {std::pair(CU_LIMIT_STACK_SIZE, capture_.stack_bytes),
                                       {CU_LIMIT_MALLOC_HEAP_SIZE, capture_.heap_bytes}}) {
      if (bytes && result == CUDA_SUCCESS) result = CU(cuCtxSetLimit, limit, *bytes);
    }
    if (capture_.shared_bytes != 0 && result == CUDA_SUCCESS) {
      result = CU(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                  static_cast<int>(capture_.shared_bytes));
    }
    if (capture_.cluster && result == CUDA_SUCCESS)
      result = CU(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return attempt("asking for its stack, heap, shared memory and cluster", result);
  }

  Step restore_variables() {
    for (const CapturedVariable& variable : capture_.variables) {
      CUdeviceptr address = 0;
      std::size_t bytes = 0;
      CUresult result = CU(cuModuleGetGlobal, &address, &bytes, module_, variable.name.c_str());
      if (result == CUDA_SUCCESS && (variable.bytes > bytes || variable.offset > bytes - variable.bytes))
        result = CUDA_ERROR_INVALID_VALUE;
      if (result == CUDA_SUCCESS) {
        const std::string value = data_.take(variable.bytes);
        result = CU(cuMemcpyHtoD, address + variable.offset, value.data(), value.size());
      }
      if (Step refused = attempt(fmt::format("setting the variable `{}`", variable.name), result))
        return refused;
    }
    return {};
  }

  // The driver says where each lies, so it reads nothing but what the capture has.
  Step point_to_arguments() {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    CUresult result = CUDA_SUCCESS;
    while ((result = CU(cuFuncGetParamInfo, function_, pointers_.size(), &offset, &bytes)) == CUDA_SUCCESS) {
      if (offset + bytes > arguments_.size()) return Refused{"it has fewer arguments than its kernel takes"};
      pointers_.push_back(&arguments_[offset]);
    }
    if (result == CUDA_ERROR_INVALID_VALUE) return {};  // The answer for an index past the last.
    return Refused{"this driver cannot list a kernel's parameters, as 550 and later can"};
  }

  const LaunchCapture& capture_;
  std::string code_;
  CapturedData data_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  std::string arguments_;
  std::vector<void*> pointers_;
};

int refuse(const Refused& refused) {
  fmt::print(stderr, "\n{}{}\n", relaunch::kRefused, refused.why);
  return refused.status;
}

int relaunch_from(const fs::path& folder) {
  const Result<LaunchCapture> capture = read_capture(folder);
  if (!capture) return refuse({capture.error().message});
  Result<InputStream> code = InputStream::open(folder / capture_file::kCode);
  Result<InputStream> data = InputStream::open(folder / capture_file::kData);
  if (!code || !data) return refuse({"its code or its data cannot be read"});
  Relauncher relauncher(*capture, code->rest(kLargestCode), CapturedData(std::move(*data)));
  if (const Step refused = relauncher.prepare()) return refuse(*refused);
  const CUresult result = relauncher.launch();
  if (format::is_sticky(result)) return relaunch::kFaulted;
  if (const Step refused = attempt("the launch", result)) return refuse(*refused);
  const std::optional<std::uint64_t> digest = digest_of_arrays(*capture);
  if (!digest) return relaunch::kFaulted;
  fmt::print(stderr, "\n{}{:016x}\n", relaunch::kResults, *digest);
  return relaunch::kRan;
}

}  // namespace
}  // namespace gpudiag

int main(int argc, char** argv) {
  try {
    return gpudiag::relaunch_from(argc > 1 ? argv[1] : "");
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return gpudiag::relaunch::kCannotLaunch;
  }
}
