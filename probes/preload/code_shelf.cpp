#include "preload/code_shelf.h"

#include <cupti.h>
#include <elf.h>
#include <fcntl.h>

#include "contract/fat_binary.h"
#include "contract/lending.h"
#include "preload/own_calls.h"

namespace gpudiag::preload {
namespace {

using recorder::as;

constexpr std::uint32_t kWrapperMagic = 0x466243b1;
constexpr std::uint64_t kLargestCopiedVariable = std::uint64_t{16} << 20U;

// What nvcc puts into a program, and the runtime hands to the driver.
struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* fat_binary;
};

// The driver has accepted the image, so it is as long as its header says.
template <typename Header>
Header header_of(const char* image) {
  return load<Header>({image, sizeof(Header)});
}

// The driver is given no length.
std::string_view whole_image(const char* image) {
  if (header_of<std::uint32_t>(image) == fat_binary::kMagic) {
    const auto header = header_of<fat_binary::Header>(image);
    return {image, header.header_bytes + header.body_bytes};
  }
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0) return {image, std::strlen(image) + 1};
  const auto header = header_of<Elf64_Ehdr>(image);
  std::uint64_t end = std::max(header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize,
                               header.e_phoff + std::uint64_t{header.e_phnum} * header.e_phentsize);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = header_of<Elf64_Shdr>(image + header.e_shoff + i * header.e_shentsize);
    if (section.sh_type == SHT_PROGBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  return {image, end};
}

std::string contents_of(const char* path) {
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(file.get(), block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<std::size_t>(count));
  return text;
}

}  // namespace

void CodeShelf::follow(const recorder::DriverCall& call, const recorder::Request& request) {
  const auto* copy = std::get_if<recorder::CopyRequest>(&request);
  const std::scoped_lock guard(lock_);
  if (copy != nullptr && std::string_view(call.name).starts_with("cuMemcpyHtoD")) keep_copied(*copy);
  follow_handles(call);
}

void CodeShelf::follow_handles(const recorder::DriverCall& call) {
  switch (call.callback_id) {
    // The parameters of these begin alike.
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary:
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData: {
      const auto& p = as<cuModuleLoadData_params>(call.parameters);
      shelve(new_code(call, *p.module), p.image);
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoad:
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadFromFile: {
      const auto& p = as<cuModuleLoad_params>(call.parameters);
      new_code(call, *p.module).copy = contents_of(p.fname);
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction:
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule:
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction: {
      const auto& p = as<cuKernelGetFunction_params>(call.parameters);
      derive(*p.pFunc, p.kernel);
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleGetGlobal_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetGlobal: {
      const auto& p = as<cuModuleGetGlobal_v2_params>(call.parameters);
      add_variable(p.hmod, p.name, p.dptr, p.bytes);
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleUnload:
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload:
      unload(as<cuModuleUnload_params>(call.parameters).hmod);
      break;
    default:
      break;
  }
}

CodeShelf::Code& CodeShelf::new_code(const recorder::DriverCall& call, void* handle) {
  numbers_[handle] = ++last_number_;
  return codes_[last_number_] = {handle, std::string_view(call.name).starts_with("cuLibrary")};
}

void CodeShelf::shelve(Code& code, const void* image) {
  const auto* start = static_cast<const char*>(image);
  if (header_of<std::uint32_t>(start) == kWrapperMagic) {
    code.lasting = whole_image(header_of<Wrapper>(start).fat_binary);
  } else {
    code.copy = whole_image(start);
  }
}

void CodeShelf::derive(const void* handle, const void* from) {
  const auto known = numbers_.find(from);
  const std::uint64_t number = known != numbers_.end() ? known->second : 0;
  numbers_[handle] = number;
}

void CodeShelf::unload(const void* handle) {
  const auto known = numbers_.find(handle);
  if (known == numbers_.end()) return;
  const std::uint64_t number = known->second;
  codes_.erase(number);
  std::erase_if(numbers_, [&](const auto& entry) { return entry.second == number; });
  std::erase_if(variables_, [&](const auto& entry) { return entry.second.code == number; });
}

void CodeShelf::add_variable(const void* handle, const char* name, const CUdeviceptr* address,
                             const std::size_t* bytes) {
  if (const auto known = numbers_.find(handle);
      known != numbers_.end() && address != nullptr && bytes != nullptr)
    variables_.try_emplace(*address, Variable{known->second, name, *bytes});
}

// One unbroken range of each variable is kept. A copy that does not touch it starts another.
void CodeShelf::keep_copied(const recorder::CopyRequest& copy) {
  const auto next = variables_.upper_bound(copy.destination);
  if (next == variables_.begin()) return;
  auto& [address, variable] = *std::prev(next);
  const std::uint64_t offset = copy.destination - address;
  if (variable.bytes > kLargestCopiedVariable || offset + copy.bytes > variable.bytes) return;
  if (offset < variable.first_copied || offset > variable.first_copied + variable.copied.size()) {
    variable.first_copied = offset;
    variable.copied.clear();
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it was the host's pointer.
  const auto* source = reinterpret_cast<const char*>(copy.source);
  variable.copied.replace(offset - variable.first_copied, copy.bytes, source, copy.bytes);
}

// A library may come by its kernels in a way that has no hook, such as by listing them.
std::uint64_t CodeShelf::number_of(CUfunction function) {
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  if (DRIVER(cuFuncGetModule)(&module, function) != CUDA_SUCCESS)
    DRIVER(cuKernelGetLibrary)(&library, reinterpret_cast<CUkernel>(function));
  const std::scoped_lock guard(lock_);
  for (const void* handle : std::array<const void*, 3>{function, module, library}) {
    if (const auto known = numbers_.find(handle); known != numbers_.end() && known->second != 0)
      return known->second;
  }
  return 0;
}

std::string CodeShelf::image(std::uint64_t number) {
  const std::scoped_lock guard(lock_);
  const auto code = codes_.find(number);
  if (code == codes_.end()) return {};
  return code->second.copy.empty() ? std::string(code->second.lasting) : code->second.copy;
}

void CodeShelf::look_up_variable(std::uint64_t number, const std::string& name) {
  std::unique_lock guard(lock_);
  const auto code = codes_.find(number);
  if (code == codes_.end()) return;
  void* handle = code->second.handle;
  const bool is_a_library = code->second.is_a_library;
  guard.unlock();
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const CUresult result =
      is_a_library
          ? DRIVER(cuLibraryGetGlobal)(&address, &bytes, static_cast<CUlibrary>(handle), name.c_str())
          : DRIVER(cuModuleGetGlobal)(&address, &bytes, static_cast<CUmodule>(handle), name.c_str());
  guard.lock();
  if (result == CUDA_SUCCESS) add_variable(handle, name.c_str(), &address, &bytes);
}

std::vector<std::string> CodeShelf::variables(std::uint64_t number) {
  const std::scoped_lock guard(lock_);
  std::vector<std::string> all;
  for (const auto& [address, variable] : variables_) {
    const lending::Variable head{address, variable.bytes, variable.first_copied, variable.name.size()};
    if (variable.code == number)
      all.push_back(std::string(lending::bytes_of(head)) + variable.name + variable.copied);
  }
  return all;
}

}  // namespace gpudiag::preload
