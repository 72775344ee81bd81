#include "read/sass/fault_path.h"

#include <algorithm>
#include <map>
#include <set>

#include "read/sass/opcodes.h"

namespace gpudiag::sass {
namespace {

using Positions = std::set<std::size_t>;

constexpr std::size_t kLongestRun = 512;
constexpr std::size_t kMostInstructions = 20000;  // Past this, a path could do anything.

// The edges that can be followed from the fault. An instruction that may lead anywhere leads to `stop`.
std::multimap<std::size_t, std::size_t> explore(const Code& code, std::size_t fault, std::size_t stop,
                                                bool stalls) {
  std::multimap<std::size_t, std::size_t> edges;
  Positions seen;
  for (std::vector pending = {fault}; !pending.empty() && seen.size() < kMostInstructions;) {
    const std::size_t at = pending.back();
    pending.pop_back();
    if (at >= code.size() || !seen.insert(at).second) continue;
    const Instruction instruction = code[at];
    if (stalls && at != fault && instruction.waits_for(code[fault])) continue;
    const auto leads_to = [&](std::size_t next) {
      edges.emplace(at, next);
      pending.push_back(next);
    };
    const Flow flow = instruction.flow();
    const bool certain = flow.plain && instruction.guard().always();
    if (flow.kind == Flow::Kind::anywhere) leads_to(stop);
    if (flow.kind == Flow::Kind::branch) leads_to(code.target(at).value_or(stop));
    if (flow.kind == Flow::Kind::call && code.target(at)) leads_to(*code.target(at));
    if (!certain || (flow.kind != Flow::Kind::branch && flow.kind != Flow::Kind::exit)) leads_to(at + 1);
  }
  if (seen.size() == kMostInstructions) edges.emplace(code.size(), stop);
  return edges;
}

// The instructions from which some edges lead to `stop`: those that may have run.
Positions leading_to(const std::multimap<std::size_t, std::size_t>& edges, std::size_t stop) {
  std::multimap<std::size_t, std::size_t> backwards;
  for (const auto& [from, to] : edges) backwards.emplace(to, from);
  Positions found;
  for (std::vector pending = {stop}; !pending.empty();) {
    auto [edge, end] = backwards.equal_range(pending.back());
    for (pending.pop_back(); edge != end; ++edge) {
      if (found.insert(edge->second).second) pending.push_back(edge->second);
    }
  }
  return found;
}

}  // namespace

Code::Code(std::string_view bytes, int architecture)
    : bytes_(bytes), architecture_(architecture), entered_(size()) {
  for (std::size_t position = 0; position < size(); ++position) {
    if (const std::optional<std::size_t> to = target(position)) entered_[*to] = true;
    // An indirect branch may enter anywhere. A return enters after a call, which ends a run anyway.
    const Instruction instruction = (*this)[position];
    if (instruction.flow().kind == Flow::Kind::anywhere && instruction.opcode() != kRet) {
      entered_.assign(size(), true);
      break;
    }
  }
}

std::optional<std::size_t> Code::target(std::size_t position) const {
  const std::optional<std::int64_t> distance = (*this)[position].flow().distance;
  if (!distance) return std::nullopt;
  const std::size_t to = position + 1 + static_cast<std::size_t>(*distance / std::int64_t{kInstructionBytes});
  return to < size() ? std::optional(to) : std::nullopt;
}

std::size_t Code::run_start(std::size_t position) const {
  std::size_t start = position;
  for (; start > 0 && !entered_[start] && position - start < kLongestRun; --start) {
    const Flow::Kind before = (*this)[start - 1].flow().kind;
    if (before == Flow::Kind::call || before == Flow::Kind::anywhere || before == Flow::Kind::reconverge)
      break;
  }
  return start;
}

FaultPath trace_path(const Code& code, std::size_t fault, std::size_t stop, bool stalls) {
  const auto edges = explore(code, fault, stop, stalls);
  const Positions ran = leading_to(edges, stop);
  FaultPath path{
      .possible = !ran.empty() || stop == fault, .reconvergences = 0, .overwritten = code[fault].may_write()};
  bool single_path = true;
  for (const std::size_t at : ran) {
    const Flow flow = at < code.size() ? code[at].flow() : Flow{Flow::Kind::anywhere};
    const bool opaque = flow.kind == Flow::Kind::anywhere || flow.kind == Flow::Kind::call;
    path.overwritten |= opaque ? Registers::all() : code[at].may_write();
    if (flow.kind == Flow::Kind::reconverge && path.reconvergences) ++*path.reconvergences;
    path.threads_may_have_joined |= opaque || flow.kind == Flow::Kind::reconverge;
    path.threads_may_have_left |= opaque || flow.kind == Flow::Kind::exit || flow.kind == Flow::Kind::branch;
    single_path &=
        !opaque && flow.plain && flow.kind != Flow::Kind::branch && flow.kind != Flow::Kind::diverge;
  }
  if (!single_path) path.reconvergences.reset();
  path.straight = single_path && stop > fault && stop < code.size() && code.run_start(stop) <= fault;
  return path;
}

}  // namespace gpudiag::sass
