#include "read/log/log_reader.h"

#include <algorithm>

#include <csignal>
#include "base/files.h"
#include "base/words.h"
#include "read/log/line_meaning.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kDetailLines = 40;  // Below an error; other ranks' lines may come between.
constexpr std::uint64_t kHandledLines = 2;
constexpr std::uint64_t kTracebackLines = 200;
constexpr std::size_t kMostFrames = 48;
constexpr std::size_t kMostSpeakers = 256;
constexpr std::size_t kMostRemembered = 256;
constexpr std::size_t kMostCommands = 256;
constexpr std::size_t kMostRanksInARange = 64;
constexpr std::size_t kLongestQuote = 400;

// The part of a long line that has the error in it.
std::string quotation(const std::string& text) {
  if (text.size() <= kLongestQuote) return text;
  const std::optional<Match> word = find_pattern(text, "(?i)error|fail|fatal|xid");
  const std::size_t start = word && word->begin > kLongestQuote / 2 ? word->begin - kLongestQuote / 4 : 0;
  return (start != 0 ? "..." : "") + text.substr(start, kLongestQuote) +
         (start + kLongestQuote < text.size() ? "..." : "");
}

int signal_in(const std::string& words) {
  if (words == "Killed" || words.ends_with("137")) return SIGKILL;
  return words == "Aborted" || words.ends_with("134") ? SIGABRT : SIGSEGV;
}

std::string source_in(const std::string& command) {
  return find_pattern(command, wording::kSourceFile).value_or(Match())["source"];
}

}  // namespace

LogReader::LogReader(std::string name, EventTally& tally)
    : name_(std::move(name)),
      rank_in_name_(find_pattern(fs::path(name_).filename().string(),
                                 R"((?:^|[\W_])rank[-_.]?0*(?P<rank>\d{1,6})(?:\.|$))")
                        .value_or(Match())["rank"]),
      tally_(tally),
      finder_([this](const LineFinder::Found& found) {
        if (!found.matters_alone && (!last_event_line_ || found.number - *last_event_line_ > kDetailLines))
          return;
        for (const LogLine& line : unwrap_line(found.text)) take(line, found.number);
      }) {}

void LogReader::finish() {
  const std::uint64_t lines = finder_.finish();
  for (auto& [who, speaker] : speakers_) close(speaker);
  tally_.add_log(name_, lines);
}

// A failing program often prints one line over and over.
const std::optional<LogEvent>& LogReader::remembered_meaning(const LogLine& line) {
  if (const auto known = meanings_.find(line.text); known != meanings_.end()) return known->second;
  if (meanings_.size() == kMostRemembered) meanings_.clear();
  return meanings_.emplace(line.text, meaning_of(line)).first->second;
}

void LogReader::take(const LogLine& line, std::uint64_t number) {
  const std::optional<LogEvent>& meaning = remembered_meaning(line);
  if (!meaning) return;
  LogEvent event = *meaning;
  event.facts.insert(line.origin.begin(), line.origin.end());
  if (!rank_in_name_.empty()) event.facts.emplace("rank", rank_in_name_);
  take_places(event);
  if (event.role == Role::place) return;

  if (speakers_.size() == kMostSpeakers) {
    for (auto& [who, speaker] : std::exchange(speakers_, {})) close(speaker);
  }
  std::string who;
  for (const char* name : {"label", "local_rank", "rank", "pid"}) {
    if (who.empty() && line.origin.contains(name)) who = name + line.origin.at(name);
  }
  Speaker& speaker = speakers_[who];

  if (event.role == Role::command) {
    take_command(event);
    if (event.facts.contains("command")) last_command_ = {number, event.fact("command")};
  } else if (event.role == Role::detail) {
    take_detail(std::move(event), number, speaker);
  } else if (event.role == Role::frame) {
    if (number - std::exchange(speaker.last_frame_line, number) > kTracebackLines) speaker.frames.clear();
    if (speaker.frames.size() == kMostFrames) speaker.frames.pop_back();
    speaker.frames.push_front({event.fact("at_file").substr(0, kLongestQuote),
                               words::to_number<std::uint32_t>(event.fact("at_line")),
                               event.fact("at_function").substr(0, kLongestQuote)});
  } else {
    // A compiler that dies may leave no word of its own.
    if (event.facts.contains("died") && number == last_command_.first + 1)
      event = compiler_death(last_command_.second, signal_in(event.fact("died"))).value_or(event);
    // `make` says after a compiler's last words what it was building.
    if (event.facts.contains("target") && speaker.open && code::is_compiler_failure(speaker.open->code))
      take_detail({.facts = {{"target", event.fact("target")}}}, number, speaker);
    open(std::move(event), line, number, speaker);
  }
}

void LogReader::take_places(const LogEvent& event) {
  if (event.facts.contains("no_ranks")) tally_.add_place("labels of " + name_, "are no ranks");
  if (event.facts.contains("next_host")) next_host_ = event.fact("next_host");
  if (event.facts.contains("uuid"))
    tally_.add_place(event.fact("host") + " " + event.fact("gpu"), event.fact("uuid"));
  const bool is_summary = event.role == Role::place && event.facts.contains("rank");
  const std::string host = is_summary ? std::exchange(next_host_, {}) : event.fact("host");
  if (host.empty()) return;
  if (event.facts.contains("rank"))
    tally_.add_place("rank " + event.fact(event.facts.contains("no_ranks") ? "label" : "rank"), host);
  const std::string ranges = event.fact("ranks");
  for (const std::string_view range : words::split(ranges, ',')) {
    const std::size_t first = words::to_number<std::uint32_t>(range.substr(0, range.find('-'))).value_or(1);
    const std::size_t last = words::to_number<std::uint32_t>(range.substr(range.find('-') + 1)).value_or(0);
    for (std::size_t rank = first; rank <= std::min(last, first + kMostRanksInARange); ++rank)
      tally_.add_place("rank " + std::to_string(rank), host);
  }
}

void LogReader::take_command(const LogEvent& event) {
  if (event.facts.contains("target")) failed_target_ = event.fact("target");
  if (source_in(event.fact("command")).empty()) return;
  if (commands_.size() == kMostCommands) commands_.pop_back();
  commands_.push_front(event.fact("command"));
}

void LogReader::take_detail(LogEvent detail, std::uint64_t number, Speaker& speaker) {
  if (!speaker.open || number - speaker.open->quote.line > kDetailLines) return;
  LogEvent& event = *speaker.open;
  if (detail.facts.contains("handled")) {
    if (number - event.quote.line <= kHandledLines && can_be_handled(event)) event.role = Role::handled;
    return;
  }
  if (!detail.code.empty()) {
    event.code = detail.code;
    event.message = detail.message;
  } else if (!detail.message.empty() && event.notes.empty()) {
    event.notes.push_back(detail.message);
  }
  if (detail.facts.contains("caller"))
    event.facts["kernel"] = detail.fact("caller");  // The outermost comes last.
  event.facts.merge(detail.facts);
}

void LogReader::open(LogEvent event, const LogLine& line, std::uint64_t number, Speaker& speaker) {
  close(speaker);
  event.quote = {.file = name_, .line = number, .text = quotation(line.text)};
  event.last_line = number;
  event.first = event.last = line.stamp;
  event.rank = words::to_number<int>(event.fact("rank"));
  if (event.rank) event.ranks = {*event.rank};
  if (event.thrown && number - speaker.last_frame_line <= kTracebackLines)
    event.traceback.assign(speaker.frames.begin(), speaker.frames.end());
  if (event.thrown) speaker.frames.clear();
  if (code::is_compiler_failure(event.code) && !failed_target_.empty())
    event.facts.emplace("target", std::exchange(failed_target_, {}));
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
  const std::string source = fs::path(event.fact("source")).filename();
  const fs::path target = event.fact("target");
  const auto command = std::ranges::find_if(commands_, [&](const std::string& text) {
    const fs::path compiled = source_in(text);
    if (!source.empty() && compiled.filename() == source) return true;
    if (target.extension() != ".o" && source.empty() && commands_.size() == 1) return true;
    if (target.empty()) return false;
    return (text + " ").find("-o " + target.string() + " ") != std::string::npos ||
           compiled.stem() == target.stem();
  });
  if (command != commands_.end()) event.facts["command"] = *command;
  if (!event.facts.contains("command") && !last_command_.second.empty() &&
      event.quote.line == last_command_.first + 1)
    event.notes.push_back("unless the build was parallel, the command is that of the line above: " +
                          last_command_.second);
  // CMake names an object after its whole source file.
  for (const std::string& text : {event.fact("command"), target.stem().string()}) {
    if (!source_in(text).empty()) event.facts.emplace("source", source_in(text));
  }
}

}  // namespace gpudiag
