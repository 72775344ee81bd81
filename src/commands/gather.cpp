#include "commands/gather.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

namespace gpudiag {
namespace {

class Gatherer {
 public:
  Gatherer(const std::vector<Input>& inputs, const ExplainOptions& options)
      : inputs_(inputs), options_(options), read_(inputs.size()) {}

  Result<Gathered> run() {
    read_reports();
    const bool is_fleet = digests_ > 1;
    Gathered gathered;
    EventTally tally;
    std::vector<Gap> cut_off;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Input& input = inputs_[i];
      if (read_[i]) {
        gathered.parts.push_back(std::move(*std::exchange(read_[i], nullptr)));
        continue;
      }
      Result<ReadInput> read = read_input(input, options_, tally);
      // Of a job's two streams, one is often empty.
      std::error_code code;
      const bool is_blank = inputs_.size() > 1 && fs::file_size(input.path, code) == 0;
      if (!read && !input.is_found && !is_blank && !(is_fleet && is_there(input.path))) return read.error();
      if (!read) {
        gathered.unread.push_back({input.name, read.error().message});
      } else if (read->report) {
        gathered.parts.push_back(part_of(input, read->kind, std::move(*read->report)));
      } else if (!read->problem.empty()) {
        cut_off.push_back({"the rest of " + input.name.string(), read->problem});
      }
    }
    gathered.logs = tally.evidence();
    gathered.logs.gaps = std::move(cut_off);
    if (gathered.parts.empty() && gathered.logs.used.empty())
      return Error{"nothing there can be read: " +
                   (gathered.unread.empty() ? "it holds only gpudiag's own pages" : gathered.unread[0].why)};
    return gathered;
  }

 private:
  Part part_of(const Input& input, InputKind kind, Report report) {
    Part part{input, kind, digest_of(report)};
    if (!part.digest || digests_++ == 0) part.report = std::make_unique<Report>(std::move(report));
    return part;
  }

  // A fleet's folder is nearly all reports, and parsing them is nearly all the work. What fails here is tried
  // again, for its reason.
  void read_reports() {
    std::atomic<std::size_t> next = 0;
    const auto work = [&](bool tells) {
      for (std::size_t i = next++; i < inputs_.size(); i = next++) {
        if (tells && i % 64 == 63)
          options_.on_progress(fmt::format("reading report {} of {}", i, inputs_.size()));
        if (inputs_[i].path.extension() != ".json") continue;
        const Result<MappedFile> file = MappedFile::open(inputs_[i].path);
        if (Result<Report> report = file ? parse_report(file->bytes()) : file.error())
          read_[i] = std::make_unique<Part>(part_of(inputs_[i], InputKind::report, std::move(*report)));
      }
    };
    std::vector<std::future<void>> helpers(std::min<std::size_t>(
        inputs_.size() / 64, std::clamp(std::thread::hardware_concurrency(), 1U, 8U) - 1));
    for (std::future<void>& helper : helpers)
      helper = std::async(std::launch::async | std::launch::deferred, work, false);
    work(true);
    for (std::future<void>& helper : helpers) helper.get();
    if (inputs_.size() >= 64) options_.on_progress("");
  }

  const std::vector<Input>& inputs_;
  const ExplainOptions& options_;
  std::vector<std::unique_ptr<Part>> read_;
  std::atomic<std::size_t> digests_ = 0;
};

}  // namespace

Result<Gathered> gather(const std::vector<Input>& inputs, const ExplainOptions& options) {
  return Gatherer(inputs, options).run();
}

}  // namespace gpudiag
