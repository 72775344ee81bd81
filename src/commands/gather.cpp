#include "commands/gather.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "commands/captures.h"
#include "commands/complaints.h"
#include "commands/read_input.h"
#include "diagnose/fleet/node_digest.h"
#include "diagnose/process/process_digest.h"

namespace gpudiag {
namespace {

struct TakenReport {
  const Input* input = nullptr;
  bool is_copy = false;
  std::optional<NodeDigest> digest;
  std::unique_ptr<Report> report;  // Of those with a digest, only one keeps it.
};

// Neither speaks of these nodes as they are now.
bool stands_alone(const TakenReport& taken) {
  return taken.report && (taken.report->replay || taken.report->fleet);
}

class Gatherer {
 public:
  Gatherer(const Inputs& inputs, const ExplainOptions& options, Question question)
      : inputs_(inputs.inputs), options_(options), early_(inputs_.size()) {
    evidence_.unread = inputs.skipped;
    evidence_.question = std::move(question);
  }

  Result<Gathered> run() {
    if (inputs_.size() > 1) read_reports_early();
    const bool is_fleet = digests_ > 1;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Input& input = inputs_[i];
      if (early_[i]) {
        reports_.push_back(std::move(*std::exchange(early_[i], nullptr)));
        continue;
      }
      Result<ReadInput> read = read_input(input, options_);
      if (!read) {
        if (const Result<> excused = excuse(input, read.error(), is_fleet); !excused) return excused.error();
      } else if (is_all_that_is_asked(input, *read)) {
        return Gathered{.whole = std::move(read->reports[0]), .whole_was_saved = read->is_saved_report};
      } else {
        take(input, std::move(*read));
      }
    }
    if (is_one_capture_alone()) return Gathered{.whole = check_capture(captures_[0], evidence_.question.now)};
    take_captures();
    if (const Result<> taken = take_reports(); !taken) return taken.error();
    if (has_read_ || !evidence_.question.expected.empty()) return Gathered{std::move(evidence_)};
    std::ranges::stable_partition(evidence_.unread, [](const Unread& each) { return !each.gap.harmless; });
    const Gap& first = evidence_.unread.at(0).gap;
    return Error{fmt::format("nothing there can be read: {}: {}", first.what, first.why)};
  }

 private:
  Result<> excuse(const Input& input, const Error& error, bool is_fleet) {
    std::error_code code;
    // Of a job's two streams, one is often empty.
    const bool is_blank = inputs_.size() > 1 && fs::file_size(input.path, code) == 0;
    if (!input.is_found && !is_blank && !(is_fleet && is_there(input.path))) return error;
    Unread& unread = evidence_.unread.emplace_back(unread_file(input, error.message));
    if (is_blank && !unread.is_report) unread.gap = {input.name, "it is empty", true};
    return {};
  }

  [[nodiscard]] bool is_all_that_is_asked(const Input& input, const ReadInput& read) const {
    if (inputs_.size() != 1 || input.is_found || !evidence_.unread.empty() || !read.logs.empty() ||
        !read.captures.empty() || read.reports.size() != 1)
      return false;
    const Question& question = evidence_.question;
    return !question.fleet || (read.reports[0].fleet && question.expected.empty() && !question.since);
  }

  [[nodiscard]] bool is_one_capture_alone() const {
    return captures_.size() == 1 && !has_read_ && reports_.empty() && evidence_.unread.empty() &&
           !evidence_.question.fleet;
  }

  void take_captures() {
    for (LogEvidence& log : evidence_.logs) evidence_.question.fleet |= place_complaints(captures_, log);
    if (captures_.size() + reports_.size() > 1 || evidence_.question.fleet) name_hosts(captures_);
    for (const Capture& capture : captures_) {
      Report report = check_capture(capture, evidence_.question.now);
      // People trim what they paste under a log.
      if (capture.is_beside_a_log && report.verdict.status == Status::unknown && captures_.size() == 1) {
        evidence_.unread.push_back(
            {{"all of `nvidia-smi -q` in " + capture.file, report.findings.at(0).message, true}});
        continue;
      }
      const std::string json = render_json(report);
      reports_.push_back(taken_from(inputs_of_captures_.emplace_back(Input{capture.file, capture.file}),
                                    std::move(report), json));
    }
  }

  void take(const Input& input, ReadInput read) {
    std::ranges::move(read.captures, std::back_inserter(captures_));
    std::ranges::move(read.unread, std::back_inserter(evidence_.unread));
    has_read_ = has_read_ || !read.logs.empty() || read.job || !read.flight.empty();
    for (FlightRecord& record : read.flight) add_flight_record(std::move(record), evidence_.flight);
    std::ranges::move(read.logs, std::back_inserter(evidence_.logs));
    for (Report& report : read.reports) {
      const std::string json = render_json(report);
      reports_.push_back(taken_from(input, std::move(report), json));
    }
    if (!read.job) return;
    const bool is_folder = type_of(input.path) == fs::file_type::directory;
    if (input.is_found || inputs_.size() > 1)
      read.job->name = is_folder ? input.name : input.name.parent_path();
    for (JobProcess& process : read.job->processes) {
      if (process.evidence && ++whole_processes_ > kMostWholeProcesses) condense(process);
    }
    evidence_.jobs.push_back(std::move(*read.job));
  }

  // Threads share this.
  TakenReport taken_from(const Input& input, Report report, std::string_view json) {
    TakenReport taken{.input = &input, .digest = digest_of(report)};
    const std::size_t sum = std::hash<std::string_view>()(json);
    const std::scoped_lock lock(mutex_);
    taken.is_copy = !sums_.insert(sum).second;
    if (!taken.is_copy && (!taken.digest || digests_++ == 0))
      taken.report = std::make_unique<Report>(std::move(report));
    return taken;
  }

  Result<> take_reports() {
    std::erase_if(reports_, [](const TakenReport& taken) { return taken.is_copy; });
    has_read_ = has_read_ || !reports_.empty();
    const bool is_joined = evidence_.question.fleet || reports_.size() + evidence_.jobs.size() > 1;
    for (TakenReport& taken : reports_) {
      if (is_joined && stands_alone(taken)) {
        const std::string why = fmt::format("{}, and cannot be joined into another report; explain it alone",
                                            taken.report->fleet ? "a fleet's report" : "a replay");
        if (!taken.input->is_found) return Error{fmt::format("`{}` is {}", taken.input->path.string(), why)};
        if (taken.report->fleet) {
          evidence_.fleets.push_back({taken.input->name, std::move(*taken.report)});
        } else {
          evidence_.unread.push_back({{taken.input->name, "it is " + why, true}});
        }
        continue;
      }
      if (taken.report)
        evidence_.reports.push_back({taken.input->name, std::move(*taken.report), taken.digest.has_value()});
      if (taken.digest) evidence_.nodes.push_back(std::move(*taken.digest));
    }
    // Several such reports were all that there was.
    if (evidence_.reports.empty() && evidence_.jobs.empty() && evidence_.logs.empty() &&
        evidence_.flight.ranks.empty())
      evidence_.question.fleet = true;
    return {};
  }

  // A fleet's folder is nearly all reports, and parsing them is nearly all the work. What fails here is tried
  // again, for its reason.
  void read_reports_early() {
    constexpr std::size_t kForOneThread = 64;
    std::atomic<std::size_t> next = 0;
    const auto work = [&](bool tells) {
      for (std::size_t i = next++; i < inputs_.size(); i = next++) {
        if (tells && i % kForOneThread == kForOneThread - 1)
          options_.on_progress(fmt::format("reading report {} of {}", i, inputs_.size()));
        if (inputs_[i].path.extension() != ".json") continue;
        const Result<MappedFile> file = MappedFile::open(inputs_[i].path);
        if (!file || file->bytes().substr(0, 256).find("schema_version") == std::string_view::npos) continue;
        if (Result<Report> report = parse_report(file->bytes()))
          early_[i] =
              std::make_unique<TakenReport>(taken_from(inputs_[i], std::move(*report), file->bytes()));
      }
    };
    std::vector<std::future<void>> helpers(std::min<std::size_t>(
        inputs_.size() / kForOneThread, std::clamp(std::thread::hardware_concurrency(), 1U, 8U) - 1));
    for (std::future<void>& helper : helpers)
      helper = std::async(std::launch::async | std::launch::deferred, work, false);
    work(true);
    for (std::future<void>& helper : helpers) helper.get();
    if (inputs_.size() >= kForOneThread) options_.on_progress("");
  }

  const std::vector<Input>& inputs_;
  const ExplainOptions& options_;
  Evidence evidence_;
  bool has_read_ = false;
  std::size_t whole_processes_ = 0;
  std::vector<std::unique_ptr<TakenReport>> early_;  // By the input's place.
  std::vector<TakenReport> reports_;
  std::vector<Capture> captures_;
  std::deque<Input> inputs_of_captures_;

  std::mutex mutex_;
  std::unordered_set<std::size_t> sums_;
  std::size_t digests_ = 0;
};

}  // namespace

Result<Gathered> gather(const Inputs& inputs, const ExplainOptions& options, Question question) {
  return Gatherer(inputs, options, std::move(question)).run();
}

}  // namespace gpudiag
