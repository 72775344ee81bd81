// PGI and NVHPC.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
std::vector<Message> nvhpc() {
  using enum Blame;
  using enum Role;
  using namespace code;
  return {
    {"PRESENT clause was not found", R"(data in PRESENT clause was not found on device(?: \d+)?: name=(?P<name>\S+))", cause, kDataNotPresent, application, "`{name}` is named in a `present` clause, but is not on the device"},
    {" clause was not found", R"(data in (?P<clause>[\w ]+) clause was not found on device(?: \d+)?: name=(?P<name>\S+))", cause, kDataNotPresent, application, "`{name}` is named in a `{clause}` clause, but is not on the device"},
    {" clause was not found", R"(data in (?P<clause>[\w ]+) clause was not found on device)", cause, kDataNotPresent, application, "data in a `{clause}` clause is not on the device"},
    {"partially present", R"(partially present on (?:the )?device(?: \d+)?: name=(?P<name>\S+))", cause, kDataPartiallyPresent, application, "only part of `{name}` is on the device"},
    {"This file was compiled:|File was compiled with", R"((?:This file was compiled:|Failed to find device function.*File was compiled with:) (?P<flags>.*))", cause, kNoKernelImage, environment, "the program has no code for this GPU: it was built with `{flags}`"},
    {"Rebuild this file with|Rebuild the application with", R"(Rebuild (?:this file|the application) with (?P<flag>\S+))", detail, {}, none, "the runtime asks for a build with `{flag}`"},
    {"No CUDA device code available|Failed to find device function", R"(No CUDA device code available|Failed to find device function)", cause, kNoKernelImage, environment, "the program has no code for this GPU"},
    {"Out of memory allocating", R"(Out of memory allocating (?P<bytes>\d+) bytes of device memory)", cause, kOutOfMemory, application, "{bytes} bytes could not be allocated on the GPU"},
    {"No accelerator device found|no NVIDIA GPU found", R"(No accelerator device found|[Nn]o NVIDIA GPU found)", cause, kNoDevice, environment, "the OpenACC runtime finds no GPU"},
    {"bytes requested", R"(ALLOCATE: (?P<bytes>\d+) bytes requested; not enough memory: (?P<error>\d+)\()", symptom},
    {"bytes requested", R"(ALLOCATE: (?P<bytes>\d+) bytes requested; status = (?P<error>\d+))", symptom},
    {"FAILED:", R"((?P<call>copy(?:in|out|over) (?:Symbol )?Memcpy\w*) \(.*?(?:size=(?P<bytes>\d+).*)?\) FAILED: ?(?P<error>\d+))", symptom},
    {"FAILED:", R"(^0: (?P<call>[\w ]+?)[: (].*FAILED: ?(?P<error>\d+)\()", symptom},
    {"returned error", R"(call to (?P<call>cu\w+) returned error (?P<error>\d+))", symptom},
    {"File: ", R"(^File: (?P<at_file>\S+)$)", detail},
    {"Function: ", R"(^Function: (?P<at_function>[^\s:]+))", detail},
    {"Line: ", R"(^Line: (?P<at_line>\d+)$)", detail},
    {" line:", R"(^file:(?P<at_file>\S+) (?P<at_function>\S+) line:(?P<at_line>\d+))", detail},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
