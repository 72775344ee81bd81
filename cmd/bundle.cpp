#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "subcommand.h"

namespace gpudiag::cmd {
namespace {

struct BundleFlags {
  BundleOptions options;
  RedactOptions redaction;
  bool plain = false;
};

std::string listing(const Bundled& bundled, const BundleOptions& options, bool whole) {
  constexpr std::size_t kMostShown = 20;
  std::string text;
  const auto put = [&](std::string_view label, const std::vector<std::string>& lines) {
    const std::size_t shown = whole ? lines.size() : std::min(lines.size(), kMostShown);
    for (std::size_t i = 0; i < shown; ++i) text += fmt::format("{}: {}\n", label, printable(lines[i]));
    if (shown < lines.size())
      text +=
          fmt::format("{}: {} more, which `--details` and the manifest list\n", label, lines.size() - shown);
  };
  std::vector<std::string> left_out;
  left_out.reserve(bundled.left_out.size());
  for (const Gap& gap : bundled.left_out) left_out.push_back(gap.what + ": " + gap.why);
  put("included", bundled.included);
  put("included from the program's data", bundled.values);
  put("left out", left_out);
  if (!bundled.key.empty())
    put("left out", {"the key to the stand-ins, which is for you alone: " + bundled.key.string()});
  if (options.redact && bundled.key.empty())
    put("note",
        {"no key to the stand-ins was kept, since the output is a stream; `--key` names a file for one"});
  if (options.include_dumps) put("note", {"core dumps are included as they are, with no redaction"});
  if (options.include_captures)
    put("note", {"the code and the data of captures are included as they are, with no redaction"});
  put("note",
      {options.redact ? "redaction goes by patterns, so read summary.md and the logs before you send it"
                      : "nothing was redacted"});
  put("verdict", {summary_of(bundled.report)});
  put("wrote", {options.output.string()});
  return text;
}

}  // namespace

Subcommand add_bundle(CLI::App& app, OutputOptions& output) {
  const auto flags = std::make_shared<BundleFlags>();
  CLI::App* parser = app.add_subcommand("bundle", "Make one redacted archive for a support ticket");
  parser->footer(R"(Examples:
  gpudiag bundle job.log evidence/ -o ticket.tar.gz   the report, a summary, a page, the evidence and excerpts
  gpudiag explain ticket.tar.gz                       the same findings, on any machine

Exit status: 0 when the archive was written, whatever it shows; 2 for bad usage or unreadable input.)");
  const auto inputs = add_inputs(*parser, output);
  parser->add_option("-o,--output", output.file, "The .tar.gz to write; takes %h")
      ->required()
      ->type_name("FILE");
  parser->add_flag("--include-dumps", flags->options.include_dumps,
                   "Add core dumps, which hold compiled code and register values");
  parser->add_flag("--include-captures", flags->options.include_captures,
                   "Add captured launches, which hold the program's code and data");
  add_redaction_options(*parser, flags->redaction);
  parser->add_flag("--no-redact", flags->plain, "Leave names, addresses and secrets as they are")
      ->excludes("--redact-serials", "--key");
  parser->add_flag_callback(
      "--json", [&output] { output.format = Format::json; },
      "Print the bundle's report, and the list on standard error");
  parser->add_flag("--details", output.details, "List every file, however many there are");
  add_message_options(*parser, output);

  return {parser, [flags, inputs, &output](const auto& /*program*/) -> Result<int> {
            const Result<ExplainOptions> given = inputs();
            if (!given) return given.error();
            BundleOptions& options = flags->options;
            options.inputs = *given;
            options.output = expand_path(output.file);
            options.redact = flags->plain ? std::nullopt : std::optional(flags->redaction);
            const bool json = output.format == Format::json;
            const bool takes_standard_output = writes_to_standard_output(options.output);
            if (json && takes_standard_output)
              return Error{"standard output cannot take both the archive and `--json`"};
            const Result<Bundled> bundled = make_bundle(options);
            if (!bundled) return bundled.error();
            if (json) std::cout << render_json(bundled->report);
            const bool is_a_message = json || takes_standard_output;
            if (!is_a_message || !output.quiet)
              (is_a_message ? std::cerr : std::cout) << listing(*bundled, options, output.details);
            return kExitPass;
          }};
}

}  // namespace gpudiag::cmd
