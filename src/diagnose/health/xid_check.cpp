// Recent Xids, by the rules for any log. A program's own say nothing against the node.
#include <fmt/format.h>

#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/health/check_table.h"
#include "diagnose/log/log_rules.h"
#include "knowledge/xids.h"
#include "read/log/log_reader.h"

namespace gpudiag::health {
namespace {

// An Xid's address has no function, and "0000:3b:00" is all that the forms share.
bool is_about(const std::string& line, const std::string& pci_address) {
  const std::string address = words::lower(pci_address.substr(0, pci_address.find('.')));
  return !address.empty() && words::lower(line).find(address) != std::string::npos;
}

Status status_of(const Finding& finding) {
  if (finding.warning || code::kUnrecognisedError == finding.code) return Status::warn;
  if (finding.xid == 154 && contains_pattern(finding.message, "Reset|Reboot")) return Status::fail;
  const XidKind* kind = find_xid(finding.xid.value_or(0));
  return kind == nullptr || needs_repair(*kind) ? Status::fail : Status::warn;
}

std::optional<Judgement> worst_in(const std::vector<std::string>& lines,
                                  const std::function<bool(const std::string&)>& counts) {
  EventTally tally;
  LogReader reader("kernel_log", tally);
  for (const std::string& line : lines) reader.feed((counts(line) ? line : "") + "\n");
  reader.finish();
  Report report;
  weigh_logs(tally.evidence(), report, [](Finding& finding) { return finding.blame != Blame::application; });
  if (report.findings.empty()) return std::nullopt;
  const auto failing = std::ranges::find(report.findings, Status::fail, status_of);
  const Finding& worst = failing != report.findings.end() ? *failing : report.findings[0];
  return found(status_of(worst), worst);
}

std::optional<Judgement> heard_under_load(const GpuFacts& facts) {
  for (const Xid& xid : facts.all.xids) {
    const XidKind* kind = find_xid(xid.number);
    if (xid.gpu != facts.nvml.text("uuid") || kind == nullptr || kind->blame == Blame::application ||
        kind->blame == Blame::none)
      continue;
    return found(needs_repair(*kind) ? Status::fail : Status::warn,
                 {.code = kind->code,
                  .blame = kind->blame,
                  .message = fmt::format("{} (Xid {}) during the load", kind->meaning, xid.number),
                  .help = {advice_for(*kind)},
                  .xid = xid.number});
  }
  return std::nullopt;
}

}  // namespace

Judgement xids(const GpuFacts& facts) {
  const KernelLog& log = facts.all.survey.passive.value().kernel_log;
  const auto is_its = [&](const std::string& line) { return is_about(line, facts.gpu.pci_address); };
  const std::optional<Judgement> logged = worst_in(log.lines, is_its);
  const std::optional<Judgement> heard = heard_under_load(facts);
  if (logged && (logged->status == Status::fail || !heard)) return *logged;
  if (heard) return *heard;
  if (!log.problem.empty()) return skip(log.problem);
  if (facts.gpu.pci_address.empty()) return skip("the GPU's address is not known");
  return passed(fmt::format("none{} in the last {} minutes",
                            std::ranges::any_of(log.lines, is_its) ? " but programs' own" : "",
                            facts.limits[limit::kXidMinutes]));
}

// A GPU that has failed may have left the list, but so have those of other jobs.
std::optional<Judgement> other_xids(const CheckEvidence& evidence) {
  const Node& node = evidence.survey.node;
  if (node.visible_devices) return std::nullopt;
  std::optional<Judgement> worst =
      worst_in(evidence.survey.passive.value().kernel_log.lines, [&](const std::string& line) {
        return std::ranges::none_of(node.gpus,
                                    [&](const Gpu& gpu) { return is_about(line, gpu.pci_address); });
      });
  if (!worst) return std::nullopt;
  worst->status = Status::warn;
  worst->detail += ", on a device that is not among those checked";
  return worst;
}

}  // namespace gpudiag::health
