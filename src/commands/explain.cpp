// Makes one diagnosis of all that it is given.
#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/pattern.h"
#include "base/words.h"
#include "commands/gather.h"
#include "commands/topics.h"
#include "diagnose/pipeline.h"

namespace gpudiag {
namespace {

const Pattern kAge = R"(^(?P<amount>\d{1,9}(?:\.\d+)?)(?P<unit>[smhd])$)";

Result<Question> question_of(const ExplainOptions& options) {
  Question question{.fleet = options.fleet || !options.expect_hosts.empty() || !options.since.empty(),
                    .now = words::unix_seconds()};
  if (options.expect_hosts.find('/') != std::string::npos)
    return Error{"`--expect-hosts` takes names, not a file; for a file of them, use \"$(cat FILE)\""};

  Result<std::vector<std::string>> expected = expand_hosts(options.expect_hosts);
  if (!expected)
    return Error{fmt::format("cannot read `--expect-hosts {:.80}`: {}", options.expect_hosts,
                             expected.error().message)};
  std::ranges::sort(*expected, host_before);
  expected->erase(std::unique(expected->begin(), expected->end(), is_same_host), expected->end());
  question.expected = std::move(*expected);
  if (options.since.empty()) return question;
  const std::map<std::string, double> units = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}};
  const std::optional<Match> age = kAge.find(options.since);
  question.since = age ? question.now - std::stod((*age)["amount"]) * units.at((*age)["unit"])
                       : words::from_utc(options.since);
  if (!question.since)
    return Error{fmt::format(
        "`--since {}` is neither an age, such as 90m, 2h or 7d, nor a time in UTC, such as 2026-01-31T04:00",
        options.since)};
  return question;
}

Result<Report> explain_inputs(const ExplainOptions& options) {
  Result<Question> question = question_of(options);
  if (!question) return question.error();
  const Result<Inputs> inputs = list_inputs(options);
  if (!inputs) return inputs.error();
  Result<Gathered> gathered = gather(*inputs, options, std::move(*question));
  if (!gathered) return gathered.error();
  Report report = gathered->whole ? std::move(*gathered->whole) : diagnose(gathered->evidence);
  if (gathered->whole_was_saved) return report;  // As it was written, command and all.

  if (!report.evidence) report.evidence.emplace();
  if (options.more_inputs.empty() && type_of(options.input) == fs::file_type::directory)
    report.evidence->folder = options.input;
  if (report.time.empty()) report.time = words::utc(words::unix_seconds());
  report.command = "explain";
  return report;
}

}  // namespace

Result<Report> explain(const ExplainOptions& options) {
  if (options.input == "-" || is_there(options.input)) return explain_inputs(options);
  std::string words = options.input;
  for (const fs::path& word : options.more_inputs) words += " " + word.string();
  std::vector<Topic> topics = topics_for(words);
  if (topics.empty()) {
    const Result<Report> report = explain_inputs(options);
    return report ? report : Error{report.error().message + topic_hint(words)};
  }
  return Report{.verdict = {.summary = topics[0].name + ": " + topics[0].meaning},
                .tool_version = std::string(tool_version()),
                .command = "explain",
                .topics = std::move(topics)};
}

}  // namespace gpudiag
