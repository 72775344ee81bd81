#include "read/log/host_titles.h"

#include <utility>

#include "base/pattern.h"
#include "base/words.h"
#include "knowledge/prefixes.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostUnreadBytes = 2048;
constexpr std::size_t kLongestTitle = 300;

// `ansible`, `ansible-playbook` and pssh. The host of a play's loop need not be the one that answers.
const Pattern kToolsTitle =
    R"(^(?P<ansible>[\w.-]+) \| (?:CHANGED|SUCCESS|FAILED)\b)"
    R"(|^(?:ok|changed|fatal): \[(?:[\w.-]+ -> )?(?P<playbook>[\w.-]+)\](?:: FAILED!)? => \{$)"
    R"(|^\[\d+\] [\d:]{8} \[(?:SUCCESS|FAILURE)\] (?:\w+@)?(?P<pssh>[\w.-]+))";
const Pattern kEndOfAnAnswer = R"(^(?:\}|TASK \[|PLAY |(?:ok|changed|fatal|failed): \[|[+$] ))";
// A word with a digit, an address, any word between rules, clush's list with its count, or a shell's prompt.
const Pattern kLoopsTitle =
    R"(^\W*(?:(?i:host|node):? )?(?P<host>[A-Za-z][\w.-]*\d(?:[\w.-]*\w)?|\d+(?:\.\d+){3})\W*$)"
    R"(|^[=#*-]{2,} *(?P<word>[A-Za-z](?:[\w.-]*\w)?) *[=#*-]{2,}$|^(?P<list>[\w.,\[\]-]+) \(\d+\)$)"
    R"(|\w@(?P<prompt>[\w.-]+)[: ].*nvidia-smi)";
// What may stand between a title and its answer.
const Pattern kNoTitle = R"(^\W*$|<\?xml|<!DOCTYPE|^Warning: Permanently added|^stdout(?:_lines)?$)";

std::string name_by(const Pattern& pattern, std::string_view line) {
  const std::optional<Match> match = pattern.occurs_in(line) ? pattern.find(line) : std::nullopt;
  return match ? match->captures.begin()->second : "";
}

}  // namespace

void HostTitles::take(std::string_view line) {
  catch_up();
  if (kEndOfAnAnswer.occurs_in(line)) end_answer();
  line = words::trimmed(line).substr(0, kLongestTitle);
  if (!kNoTitle.occurs_in(latest_line_)) line_above_ = latest_line_;
  if (std::string named = name_by(kToolsTitle, line); !named.empty()) host_ = std::move(named);
  latest_line_ = line;
  if (!line.starts_with('}')) return;
  line_above_.clear();
  host_in_json_.clear();
}

void HostTitles::take_key_and_value(std::string_view key, std::string_view value) {
  if (kHostKey.occurs_in(words::trimmed(key))) host_in_json_ = words::trimmed(value).substr(0, kLongestTitle);
}

void HostTitles::pass_over(std::string_view lines) {
  unread_ += lines.substr(lines.size() - std::min(lines.size(), 2 * kMostUnreadBytes));
  if (unread_.size() < 2 * kMostUnreadBytes) return;
  unread_.erase(0, unread_.size() - kMostUnreadBytes);
  host_.clear();
}

void HostTitles::catch_up() {
  if (unread_.empty()) return;
  const std::string lines = std::exchange(unread_, {});
  for (const std::string_view line : words::split(lines, '\n')) take(line);
}

std::string HostTitles::title() const { return name_by(kLoopsTitle, line_above_); }

}  // namespace gpudiag
