#include "diagnose/process/index_rules.h"

#include <fmt/format.h>

#include "base/words.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// The GPU stands still while it is read. But where the kernel had ended before the dump began, so may others
// have.
bool may_have_changed(const ProcessEvidence& evidence, const Finding& finding) {
  if (!evidence.dump || evidence.dump->stops.empty() || evidence.dump->stops[0].grid.grid) return false;
  const std::optional<std::uint64_t> launch = finding.kernel.value_or(Kernel()).launch;
  const auto is_later = [&](const Call& call) { return !call.error && call.launches_before >= launch; };
  return !evidence.recording || launch != evidence.recording->launch_count ||
         std::ranges::any_of(evidence.recording->calls, is_later);
}

std::string survey_text(const IndexSurvey& survey) {
  const std::string value =
      fmt::format("{} at element {}", survey.value.value_or(0), words::number(survey.element.value_or(0)));
  const std::string bound = words::signed_number(survey.bound);
  const std::string limit = survey.unit.empty()
                                ? fmt::format("{} is {}", survey.holder, bound)
                                : fmt::format("{} has {} {}", survey.holder, bound, survey.unit);
  if (survey.basis == IndexSurvey::Basis::sizes)
    return fmt::format("the bad index is likely {} of argument {}, since {}", value, survey.argument, limit);
  return fmt::format("{} {}, and {}", survey.ignored ? "label" : "index", value, limit);
}

}  // namespace

std::string tally_text(const IndexSurvey& survey) {
  if (!survey.count) return {};
  return fmt::format("; {} of {} {} out of range", words::number(survey.out_of_range),
                     words::number(*survey.count), survey.out_of_range == 1 ? "is" : "are");
}

void add_surveyed_index(const ProcessEvidence& evidence, Finding& finding) {
  const Witnessed& witnessed = evidence.witnessed;
  if (!code::is_kernel_fault(finding.code) || (finding.value && finding.value->index)) return;
  if (!witnessed.unread_because.empty())
    finding.notes.push_back("the kernel's indices could not be read: " + witnessed.unread_because);
  const std::optional<IndexSurvey>& survey = witnessed.indices;
  if (!survey || survey->basis == IndexSurvey::Basis::load || witnessed.no_values) return;
  finding.value = {.index = survey->value,
                   .argument = survey->argument,
                   .element = survey->element,
                   .bound = static_cast<std::uint64_t>(survey->bound),
                   .out_of_range = survey->out_of_range,
                   .count = survey->count};
  std::string note = survey_text(*survey) + tally_text(*survey);
  if (may_have_changed(evidence, finding)) note += "; but later work had run, and may have changed them";
  finding.notes.insert(finding.notes.begin(), std::move(note));
}

}  // namespace gpudiag
