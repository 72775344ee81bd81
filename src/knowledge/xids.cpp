#include "knowledge/xids.h"

#include <algorithm>

namespace gpudiag {
namespace {

using Blame::application, Blame::environment, Blame::hardware, Blame::undetermined;
using XidAction::debug_program, XidAction::repair, XidAction::restart_program, XidAction::see_its_line;
using namespace code;

constexpr auto kXids = std::to_array<XidKind>({
    {8, restart_program, undetermined, "the GPU's work stalled"},
    {13, debug_program, application, "a kernel raised an exception", kLaunchFailure},
    {31, debug_program, application, "a kernel used an unmapped address", kIllegalAddress},
    {32, restart_program, undetermined, "the GPU was given a bad stream of commands"},
    {38, restart_program, environment, "the driver's firmware failed"},
    {43, debug_program, application, "a program's work was stopped after its fault", kLaunchFailure},
    {44, restart_program, environment, "an engine failed in a context switch"},
    {45, XidAction::none, Blame::none, "a program's work was torn down", kGpuError,
     "act on the Xid before it; alone, it is a program that was killed"},
    {46, repair, undetermined, "the GPU stopped processing"},
    {48, repair, hardware, "GPU memory had an uncorrectable ECC error", kEccUncorrectable,
     "drain the node, and have the GPU reset"},
    {54, repair, hardware, "the GPU lacks its auxiliary power", kGpuError, "check its power cables"},
    {61, repair, undetermined, "the GPU's microcontroller met a breakpoint"},
    {62, repair, undetermined, "the GPU's microcontroller halted"},
    {63, XidAction::none, Blame::none, "a bad row of memory was recorded for remapping", kGpuError,
     "have the GPU reset when it is idle, which completes the remapping"},
    {64, repair, hardware, "a bad row of memory could not be recorded for remapping", kRowRemapFailure,
     "drain the node and go to the vendor; once the spare rows are used up, a reset is no cure"},
    {68, restart_program, undetermined, "the video decoder raised an exception"},
    {69, restart_program, undetermined, "the graphics engine met a class error"},
    {74, repair, hardware, "an NVLink failed, perhaps at its far end", kNvlinkError},
    {79, repair, hardware, "the GPU has fallen off the bus", kFallenOffBus, "have the host restarted"},
    {92, XidAction::none, Blame::none, "ECC is correcting errors at a high rate", kGpuError,
     "tell the vendor if it goes on"},
    {93, XidAction::none, Blame::none, "the InfoROM has passed its limit of writes", kGpuError,
     "tell the vendor"},
    {94, restart_program, hardware, "a memory error was contained to one program", kEccUncorrectable},
    {95, repair, hardware, "a memory error could not be contained", kEccUncorrectable},
    {109, repair, undetermined, "a context switch timed out", kContextSwitchTimeout},
    {110, repair, undetermined, "the GPU had a security fault"},
    {119, repair, undetermined, "the GPU's GSP firmware did not answer", kGspError},
    {120, repair, undetermined, "the GPU's GSP firmware failed", kGspError},
    {121, XidAction::none, Blame::none, "an error on the link to the CPU was corrected", kGpuError,
     "nothing need be done"},
    {136, repair, hardware, "a link failed its training", kNvlinkError},
    {137, debug_program, application, "a program made an NVLink access that it may not", kIllegalAddress},
    {140, repair, hardware, "the firmware could not handle an ECC error", kEccUncorrectable},
    {143, repair, hardware, "the GPU failed to initialise"},
    {154, see_its_line, Blame::none, "the action that the GPU needs for recovery changed", kGpuError,
     "do what its line in the kernel log names"},
    {155, repair, undetermined, "an NVLink went down", kNvlinkError},
    {156, repair, undetermined, "the GPU retired one of its units"},
    {158, repair, undetermined, "the GPU had a fatal timeout"},
    {171, repair, hardware, "the GPU's DRAM had an uncorrectable ECC error", kEccUncorrectable},
    {172, repair, hardware, "the GPU's SRAM had an uncorrectable ECC error", kEccUncorrectable},
});

// Whether one of these is fatal stands only in its line of the kernel log.
constexpr XidKind kNvlink5 = {
    144,          see_its_line,
    undetermined, "an NVLink unit reported an error",
    kNvlinkError, "read its line in the kernel log, and have the GPU reset if it says `Fatal`"};

std::string_view usual_advice(XidAction action) {
  if (action == debug_program)
    return "run the program as `gpudiag exec -- PROGRAM`, which names the kernel and the line";
  return action == restart_program ? "run the program again" : "have the GPU reset";
}

}  // namespace

const XidKind* find_xid(int number) {
  if (number >= 144 && number <= 150) return &kNvlink5;
  const auto* found = std::ranges::find(kXids, number, &XidKind::number);
  return found == kXids.end() ? nullptr : found;
}

bool is_the_gpus(const XidKind& kind) { return kind.blame != application && kind.blame != Blame::none; }

bool needs_repair(int number, bool line_asks_for_reset) {
  const XidKind* kind = find_xid(number);
  return kind != nullptr && (kind->action == repair || (kind->action == see_its_line && line_asks_for_reset));
}

std::string advice_for(const XidKind& kind) {
  const std::string first = is_the_gpus(kind) ? "run `nvidia-bug-report.sh` before any reboot, then " : "";
  return first + std::string(kind.advice.empty() ? usual_advice(kind.action) : kind.advice);
}

}  // namespace gpudiag
