#include "diagnose/unread.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/fleet/earlier_fleets.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"

namespace gpudiag {

void account_for_unread(const Evidence& evidence, Diagnosis& diagnosis) {
  std::vector<Unread> unread;
  for (const LogEvidence& log : evidence.logs) {
    for (const Gap& gap : log.gaps) unread.push_back({gap});
  }
  for (const EarlierReport& fleet : evidence.fleets)
    unread.push_back({gap_for_earlier_fleet(fleet, evidence)});
  unread.insert(unread.end(), evidence.unread.begin(), evidence.unread.end());
  if (unread.empty()) return;
  std::optional<EvidenceSummary>& files = diagnosis.report.evidence;
  if (!files) files.emplace();
  // What matters is named first, since text shows only a few.
  std::ranges::stable_partition(unread, [](const Unread& each) { return !each.gap.harmless; });
  for (const Unread& each : unread) files->missing.push_back(each.gap);

  std::erase_if(unread, [](const Unread& each) { return each.gap.harmless; });
  if (unread.empty()) return;
  if (diagnosis.is_fleet) {
    const std::string unused = fmt::format("; {} could not be used", words::counted(unread.size(), "file"));
    // Of many nodes, some are always cut off as they write. `--expect-hosts` asks for each of them.
    const bool only_reports = std::ranges::all_of(unread, &Unread::is_report);
    for (Claim& claim : diagnosis.claims) claim.summary += unused;
    diagnosis.doubts.push_back({only_reports ? Status::warn : Status::unknown, diagnosis.assurance + unused});
    return;
  }
  const auto is_a_warning = [](const Claim& claim) { return claim.status == Status::warn; };
  if (!std::ranges::all_of(diagnosis.claims, is_a_warning)) return;
  diagnosis.claims.push_back(claim_of(
      {.code = code::kIncomplete,
       .message = "what could be read shows no GPU failure, but the rest is missing",
       .notes = {fmt::format("{}: {}", unread[0].gap.what, unread[0].gap.why)},
       .help = {"make that readable and explain it too or, if it is no evidence, name only the others"}}));
}

}  // namespace gpudiag
