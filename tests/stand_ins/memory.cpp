// The stand-in driver's device memory. It lies in the file that STAND_IN_MEMORY names, at the low half of
// each address, so that a second process sees it too. Without that file, copies move nothing.
#include <cuda.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "settings.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
namespace stand_in {

void read_memory(void* to, std::uint64_t address, std::size_t bytes) {
  if (to == nullptr) return;
  std::memset(to, 0, bytes);
  const int file = open(text_setting("STAND_IN_MEMORY").c_str(), O_RDONLY);
  [[maybe_unused]] const ssize_t count = pread(file, to, bytes, static_cast<std::uint32_t>(address));
  close(file);
}

void write_memory(std::uint64_t address, const void* from, std::size_t bytes) {
  const int file = open(text_setting("STAND_IN_MEMORY").c_str(), O_WRONLY | O_CREAT, 0600);
  [[maybe_unused]] const ssize_t count = pwrite(file, from, bytes, static_cast<std::uint32_t>(address));
  close(file);
}

}  // namespace stand_in

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  std::memcpy(handle, &address, sizeof address);
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned) {
  usleep(static_cast<useconds_t>(stand_in::setting("STAND_IN_OPEN_MS", 0)) * 1000);
  std::memcpy(address, &handle, sizeof *address);
  return static_cast<CUresult>(stand_in::setting("STAND_IN_OPEN_ERROR", 0));
}

CUresult cuMemsetD8(CUdeviceptr, unsigned char, size_t) { return CUDA_SUCCESS; }

// Only on memory that is mapped, which is the host's.
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream) {
  std::memset(reinterpret_cast<void*>(address), value, bytes);  // NOLINT(performance-no-int-to-ptr)
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
