#include "collect/watch/held_visits.h"

#include <fmt/format.h>

#include "base/sha256.h"
#include "collect/held/capture_taking.h"
#include "collect/held/index_reading.h"
#include "model/capture_folder.h"
#include "read/stored/process_folder.h"

namespace gpudiag {

HeldVisits::HeldVisits(const Observation& observation, Keeping keeping, Job& job)
    : longest_hold_(observation.longest_hold),
      wanted_(observation.capture),
      keeping_(std::move(keeping)),
      job_(job),
      listener_(listen_for_held_processes(observation.live_folder)) {}

void HeldVisits::attend(ProcessTable& table) {
  while (std::optional<HeldProcess> held = HeldProcess::accept(listener_, longest_hold_)) {
    table.update();  // Its dump may be newer than the last look.
    if (const auto process = table.processes().find(held->pid()); process != table.processes().end())
      visit(std::move(held), process->second);
  }
}

void HeldVisits::visit(std::optional<HeldProcess> held, Watched& process) {
  if (process.witnessed.stalled_seconds || !held) return;
  ProcessEvidence seen{.witnessed = process.witnessed, .recording = process.recording()};
  seen = with_dump(std::move(seen), process.dump);
  const bool is_at_a_fault = held->is_at_a_fault();
  const std::optional<GuiltyLaunch> guilty =
      is_at_a_fault ? keeping_.rules.guilty_launch(seen) : std::nullopt;
  if (is_at_a_fault && !keeping_.no_values)
    survey_indices(*held, keeping_.rules.index_questions(seen), process.witnessed);
  const bool is_wanted = wanted_ && is_at_a_fault == wanted_->kernel.empty();
  const bool is_the_first = is_wanted && !std::exchange(has_tried_, true);
  if (is_the_first) capture(*held, seen, guilty);
  held.reset();

  // The launch that `--capture-kernel` chose may fault after all.
  const bool has_failed =
      taken_ && guilty && taken_->pid == process.pid &&
      (is_the_first || (guilty->launch != nullptr && guilty->launch->number == taken_->launch));
  if (taken_ && is_at_a_fault && !has_failed && !wanted_.value().kernel.empty())
    job_.gaps.push_back({"a capture of the fault",
                         "the launch that `--capture-kernel` chose is not known to be the guilty one", true});
  if (!has_failed) return;
  seen.witnessed = process.witnessed;
  if (const Result<> added = add_diagnosis(std::move(seen)); !added) give_up(added.error().message);
}

std::string HeldVisits::why_nothing_to_capture(const HeldProcess& held, const ProcessEvidence& seen,
                                               bool knows_the_launch) const {
  if (seen.recording && !seen.recording->has_arguments)
    return "a driver before 550 cannot say where a kernel's arguments lie";
  if (!held.is_at_a_fault() || knows_the_launch) return {};
  if (seen.dump) return "the dump does not single out one launch; `--mode trace` may";
  return job_.program.mode == Mode::dump
             ? "the driver wrote no dump, and no one launch is known to be guilty; `--mode trace` needs none"
             : "no one kernel is known to be guilty; `--mode dump` names it, even in a graph";
}

void HeldVisits::capture(HeldProcess& held, const ProcessEvidence& seen,
                         const std::optional<GuiltyLaunch>& guilty) {
  if (const std::string why = why_nothing_to_capture(held, seen, guilty.has_value()); !why.empty()) {
    give_up(why);
    return;
  }
  const CaptureOptions& wanted = wanted_.value();
  Result<LaunchCapture> capture =
      take_capture(held, seen.recording, guilty ? &*guilty : nullptr, wanted.folder, wanted.limit_bytes);
  const Result<> written = capture ? write_capture(wanted.folder, *capture) : capture.error();
  if (!written) {
    give_up(written.error().message);
    return;
  }
  for (const Gap& gap : capture->left_out)
    job_.gaps.push_back({"from the capture, " + gap.what, gap.why, true});
  job_.program.capture = wanted.folder;
  taken_ = {std::move(*capture), held.pid(), seen.recording ? seen.recording->launch_count + 1 : 0};
}

Result<> HeldVisits::add_diagnosis(ProcessEvidence seen) {
  const fs::path& folder = wanted_.value().folder;
  seen.witnessed.host = job_.host;
  seen.witnessed.no_values = keeping_.no_values;
  seen.witnessed.dumps_on = job_.program.mode == Mode::dump;
  const Report report = keeping_.rules.report({.evidence = with_host_lines(std::move(seen))});
  LaunchCapture& capture = taken_.value().capture;
  const std::string json = render_json(report);
  capture.has_failure = !report.findings.empty();
  capture.report_sha256 = sha256(json);
  const Result<> written = write_file(folder / capture_file::kReport, json, Readers::owner_only);
  return written ? write_capture(folder, capture) : written;
}

void HeldVisits::give_up(const std::string& why) { job_.gaps.push_back({"the capture", why}); }

void HeldVisits::finish(bool has_failed) {
  if (!wanted_ || has_tried_) return;
  if (!wanted_->kernel.empty()) {
    give_up(fmt::format("no process made launch {} of a kernel called `{}`, outside a graph", wanted_->launch,
                        wanted_->kernel));
  } else if (has_failed) {
    give_up("no process was held at a kernel's fault; `--capture-kernel` saves a launch that raises none");
  }
}

}  // namespace gpudiag
