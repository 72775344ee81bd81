// memory-reader: reads the GPU memory of a process that has faulted, through a context of its own. Its
// standard input is a socket to gpudiag, on which it answers each `lending::Reading`.
#include <bit>
#include <map>

#include "base/bytes.h"
#include "contract/lending.h"
#include "driver_library.h"

namespace gpudiag {
namespace {

CUresult open_block(const lending::Block& block, const Descriptor& descriptor, CUdeviceptr& address) {
  if (block.sharing == lending::Sharing::kByHandle) {
    return CU(cuIpcOpenMemHandle, &address, std::bit_cast<CUipcMemHandle>(block.ipc_handle),
              CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  }
  CUmemGenericAllocationHandle memory = 0;
  CUresult result =
      CU(cuMemImportFromShareableHandle, &memory, std::bit_cast<void*>(std::intptr_t{descriptor.get()}),
         CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  if (result == CUDA_SUCCESS) result = CU(cuMemAddressReserve, &address, block.bytes, 0U, 0U, 0U);
  return result == CUDA_SUCCESS ? map_memory(address, block.bytes, memory) : result;
}

void serve(const Descriptor& socket) {
  const CUresult started = start_context();
  std::map<std::uint64_t, CUdeviceptr> opened;  // By each block's address in its own process.
  std::string bytes;
  while (const std::optional<lending::Message> question = lending::receive_message(socket)) {
    const auto reading = load<lending::Reading>(question->bytes);
    CUdeviceptr& address = opened[reading.block.address];
    CUresult result = started;
    if (result == CUDA_SUCCESS && address == 0)
      result = open_block(reading.block, question->descriptor, address);
    bytes.resize(reading.bytes);
    if (result == CUDA_SUCCESS)
      result = CU(cuMemcpyDtoH, bytes.data(), address + reading.offset, bytes.size());
    if (!lending::send_message(socket, lending::bytes_of(result))) return;
    if (result == CUDA_SUCCESS && !lending::send_message(socket, bytes)) return;
  }
}

}  // namespace
}  // namespace gpudiag

int main() {
  try {
    gpudiag::serve(gpudiag::Descriptor(STDIN_FILENO));
    return 0;
  } catch (const std::exception&) {
    return 1;
  }
}
