#include "diagnose/job/finding_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/host_list.h"
#include "diagnose/blame.h"
#include "diagnose/job/host_clocks.h"
#include "diagnose/verdict.h"

namespace gpudiag {
namespace {

// The least comes first.
struct Precedence {
  int status = 0;
  bool only_printed = false;  // Nothing but a program's output shows it.
  double seconds = 0;         // When its process failed. The GPU's own errors have none, and so lead.

  auto operator<=>(const Precedence&) const = default;
};

std::string text_of(const Stack& stack) {
  std::string text;
  for (const SourceFrame& frame : stack)
    text += fmt::format("{}:{}:{}\n", frame.file, frame.line.value_or(0), frame.function);
  return text;
}

// The same for findings that are one failure in several processes. What speaks of a node is never one with
// another node's.
std::string identity_of(const Finding& finding) {
  const Kernel kernel = finding.kernel.value_or(Kernel());
  const bool is_of_a_node = is_the_gpus_own(finding) || (!finding.pid && !finding.log);
  return fmt::format("{} {} {}\n{}\n{}\n{}\n{}\n{} {}", finding.code, precedence_of(status_of(finding)),
                     finding.log && !finding.pid, kernel.name, text_of(kernel.launched_from),
                     text_of(finding.source), finding.source.empty() ? finding.message : "",
                     is_of_a_node ? short_host(finding.host) : "", is_of_a_node ? finding.gpu : "");
}

}  // namespace

void order_findings(JobAccount& job) {
  const HostClocks clocks(job.processes);
  std::map<ProcessId, double> times;
  for (const ProcessResult& process : job.processes) {
    double& time = times.try_emplace(id_of(process), clocks.time_of(process)).first->second;
    time = std::min(time, clocks.time_of(process));
  }
  std::vector<std::pair<Precedence, Finding*>> order;
  for (Finding& finding : job.findings) {
    const auto time = times.find(id_of(finding));
    const bool is_timed = (finding.pid || finding.log) && time != times.end();
    order.emplace_back(Precedence{.status = precedence_of(status_of(finding)),
                                  .only_printed = finding.log && !finding.pid && !is_the_gpus_own(finding),
                                  .seconds = is_timed ? time->second : 0},
                       &finding);
  }
  std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });
  std::vector<Finding> distinct;
  std::unordered_map<std::string, std::size_t> places;
  for (const auto& [precedence, finding] : order) {
    const auto [place, is_new] = places.try_emplace(identity_of(*finding), distinct.size());
    if (is_new) {
      distinct.push_back(std::move(*finding));
      continue;
    }
    Finding& first = distinct[place->second];
    first.last_time =
        std::max({first.last_time, finding->last_time, finding->time > first.time ? finding->time : ""});
  }
  job.findings = std::move(distinct);
}

}  // namespace gpudiag
