#include "read/stored/sanitizer_log.h"

#include "base/pattern.h"
#include "read/log/log_reader.h"

namespace gpudiag {
namespace {

const Pattern kSanitizerSummary = "========= (?:ERROR|RACECHECK) SUMMARY";

}  // namespace

LogEvidence read_sanitizer_log(const fs::path& log, std::optional<LogEvidence> output) {
  std::vector<Gap> gaps = output ? std::exchange(output->gaps, {}) : std::vector<Gap>();
  const Result<MappedFile> file = MappedFile::open(log);
  const std::string_view text = file ? file->bytes() : "";
  if (!kSanitizerSummary.occurs_in(text))
    gaps.push_back({"compute-sanitizer's summary", "it did not get to the end of its checks"});
  EventTally tally;
  LogReader reader(log.filename(), tally);
  reader.feed(text);
  reader.finish();
  if (output) tally.add_all(std::move(*output));
  LogEvidence all = tally.evidence();
  all.gaps = std::move(gaps);
  return all;
}

}  // namespace gpudiag
