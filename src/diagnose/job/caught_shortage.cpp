#include "diagnose/job/caught_shortage.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/words.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// A library may catch the error and raise it again in its own words, and a parent speaks for its child.
const Pattern kMayBeTheSameError =
    R"((?i:memory|\bOOM\b|batch.size)|CalledProcessError|ChildFailedError|Process\w+Exception|BrokenProcessPool)";
// Any other program, such as a script, may have sent its children's errors elsewhere.
const Pattern kPythonProgram = R"((?:^|/)(?:python[\d.]*|pytest)$|\.py$)";

bool is_a_shortage(const Finding& finding) { return code::kOutOfMemory == finding.code && !finding.warning; }

bool may_tell_of_the_shortage(const LogEvent& event) {
  return code::kOutOfMemory == event.code ? event.role != Role::handled
                                          : kMayBeTheSameError.occurs_in(event.quote.text);
}

bool has_an_exception(const LogEvidence& output, std::optional<int> rank) {
  return std::ranges::any_of(output.events, [&](const LogEvent& event) {
    const bool may_be_its_own = !rank || event.ranks.empty() || event.ranks.contains(*rank);
    return event.role == Role::host_failure && !event.traceback.empty() && may_be_its_own;
  });
}

}  // namespace

void weigh_shortage_by_output(const Job& job, ProcessDigest& digest) {
  const auto shortage = std::ranges::find_if(digest.findings, is_a_shortage);
  const bool is_python = std::ranges::count(digest.software, "python", &Software::name) != 0;
  if (shortage == digest.findings.end() || !is_python || !digest.result) return;
  if (job.output && std::ranges::any_of(job.output->events, may_tell_of_the_shortage)) return;

  ProcessResult& process = *digest.result;
  if (job.output && has_an_exception(*job.output, process.rank) && process.exit_status) {
    digest.findings.erase(shortage);
    if (!digest.findings.empty()) return;
    process.state = ProcessResult::State::ended;
    process.summary = words::ending({.exit_status = process.exit_status});
  } else if (!job.errors_read) {
    shortage->notes.emplace_back(
        "gpudiag did not see what the program printed: if it ended in another error, it had handled this "
        "one");
  } else if (kPythonProgram.occurs_in(job.program.name)) {
    shortage->confidence = Confidence::possible;
    shortage->notes.emplace_back("the program did not print this error, so it may have handled it");
  }
}

}  // namespace gpudiag
