// compute-sanitizer.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
#define SANITIZER R"(========= +)"

std::vector<Message> sanitizer() {
  using enum Blame;
  using enum Role;
  using namespace code;
  return {
    {"========= ", SANITIZER R"(Invalid __(?P<space>global|shared|local)__ (?P<access>read|write|atomic) of size (?P<size>\d+))", cause, kIllegalAddress, application, "a kernel made an invalid {access} in {space} memory"},
    {"========= ", SANITIZER R"((?i:Out-of-range shared or local address|(?:Potential )?invalid (?:managed|__constant__|__shared__) |(?:Warp|Lane) (?:illegal|out.of.range) address|(?:Potential )?use.(?:after.free|before.alloc)|Tensor Memory .* is not allocated))", cause, kIllegalAddress, application, "a kernel accessed an illegal address"},
    {"========= ", SANITIZER R"((?i:(?:Misaligned shared or local|Warp misaligned) address))", cause, kMisalignedAddress, application, "a kernel accessed a misaligned address"},
    {"========= ", SANITIZER R"((?i:(?:User |Lane user |Warp hardware |Hardware )?stack overflow))", cause, kStackOverflow, application, "a kernel overflowed its stack"},
    {"========= ", SANITIZER R"((?i:(?:Warp )?(?:illegal instruction|invalid PC)))", cause, kIllegalInstruction, application, "a kernel ran an illegal instruction"},
    {"========= ", SANITIZER R"((?:Trace/breakpoint trap))", cause, kDeviceTrap, application, "a kernel gave up with a trap"},
    {"========= ", SANITIZER R"(Uninitialized __(?P<space>global|shared)__ memory (?P<access>read) of size (?P<size>\d+))", cause, kUninitialisedMemory, application, "a kernel read {space} memory that nothing had written"},
    {"========= ", SANITIZER R"((?:(?:Error|ERROR|Warning|WARN): )?(?:\([\w ]+\) )?(?:Race reported between|Potential \w+ hazard detected))", cause, kDataRace, application, "threads of a block race on shared memory"},
    {"========= ", SANITIZER R"((?:Barrier error detected|Deadlock detected in Cuda::barrier))", cause, kDataRace, application, "not all the threads that should meet at a barrier did"},
    {"========= ", SANITIZER R"((?:Malloc/Free [Ee]rror encountered ?: )?(?P<how>Double free|Invalid pointer to free|Heap corruption))", cause, kIllegalAddress, application, "a kernel misused `free` ({how})"},
    {"========= ", SANITIZER R"(Warp assert)", cause, kDeviceAssert, application, "a kernel failed an assert"},
    {"========= ", SANITIZER R"(at (?:0x[0-9a-f]+ in )?(?P<file>[^\s:]+):(?P<line>\d+):(?P<function>.+))", detail},
    {"========= ", SANITIZER R"(at (?:0x[0-9a-f]+ in )?(?P<function>.+?)(?:[+:]0x[0-9a-f]+)?(?: in (?P<file>\S+):(?P<line>\d+))?$)", detail},
    {"========= ", SANITIZER R"(by thread \((?P<thread>[\d,]+)\) in block \((?P<block>[\d,]+)\))", detail},
    {"========= ", SANITIZER R"((?:Address|Access (?:at|to)) 0x(?P<address>[0-9a-f]+) is misaligned)", detail, kMisalignedAddress, application, "a kernel accessed a misaligned address"},
    {"========= ", SANITIZER R"((?:Address|Access (?:at|to)) 0x(?P<address>[0-9a-f]+))", detail},
    {"========= ", SANITIZER R"(and is (?P<where>.* allocation .*))", detail, {}, none, "the address is {where}"},
    {"========= ", SANITIZER R"(Device Frame: ?(?P<caller>.+?)(?:\+0x| \[0x| in \S+:\d+$|$))", detail},
    {"========= ", SANITIZER R"(Leaked (?P<leaked>[\d,]+) bytes)", warning, kOutOfMemory, application, "the program never freed {leaked} bytes of GPU memory", "free what compute-sanitizer lists"},
    {"========= ", SANITIZER R"((?:ERROR|RACECHECK) SUMMARY: (?P<errors>[1-9]\d*) )", symptom, kUnrecognisedError, undetermined, "compute-sanitizer counted errors ({errors}) that no rule knows, or that are not in this log"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
