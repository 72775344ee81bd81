#include "read/log/log_reader.h"

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/words.h"
#include "read/log/capture_sieve.h"
#include "read/log/line_meaning.h"
#include "read/log/report_sieve.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kDetailLines = 40;  // Below an error; other ranks' lines may come between.
constexpr std::uint64_t kHandledLines = 2;
constexpr std::uint64_t kTracebackLines = 200;
constexpr std::size_t kMostNotes = 2;
constexpr std::size_t kMostFrames = 48;
constexpr std::size_t kMostSpeakers = 256;
constexpr std::size_t kMostRemembered = 256;
constexpr std::size_t kMostShapes = 4096;
constexpr std::size_t kLongestShape = 512;
constexpr std::size_t kMostCommands = 256;
constexpr int kMostRanksInARange = 64;
constexpr std::size_t kLongestQuote = 400;
const Pattern kErrorWord = "(?i)error|fail|fatal|xid";
const Pattern kRankInName = R"((?:^|[\W_])rank[-_.]?0*(?P<rank>\d{1,6})(?:\.|$))";

// The part of a long line that has the error in it.
std::string quotation(const std::string& text) {
  if (text.size() <= kLongestQuote) return text;
  const std::optional<Match> word = kErrorWord.find(text);
  const std::size_t start = word && word->begin > kLongestQuote / 2 ? word->begin - kLongestQuote / 4 : 0;
  return (start != 0 ? "..." : "") + text.substr(start, kLongestQuote) +
         (start + kLongestQuote < text.size() ? "..." : "");
}

int signal_in(const std::string& words) {
  if (words == "Killed" || words.ends_with("137")) return SIGKILL;
  return words == "Aborted" || words.ends_with("134") ? SIGABRT : SIGSEGV;
}

std::string source_in(const std::string& command) { return wording::kSourceFile.capture(command, "source"); }

// The same for lines that differ only in numbers that no rule tells apart: an error's has up to three digits.
std::string shape_of(std::string_view line) {
  std::string shape(line.size(), '\0');
  std::size_t size = 0;
  for (std::size_t i = 0; i < line.size();) {
    const std::size_t start = i;
    while (i < line.size() && line[i] >= '0' && line[i] <= '9') ++i;
    if (i == start) {
      shape[size++] = line[i++];
    } else {
      shape[size++] = line[start] == '0' || i - start > 3 ? '0' : '1';
    }
  }
  shape.resize(size);
  return shape;
}

// Tells apart the processes that print into one log.
std::string speaker_of(const LogFacts& origin) {
  if (origin.label) return "label " + std::to_string(*origin.label);
  if (origin.local_rank) return "local rank " + std::to_string(*origin.local_rank);
  if (origin.rank) return "rank " + std::to_string(*origin.rank);
  return origin.pid ? origin.host + " process " + std::to_string(*origin.pid) : "";
}

}  // namespace

LogReader::LogReader(std::string name, EventTally& tally)
    : name_(std::move(name)),
      rank_in_name_(words::to_number<int>(kRankInName.capture(fs::path(name_).filename().string(), "rank"))),
      tally_(tally),
      finder_([this](const LineFinder::Found& found) { take(found); }),
      course_(name_, tally) {}

void LogReader::feed(std::string_view bytes) {
  finder_.feed(bytes);
  course_.keep_as_tail(bytes);
}

void LogReader::finish() {
  const std::uint64_t lines = finder_.finish();
  for (auto& [who, speaker] : speakers_) close(speaker);
  course_.finish(finder_.line_feeds());
  tally_.add_all(
      {.lines = lines, .used = {name_}, .watchdogs = watchdogs_.records(name_), .ras = ras_.answers(name_)});
}

void LogReader::take(const LineFinder::Found& found) {
  has_seen_a_report_ =
      has_seen_a_report_ || (found.wakes >= Trigger::Wakes::once &&
                             (found.text.find(ReportSieve::kMarker) != std::string_view::npos ||
                              CaptureSieve::has_marker(found.text)));
  const bool is_after_an_error = last_event_line_ && found.number - *last_event_line_ <= kDetailLines;
  if (found.wakes == Trigger::Wakes::after_an_error && !is_after_an_error) return;
  const bool may_be_idle = found.wakes == Trigger::Wakes::with_a_gpu_word && !is_after_an_error &&
                           found.text.size() <= kLongestShape;
  std::string shape = may_be_idle ? shape_of(found.text) : "";
  if (may_be_idle && idle_shapes_.contains(shape)) return;

  bool says_something = false;
  for (const LogLine& line : unwrap_line(found.text)) says_something |= take(line, found.number);
  if (!may_be_idle || says_something) return;
  if (idle_shapes_.size() == kMostShapes) idle_shapes_.clear();
  idle_shapes_.insert(std::move(shape));
}

// A failing program often prints one line over and over.
const LogReader::Meaning& LogReader::remembered_meaning(const LogLine& line) {
  if (const auto known = meanings_.find(line.text); known != meanings_.end()) return known->second;
  if (meanings_.size() == kMostRemembered) meanings_.clear();
  return meanings_.emplace(line.text, Meaning{meaning_of(line), marks_of(line)}).first->second;
}

bool LogReader::take(const LogLine& line, std::uint64_t number) {
  const Meaning& meaning = remembered_meaning(line);
  course_.take(meaning.marks, line, number);
  if (meaning.event) {
    take_event(*meaning.event, line, number);
  } else {
    take_last_error(line, number);
  }
  const bool tells_of_ranks = watchdogs_.take(line, course_.run()) || ras_.take(line.text);
  if (tells_of_ranks) last_event_line_ = number;
  return tells_of_ranks || meaning.event;
}

void LogReader::take_last_error(const LogLine& line, std::uint64_t number) {
  const auto found = speakers_.find(speaker_of(line.origin));
  if (found == speakers_.end() || !found->second.open) return;
  Speaker& speaker = found->second;
  if (line.text == kLastError) {
    speaker.last_error_line = number;
  } else if (const auto above = std::exchange(speaker.last_error_line, std::nullopt);
             above && number - *above <= 2 && wording::kWordsOfNccl.occurs_in(line.text)) {
    speaker.open->facts.values["last_error"] = quotation(line.text);
  }
}

void LogReader::take_event(LogEvent event, const LogLine& line, std::uint64_t number) {
  add_missing(event.facts, line.origin);
  if (!event.facts.rank) event.facts.rank = rank_in_name_;
  take_places(event);
  if (event.role == Role::place) return;

  if (speakers_.size() == kMostSpeakers) {
    for (auto& [who, speaker] : std::exchange(speakers_, {})) close(speaker);
  }
  Speaker& speaker = speakers_[speaker_of(line.origin)];

  if (event.role == Role::command) {
    take_command(event);
    if (!event.facts.command.empty()) last_command_ = {number, event.facts.command};
  } else if (event.role == Role::detail) {
    speaker.is_chained |= event.facts.values.contains("chained");
    take_detail(event, number, speaker);
  } else if (event.role == Role::frame) {
    if (number - std::exchange(speaker.last_frame_line, number) > kTracebackLines) speaker.frames.clear();
    if (speaker.frames.size() == kMostFrames) speaker.frames.pop_back();
    speaker.frames.push_front({event.facts.at_file.substr(0, kLongestQuote), event.facts.at_line,
                               event.facts.at_function.substr(0, kLongestQuote)});
  } else {
    // A compiler that dies may leave no word of its own.
    if (!event.facts.died.empty() && number == last_command_.first + 1)
      event = compiler_death(last_command_.second, signal_in(event.facts.died)).value_or(event);
    // `make` says after a compiler's last words what it was building.
    if (!event.facts.target.empty() && speaker.open && code::is_compiler_failure(speaker.open->code))
      take_detail({.facts = {.target = event.facts.target}}, number, speaker);
    open(std::move(event), line, number, speaker);
  }
}

void LogReader::take_places(const LogEvent& event) {
  const LogFacts& facts = event.facts;
  if (facts.labels_are_no_ranks) tally_.add_file_of_tasks(name_);
  if (!facts.next_host.empty()) next_host_ = facts.next_host;
  if (!facts.uuid.empty()) tally_.add_uuid(facts);
  const bool is_summary = event.role == Role::place && facts.rank;
  const std::string host = is_summary ? std::exchange(next_host_, {}) : facts.host;
  if (host.empty()) return;
  const std::optional<int> number = facts.labels_are_no_ranks ? facts.label : facts.rank;
  if (facts.rank && number) tally_.add_host(*number, host);
  for (const std::string_view range : words::split(facts.ranks, ',')) {
    const int first = words::to_number<int>(range.substr(0, range.find('-'))).value_or(1);
    const int last = words::to_number<int>(range.substr(range.find('-') + 1)).value_or(0);
    if (first < 0 || last < first) continue;
    for (int more = 0; more <= std::min(last - first, kMostRanksInARange); ++more)
      tally_.add_host(first + more, host);
  }
}

void LogReader::take_command(const LogEvent& event) {
  if (!event.facts.target.empty()) failed_target_ = event.facts.target;
  if (source_in(event.facts.command).empty()) return;
  if (commands_.size() == kMostCommands) commands_.pop_back();
  commands_.push_front(event.facts.command);
}

void LogReader::take_detail(const LogEvent& detail, std::uint64_t number, Speaker& speaker) {
  if (!speaker.open || number - speaker.open->quote.line > kDetailLines) return;
  LogEvent& event = *speaker.open;
  if (detail.facts.handled) {
    // Whoever speaks of a retry under an exception that nothing caught means another failure.
    if (number - event.quote.line > kHandledLines || !can_be_handled(event) ||
        (detail.is_retried && !event.traceback.empty()))
      return;
    event.role = Role::handled;
    event.is_retried = detail.is_retried;
    return;
  }
  if (code::kCommunicationError == detail.code) {
    // A frame of NCCL's says where a process crashed, and nothing of any other error.
    if (event.role != Role::host_failure || event.quote.text.find("Segmentation") == std::string::npos)
      return;
    event.role = Role::symptom;
  }
  if (!detail.code.empty()) {
    event.code = detail.code;
    event.message = detail.message;
  } else if (!detail.message.empty() && event.notes.size() < kMostNotes &&
             std::ranges::count(event.notes, detail.message) == 0) {
    event.notes.push_back(detail.message);
  }
  if (!detail.facts.caller.empty()) event.facts.kernel = detail.facts.caller;  // The outermost comes last.
  // A fault in one of CUDA's own inline functions is placed where the user's code called that.
  if (const std::string file = detail.facts.value("caller_file");
      !file.empty() && (event.facts.file.empty() || is_library_source({event.facts.file}))) {
    event.facts.file = file;
    event.facts.line = words::to_number<std::uint32_t>(detail.facts.value("caller_line"));
    event.facts.function = detail.facts.caller;
  }
  add_missing(event.facts, detail.facts);
}

void LogReader::open(LogEvent event, const LogLine& line, std::uint64_t number, Speaker& speaker) {
  close(speaker);
  event.quote = {.file = name_, .line = number, .text = quotation(line.text)};
  event.last_line = number;
  event.first = event.last = line.stamp;
  event.rank = event.facts.rank;
  if (event.rank) event.ranks = {*event.rank};
  if (event.thrown && number - speaker.last_frame_line <= kTracebackLines)
    event.traceback.assign(speaker.frames.begin(), speaker.frames.end());
  if (event.thrown) speaker.frames.clear();
  if (code::is_compiler_failure(event.code) && !failed_target_.empty())
    add_missing(event.facts, {.target = std::exchange(failed_target_, {})});
  course_.place(event, event.thrown && std::exchange(speaker.is_chained, false));
  speaker.last_error_line.reset();
  speaker.open = std::move(event);
  last_event_line_ = number;
}

void LogReader::close(Speaker& speaker) {
  if (!speaker.open) return;
  if (code::is_compiler_failure(speaker.open->code)) find_command(*speaker.open);
  tally_.add(*std::exchange(speaker.open, std::nullopt));
}

// In a parallel build the command just above need not be the one that failed.
void LogReader::find_command(LogEvent& event) const {
  const std::string source = fs::path(event.facts.source).filename();
  const fs::path target = event.facts.target;
  const auto command = std::ranges::find_if(commands_, [&](const std::string& text) {
    const fs::path compiled = source_in(text);
    if (!source.empty() && compiled.filename() == source) return true;
    if (target.extension() != ".o" && source.empty() && commands_.size() == 1) return true;
    if (target.empty()) return false;
    return (text + " ").find("-o " + target.string() + " ") != std::string::npos ||
           compiled.stem() == target.stem();
  });
  if (command != commands_.end()) event.facts.command = *command;
  if (event.facts.command.empty() && !last_command_.second.empty() &&
      event.quote.line == last_command_.first + 1)
    event.notes.push_back("unless the build was parallel, the command is that of the line above: " +
                          last_command_.second);
  // CMake names an object after its whole source file.
  for (const std::string& text : {event.facts.command, target.stem().string()}) {
    if (event.facts.source.empty()) event.facts.source = source_in(text);
  }
}

}  // namespace gpudiag
