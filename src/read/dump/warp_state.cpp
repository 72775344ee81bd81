#include "read/dump/warp_state.h"

#include <bit>

namespace gpudiag::dump {
namespace {

constexpr std::size_t kLanes = 32;
constexpr std::size_t kMostCallers = 64;

}  // namespace

WarpState::WarpState(const Sections& sections, const Section& table, std::size_t row)
    : warp(table.at<CudbgWarpTableEntry>(row)),
      block(sections.parent(table).at<CudbgCTATableEntry>(table.row)),
      device(sections.parent(sections.parent(table)).row),
      sections_(&sections),
      lanes_(&sections.child(table, row, CUDBG_SHT_LN_TABLE)),
      uniform_registers_(sections.child(table, row, CUDBG_SHT_DEV_UREGS).bytes) {
  for (std::size_t lane = 0; lane < std::min(lanes_->rows(), kLanes); ++lane) {
    if (!is_active(lanes_->at<CudbgThreadTableEntry>(lane))) continue;
    leader_row_ = lane;
    break;
  }
  leader = lanes_->at<CudbgThreadTableEntry>(leader_row_);
}

bool WarpState::is_active(const CudbgThreadTableEntry& lane) const {
  return lane.ln < kLanes && ((warp.activeLanesMask >> lane.ln) & 1U) != 0;
}

Warp WarpState::summary() const {
  Warp summary{.block = {block.blockIdxX, block.blockIdxY, block.blockIdxZ}};
  summary.threads_complete =
      std::cmp_equal(lanes_->rows(), std::popcount(warp.validLanesMask)) && has_threads();
  if (warp.sharedMemSize != 0) summary.shared_bytes = warp.sharedMemSize;
  return summary;
}

Warp WarpState::active_threads() const {
  Warp active = summary();
  for (const auto& [thread, address] : threads()) {
    if (thread.active) active.threads.push_back({thread.thread, ThreadAccess::Ran::yes});
  }
  return active;
}

std::vector<std::pair<sass::StoppedThread, std::uint64_t>> WarpState::threads() const {
  std::vector<std::pair<sass::StoppedThread, std::uint64_t>> all;
  for (std::size_t row = 0; row < std::min(lanes_->rows(), kLanes); ++row) {
    const auto lane = lanes_->at<CudbgThreadTableEntry>(row);
    all.emplace_back(
        sass::StoppedThread{.thread = {lane.threadIdxX, lane.threadIdxY, lane.threadIdxZ},
                            .block = {block.blockIdxX, block.blockIdxY, block.blockIdxZ},
                            .active = is_active(lane),
                            .registers = sections_->child(*lanes_, row, CUDBG_SHT_DEV_REGS).bytes,
                            .predicates = sections_->child(*lanes_, row, CUDBG_SHT_DEV_PRED).bytes,
                            .uniform_registers = uniform_registers_},
        lane.virtualPC);
  }
  return all;
}

std::optional<Stack> WarpState::callers(const Cubins& cubins, std::uint64_t kernel_entry) const {
  const Section& frames = sections_->child(*lanes_, leader_row_, CUDBG_SHT_BT);
  Stack stack;
  std::uint64_t shown = 0;
  for (std::size_t level = 0, calls = 0; level < frames.rows(); ++level) {
    const std::uint64_t call =
        frames.at<CudbgBacktraceTableEntry>(level).virtualReturnAddress - sass::kInstructionBytes;
    const std::optional<CodePlace> place = cubins.find(call);
    if (!place) return std::nullopt;
    const int architecture = place->cubin->architecture();
    const sass::Instruction instruction(place->function->code.substr(call - place->function->address),
                                        architecture);
    if (!sass::is_known_architecture(architecture) || instruction.flow().kind != sass::Flow::Kind::call)
      return std::nullopt;

    const bool outermost = place->function->address == kernel_entry;
    // A recursion shows its call once.
    if (std::exchange(shown, call) != call && (calls++ < kMostCallers || outermost)) {
      const Stack source = place->cubin->source(call, *place->function);
      stack.insert(stack.end(), source.begin(), source.end());
    }
    if (outermost) return stack;
  }
  return std::nullopt;
}

}  // namespace gpudiag::dump
