#include "commands/topics.h"

#include <fmt/format.h>

#include "base/pattern.h"
#include "base/words.h"
#include "gpudiag/commands.h"
#include "knowledge/cuda_errors.h"
#include "knowledge/pages.h"
#include "knowledge/xids.h"
#include "read/log/line_meaning.h"

namespace gpudiag {
namespace {

const Pattern kOneWord = R"(^\w+$)";
const Pattern kNumbered = R"((?i)^(?:(?P<xid>xid)|(?:cuda ?)?error|cuda)?[ :=#-]*(?P<number>\d{1,4})$)";

Topic code_topic(const CodePage& page, std::string_view first_help) {
  Topic topic{.name = page.code,
              .code = page.code,
              .blame = page.blame,
              .meaning = std::string(page.code.summary),
              .help = {std::string(first_help.empty() ? page.help : first_help)}};
  for (const std::string_view cause : words::split(page.causes, '|')) topic.causes.emplace_back(cause);
  if (code::is_kernel_fault(page.code.name)) {
    topic.help.emplace_back(
        "the error is reported late, by a call that need not be at fault; `gpudiag exec -- PROGRAM` names "
        "the kernel");
  }
  if (!page.case_name.empty())
    topic.help.push_back(fmt::format("`gpudiag run {}` tries such a failure on this node", page.case_name));
  return topic;
}

Topic error_topic(const CudaError& error) {
  Topic topic = code_topic(*find_page(error.code.name), error.help);
  topic.name = fmt::format("CUDA error {}, {}{}{}", error.number, error.runtime_name(),
                           error.name.empty() ? "" : ", ", error.name);
  if (error.spelling.old_number != 0)
    topic.name += fmt::format(" ({} before CUDA 10.1)", error.spelling.old_number);
  topic.meaning = meaning_of(error);
  topic.blame = error.blame;
  return topic;
}

Topic xid_topic(int number, const XidKind& kind) {
  Topic topic = code_topic(*find_page(kind.code.name), {});
  if (code::kGpuError == topic.code) topic.causes.clear();
  topic.name = fmt::format("Xid {}", number);
  topic.meaning = kind.meaning;
  topic.blame = kind.blame;
  topic.help = {advice_for(kind)};
  return topic;
}

const CudaError* error_worded(const std::string& lowered) {
  for (const CudaError& error : cuda_errors()) {
    for (const std::string_view text : words::split(error.spelling.texts, '|')) {
      const std::string known = words::lower(text);
      if (known.starts_with('~') ? lowered == known.substr(1) : lowered.find(known) != std::string::npos)
        return &error;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<Topic> topics_for(std::string_view words) {
  std::vector<Topic> topics;
  if (const std::optional<Match> match = kNumbered.find(words)) {
    const int number = std::stoi((*match)["number"]);
    const bool xid_only = match->captures.contains("xid");
    for (const CudaError* error : cuda_errors_numbered(number)) {
      if (!xid_only) topics.push_back(error_topic(*error));
    }
    const XidKind* kind = find_xid(number);
    if (kind != nullptr && (xid_only || words == (*match)["number"]))
      topics.push_back(xid_topic(number, *kind));
  } else if (const CodePage* page = find_page(words::lower(words))) {
    topics.push_back(code_topic(*page, {}));
  } else if (const CudaError* named = cuda_error_named(words)) {
    topics.push_back(error_topic(*named));
  } else if (const CudaError* worded = error_worded(words::lower(words))) {
    topics.push_back(error_topic(*worded));
  } else if (const std::optional<LogEvent> event = meaning_of({std::string(words), std::string(words)});
             event && event->role <= Role::warning && kOneWord.occurs_in(words) &&
             code::kUnrecognisedError != event->code) {
    Topic& topic = topics.emplace_back(code_topic(*find_page(event->code), event->help));
    topic.name = words;
    topic.meaning = event->message;
  }
  return topics;
}

std::string topic_hint(std::string_view words) {
  if (kNumbered.occurs_in(words)) return "; nor does gpudiag know an error of that number";
  std::vector<std::string> known(code::kAll.begin(), code::kAll.end());
  for (const CudaError& error : cuda_errors()) {
    known.push_back(error.runtime_name());
    if (!error.name.empty()) known.emplace_back(error.name);
  }
  return did_you_mean(words, known);
}

}  // namespace gpudiag
