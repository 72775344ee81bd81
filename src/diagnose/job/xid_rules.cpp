#include "diagnose/job/xid_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/words.h"
#include "knowledge/xids.h"

namespace gpudiag {
namespace {

constexpr std::string_view kGpuIsCleared = "nothing points to the GPU";

constexpr double kBeforeSeconds = 60;  // An error can wait this long for a call to return it,
constexpr double kAfterSeconds = 15;   // and an Xid for a dump to be written.

bool is_the_gpus(const Xid& xid) {
  const XidKind* kind = find_xid(xid.number);
  return kind != nullptr && kind->blame != Blame::application && kind->blame != Blame::none;
}

bool is_a_programs(const Xid& xid) {
  const XidKind* kind = find_xid(xid.number);
  return kind != nullptr && kind->blame == Blame::application;
}

bool is_near(const Xid& xid, const ProcessResult& process) {
  if (process.state == ProcessResult::State::finished) return false;
  const double before = process.unix_seconds.value_or(xid.unix_seconds) - xid.unix_seconds;
  return before < kBeforeSeconds && before > -kAfterSeconds;
}

std::string listed(const std::vector<Xid>& xids) {
  std::set<int> numbers;
  for (const Xid& xid : xids) numbers.insert(xid.number);
  return fmt::format("Xid{} {}", numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

void weigh(const std::vector<Xid>& xids, Finding& finding) {
  if (xids.empty()) return;
  const auto known = [](const Xid& xid) { return find_xid(xid.number) != nullptr; };
  if (std::ranges::any_of(xids, is_the_gpus)) {
    if (finding.blame == Blame::application) finding.blame = Blame::undetermined;
    finding.notes.push_back(
        fmt::format("the driver raised {} then, so this may be the GPU's doing", listed(xids)));
  } else if (!std::ranges::all_of(xids, known) || std::ranges::none_of(xids, is_a_programs)) {
    finding.notes.push_back(
        fmt::format("the driver raised {} then; the kernel log has the details", listed(xids)));
  } else if (finding.blame == Blame::application || code::kLaunchFailure == finding.code) {
    if (std::exchange(finding.blame, Blame::application) != Blame::application)
      finding.confidence = Confidence::likely;
    finding.notes.push_back(
        fmt::format("the driver raised {}, as a program's own fault does; {}", listed(xids), kGpuIsCleared));
  }
}

Finding gpu_finding(const Xid& xid, bool with_a_failure, bool surely_used) {
  const XidKind& kind = *find_xid(xid.number);
  Finding finding{.code = kind.code,
                  .blame = kind.blame,
                  .confidence = surely_used ? Confidence::likely : Confidence::possible,
                  .message = fmt::format("{} (Xid {})", kind.meaning, xid.number),
                  .warning = !with_a_failure,
                  .gpu = xid.gpu,
                  .time = words::utc(xid.unix_seconds),
                  .help = {advice_for(kind)}};
  finding.notes.push_back(
      fmt::format("it was on {}, {}", xid.gpu,
                  surely_used ? "which the program used" : "which the program may not have used"));
  if (!with_a_failure) finding.notes.emplace_back("no process failed at that time");
  return finding;
}

}  // namespace

void weigh_xids(std::span<const std::string> listening_to, std::span<const std::string> used,
                const std::string& host, Report& report) {
  // A MIG instance has another UUID than the GPU that NVML listens to.
  const bool identified = std::ranges::find_first_of(used, listening_to) != used.end();
  std::vector<Xid> xids = report.xids;
  std::erase_if(xids, [&](const Xid& xid) { return identified && std::ranges::count(used, xid.gpu) == 0; });

  for (Finding& finding : report.findings) {
    const auto process = std::ranges::find(report.processes, finding.pid, &ProcessResult::pid);
    std::vector<Xid> near = xids;
    std::erase_if(near, [&](const Xid& xid) {
      return process == report.processes.end() || !is_near(xid, *process) ||
             (identified && !finding.gpu.empty() && finding.gpu != xid.gpu);
    });
    weigh(near, finding);
  }
  std::set<std::pair<std::string, int>> told;
  for (const bool with_a_failure : {true, false}) {
    for (const Xid& xid : xids) {
      const auto near = [&](const ProcessResult& process) { return is_near(xid, process); };
      if (!is_the_gpus(xid) || std::ranges::any_of(report.processes, near) != with_a_failure ||
          !told.emplace(xid.gpu, xid.number).second)
        continue;
      report.findings.push_back(gpu_finding(xid, with_a_failure, identified));
      report.findings.back().host = host;
    }
  }
}

void doubt_the_gpu(Finding& finding, std::string_view reason) {
  finding.confidence = std::max(finding.confidence, Confidence::likely);
  std::erase_if(finding.notes, [](const std::string& note) { return note.ends_with(kGpuIsCleared); });
  finding.notes.push_back(fmt::format("{}, so this may be its doing", reason));
}

}  // namespace gpudiag
