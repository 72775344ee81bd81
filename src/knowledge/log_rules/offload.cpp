// libgomp, and the offload runtimes of Cray and LLVM.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
std::vector<Message> offload() {
  using enum Blame;
  using enum Role;
  using namespace code;
  return {
    {"CRAY_ACC_ERROR", R"(CRAY_ACC_ERROR - .*not found in present table)", cause, kDataNotPresent, application, "a region needs data that is not on the device"},
    {"libgomp: ", R"(libgomp: .*target function wasn't mapped)", cause, kNoKernelImage, environment, "the program was built without offloaded code for this GPU"},
    {"libgomp: ", R"(libgomp: (?:present clause: |.*(?:is not mapped|not mapped for (?:at|de)tach|pointer not mapped|not present on|wasn't mapped)))", cause, kDataNotPresent, application, "a region needs data that is not on the device"},
    {"libgomp: ", R"(libgomp: (?:Trying to map into device .* is already mapped|Trying to update .* when only .* is mapped|.* (?:is )?(?:only )?partially (?:mapped|present)))", cause, kDataPartiallyPresent, application, "a region maps more of a variable than is already on the device"},
    {"libgomp: ", R"(libgomp: (?:no device found|no devices of type \w+ available|device type \w+ not supported|OMP_TARGET_OFFLOAD is set to MANDATORY))", cause, kNoDevice, environment, "libgomp finds no GPU to offload to"},
    {"device mapping required by", R"(device mapping required by 'present' .* does not exist)", cause, kDataNotPresent, application, "a `present` modifier names data that is not on the device"},
    {"explicit extension not allowed", R"(explicit extension not allowed)", cause, kDataPartiallyPresent, application, "a region maps more of a variable than is already on the device"},
    {"No images found compatible", R"(No images found compatible with the installed hardware)", cause, kNoKernelImage, environment, "the program has no code for this GPU"},
    {"while offloading is mandatory", R"(failure of target construct while offloading is mandatory)", symptom, kCallFailed, undetermined, "an OpenMP target region failed"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
