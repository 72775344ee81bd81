#include "read/stored/job_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/host_list.h"
#include "base/signals.h"
#include "model/json/log_fields.h"
#include "model/json/survey_fields.h"
#include "read/log/line_meaning.h"
#include "read/stored/evidence_json.h"

namespace gpudiag {

void fields(auto& field, Is<Job> auto& job) {
  field("tool_version", job.tool_version);
  field("time", job.time);
  field("host", job.host);
  field("rank", job.rank);
  field("ranks", job.ranks);
  field("program", job.program);
  field("ended_at", job.ended_at);
  field("live_folder", job.live_folder);
  field("driver_wanted", job.driver_wanted);
  field("version_asked", job.version_asked);
  field("finished_ranks", job.finished_ranks);
  field("gpus", job.gpus);
  field("node", job.node);
  field("passive", job.passive);
  field("gaps", job.gaps);
  field("output", job.output);
  field("survived_at", job.survived_at);
  field("without_cuda", job.without_cuda);
}

void keep_output(std::optional<LogEvidence> output, const std::vector<std::string>& command, Job& job) {
  const std::string line = words::command_line(command);
  const Outcome& outcome = job.program.outcome.value();
  if (!output) output.emplace();
  std::ranges::move(std::exchange(output->gaps, {}), std::back_inserter(job.gaps));
  std::optional<LogEvent> death = compiler_death(line, ending_signal(outcome));
  if (death && std::ranges::none_of(output->events, code::is_compiler_failure, &LogEvent::code)) {
    death->quote = {.file = "the command", .line = 1, .text = line};
    output->events.push_back(std::move(*death));
  }
  if (output->events.empty()) return;
  const std::string source = wording::kSourceFile.capture(line, "source");
  for (LogEvent& event : output->events) {
    if (!source.empty() && code::is_compiler_failure(event.code) && event.facts.target.empty())
      add_missing(event.facts, {.command = line, .source = source});
  }
  job.output = std::move(output);
}

Result<> write_job(const fs::path& folder, const Job& job) {
  return write_evidence_file(folder / job_file::kJob, job);
}

Result<Job> read_job(const fs::path& folder) { return read_evidence_file<Job>(folder / job_file::kJob); }

Result<NewJobFolder> NewJobFolder::create(const fs::path& parent) {
  NewJobFolder folder;
  const fs::path absolute = fs::absolute(parent / "").parent_path();
  for (folder.was_there_ = absolute; !is_there(folder.was_there_) && folder.was_there_.has_relative_path();)
    folder.was_there_ = folder.was_there_.parent_path();
  std::string host = host_name();
  std::ranges::replace(host, '/', '_');
  // Another rank may end well, and remove the parents, between our making them and our using them.
  std::error_code code;
  for (int tries = 0; tries < 8; ++tries) {
    fs::create_directories(absolute, code);
    std::string path = absolute / fmt::format("gpudiag-{}-{}-XXXXXX", host, getpid());
    if (!code && mkdtemp(path.data()) != nullptr &&
        mkdir((fs::path(path) / job_file::kIncoming).c_str(), 0700) == 0) {
      folder.path_ = path;
      return folder;
    }
    if (!code) code = {errno, std::generic_category()};
    if (code != std::errc::no_such_file_or_directory) break;
  }
  return file_error("keep evidence in", parent, code);
}

void NewJobFolder::remove() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  for (fs::path made = path_.parent_path(); made != was_there_ && rmdir(made.c_str()) == 0;)
    made = made.parent_path();
}

}  // namespace gpudiag
