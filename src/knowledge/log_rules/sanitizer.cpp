// compute-sanitizer.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
#define SANITIZER R"(========= +)"
#define LEVEL R"((?:(?:Error|ERROR|Warning|WARNING|WARN): ?)?(?:\([\w ]+\) )?)"
// A place in a kernel, as it is written today, and as older releases wrote it with lines and without.
#define PLACE R"((?P<function>.+?)[+:]0x[0-9a-f]+(?: in (?P<file>.+?):(?P<line>\d+))?)"
#define OLD_PLACE R"((?:0x[0-9a-f]+ in )?(?P<file>(?:[A-Za-z]:)?[^:()]+):(?P<line>\d+):(?P<function>.+))"
#define OLD_BARE_PLACE R"(0x[0-9a-f]+ in (?P<function>.+))"
#define RACE SANITIZER LEVEL R"(Race reported between (?P<first>Read|Write) access at )"
#define HAZARD SANITIZER R"((?P<side>Read|Write) Thread \((?P<thread>[\d, ]+)\) at )"

std::vector<Message> sanitizer() {
  using enum Blame;
  using enum Role;
  using namespace code;
  constexpr std::string_view kRace = "a kernel has a {first:lower} of shared memory that races with other threads";
  constexpr std::string_view kHazard = "thread ({thread}) has a {side:lower} at {file}:{line}";
  return {
    {"========= ", SANITIZER R"(Invalid __(?P<space>global|shared|local)__ (?P<access>read|write|atomic) of size (?P<size>\d+))", cause, kIllegalAddress, application, "a kernel made an invalid {access} in {space} memory"},
    {"========= ", SANITIZER R"((?i:Out-of-range shared or local address|(?:Potential )?invalid (?:managed|__constant__|__shared__) |(?:Warp|Lane) (?:illegal|out.of.range) address|(?:Potential )?use.(?:after.free|before.alloc)|Tensor Memory .* is not allocated))", cause, kIllegalAddress, application, "a kernel accessed an illegal address"},
    {"========= ", SANITIZER R"((?i:(?:Misaligned shared or local|Warp misaligned) address))", cause, kMisalignedAddress, application, "a kernel accessed a misaligned address"},
    {"========= ", SANITIZER R"((?i:(?:User |Lane user |Warp hardware |Hardware )?stack overflow))", cause, kStackOverflow, application, "a kernel overflowed its stack"},
    {"========= ", SANITIZER R"((?i:(?:Warp )?(?:illegal instruction|invalid PC)))", cause, kIllegalInstruction, application, "a kernel ran an illegal instruction"},
    {"========= ", SANITIZER R"((?:Trace/breakpoint trap))", cause, kDeviceTrap, application, "a kernel gave up with a trap"},
    {"========= ", SANITIZER R"(Uninitialized __(?P<space>global|shared)__ memory (?P<access>read) of size (?P<size>\d+))", cause, kUninitialisedMemory, application, "a kernel read {space} memory that nothing had written"},
    {"========= ", RACE OLD_PLACE, cause, kDataRace, application, kRace},
    {"========= ", RACE OLD_BARE_PLACE, cause, kDataRace, application, kRace},
    {"========= ", RACE PLACE, cause, kDataRace, application, kRace},
    {"========= ", SANITIZER LEVEL R"((?:Race reported between|Potential \w+ hazard detected(?: at \w+ \w+ in block \((?P<block>[\d, ]+)\))?))", cause, kDataRace, application, "a kernel has threads that race on shared memory"},
    {"========= ", SANITIZER R"(and (?P<other>Read|Write) access at .* in (?P<place>[^\s:]+:\d+))", detail, {}, none, "it races with the {other:lower} at {place}"},
    {"========= ", HAZARD OLD_PLACE, detail, {}, none, kHazard},
    {"========= ", HAZARD R"((?P<function>.+?)\+0x[0-9a-f]+ in (?P<file>.+?):(?P<line>\d+))", detail, {}, none, kHazard},
    {"========= ", HAZARD R"((?:0x[0-9a-f]+ in )?(?P<function>[^+]+))", detail},
    {"========= ", SANITIZER R"(Barrier error detected\. Divergent thread\(s\) in (?P<scope>block|warp))", cause, kDataRace, application, "a kernel has a barrier that not all the threads of a {scope} reach", "move the barrier out of the branch, so that every thread that it waits for comes to it"},
    {"========= ", SANITIZER R"(Barrier error detected(?:\. (?P<why>Invalid arguments|Missing \w+))?)", cause, kDataRace, application, "a kernel misused a barrier: {why}", "check that its mask or its count names the threads that come to it, and that it is set up before its first use"},
    {"========= ", SANITIZER R"(Deadlock detected in (?:.*? in block \((?P<block>[\d,]+)\).*? at )" PLACE ")?", cause, kDataRace, application, "a kernel waits at a barrier for threads that never come", "check that every thread that the barrier waits for comes to it"},
    {"========= ", SANITIZER R"(Host API (?:uninitialized )?memory access)", cause, kCallFailed, application, "a copy or a memset went outside its allocation", "compare the call's address and size with what was allocated, and with what was filled"},
    {"========= ", SANITIZER R"(Uninitialized access .*on access by (?P<call>\w+))", detail, kUninitialisedMemory, application, "`{call}` read GPU memory that nothing had written, which may be only the padding of a struct"},
    {"========= ", SANITIZER R"((?:Malloc/Free [Ee]rror encountered ?: )?(?P<how>Double free|Invalid pointer to free|Heap corruption))", cause, kIllegalAddress, application, "a kernel misused `free` ({how})"},
    {"========= ", SANITIZER R"(Fatal UVM (?P<side>GPU|CPU) fault)", cause, kIllegalAddress, application, "the {side} used an address in managed memory that it may not", "check the index or the pointer, and that the host and the GPU do not use that memory at once"},
    {"========= ", SANITIZER R"(Warp assert)", cause, kDeviceAssert, application, "a kernel failed an assert"},
    {"========= ", SANITIZER "at " OLD_PLACE, detail},
    {"========= ", SANITIZER R"((?:at 0x[0-9a-f]+$|Device Frame: ?NVIDIA Internal))", detail},  // They name nothing.
    {"========= ", SANITIZER R"(at (?:0x[0-9a-f]+ in )?(?P<function>.+?)(?:[+:]0x[0-9a-f]+)?(?: in (?P<file>.+):(?P<line>\d+))?$)", detail},
    {"========= ", SANITIZER R"(by thread \((?P<thread>[\d,]+)\) in block \((?P<block>[\d,]+)\))", detail},
    {"========= ", SANITIZER R"((?:Address|Access (?:at|to)) 0x(?P<address>[0-9a-f]+) is misaligned)", detail, kMisalignedAddress, application, "a kernel accessed a misaligned address"},
    {"========= ", SANITIZER R"((?:Address|Access (?:at|to)) 0x(?P<address>[0-9a-f]+))", detail},
    {"========= ", SANITIZER R"(and is (?P<where>.* allocation .*))", detail, {}, none, "the address is {where}"},
    {"========= ", SANITIZER R"(Device Frame: ?(?P<caller>.+?)\+0x[0-9a-f]+ in (?P<caller_file>.+):(?P<caller_line>\d+)$)", detail},
    {"========= ", SANITIZER R"(Device Frame: ?(?:\S+:\d+:)?(?P<caller>.+?)(?:\+0x| \[0x| \(.* : 0x[0-9a-f]+\)$| in \S+:\d+$|$))", detail},
    {"========= ", SANITIZER R"(Leaked (?P<leaked>[\d,]+) bytes)", warning, kOutOfMemory, application, "the program never freed {leaked} bytes of GPU memory", "free what compute-sanitizer lists"},
    {"========= ", SANITIZER LEVEL R"((?P<why>Internal Sanitizer Error|Device not supported|GPU debugging features are disabled|Detected overflow of tracked|Maximum number of hazards reached|No attachable process found|Target application terminated before first instrumented API call|CUDA initialized before the Sanitizer|Confidential compute mode detected|CUDA Dynamic Parallelism is not supported))", symptom, kIncomplete, undetermined, "compute-sanitizer did not check all of the program: {why}", "see that line for the reason; its silence proves nothing until that is mended"},
    {"========= ", SANITIZER LEVEL R"(process didn't terminate successfully)", host_failure},
    {"========= ", SANITIZER R"((?:ERROR|RACECHECK) SUMMARY: (?P<errors>[1-9]\d*) )", symptom, kUnrecognisedError, undetermined, "compute-sanitizer counted errors ({errors}) that no rule knows, or that are not in this log"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
