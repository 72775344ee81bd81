#include "collect/watch/observed_run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "base/words.h"
#include "collect/sanitizer.h"
#include "collect/watch/watch.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

Child under(Watch& watch, ObservedChild program) {
  Child child = std::move(program.child);
  const Result<std::vector<std::string>> before =
      program.sanitize ? sanitizer_command(*program.sanitize, fs::absolute(program.folder) / kSanitizerLog)
                       : Error();
  if (before) child.command.insert(child.command.begin(), before->begin(), before->end());
  child.output_file = program.folder / process_file::kOutput;
  child.error_file = program.folder / process_file::kErrors;
  child.may_dump = program.mode == Mode::dump;
  child.look = [&watch] { return watch.look(); };
  child.environment["CUDA_INJECTION64_PATH"] = std::nullopt;  // Another tool's would keep dumps from working.
  for (auto& [name, value] : watch.environment()) child.environment[name] = std::move(value);
  return child;
}

Result<> collect(Watch& watch, const Child& child, const Outcome& outcome) {
  spdlog::debug("`{}` {} ({} s)", printable(fmt::to_string(fmt::join(child.command, " "))),
                printable(words::ending(outcome)), outcome.seconds);
  watch.look();
  Result<> kept = watch.collector().finish_only(watch.table(), outcome);
  watch.remove_incoming();
  return kept;
}

}  // namespace

Result<std::vector<Outcome>> run_observed_all(std::vector<ObservedChild> programs) {
  std::vector<Job> jobs(programs.size());
  std::vector<std::unique_ptr<Watch>> watches;
  std::vector<Child> children;
  for (ObservedChild& program : programs) {
    Job& job = jobs[watches.size()];
    if (program.sanitize) program.mode = Mode::sanitize;
    job.program.mode = program.mode;
    Result<std::unique_ptr<Watch>> watch = Watch::start(
        fs::absolute(program.folder), job,
        {.observation = {.mode = program.mode,
                         .after_dump = program.outlives_its_dump ? AfterDump::sees_error : AfterDump::aborts,
                         .longest_hold = program.rules ? kUsualHold : std::chrono::milliseconds()},
         .keeping = {.rules = program.rules.value_or(ProcessRules())},
         .count = ProcessTable::Count::one});
    if (!watch) return watch.error();
    children.push_back(under(*watches.emplace_back(std::move(*watch)), std::move(program)));
  }
  std::vector<Outcome> outcomes = supervise_all(children);
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (const Result<> kept = collect(*watches[i], children[i], outcomes[i]); !kept) return kept.error();
  }
  return outcomes;
}

Result<Outcome> run_observed(Child child, Mode mode, const fs::path& folder) {
  const Result<std::vector<Outcome>> outcomes = run_observed_all({{std::move(child), mode, folder}});
  if (!outcomes) return outcomes.error();
  return outcomes->at(0);
}

}  // namespace gpudiag
