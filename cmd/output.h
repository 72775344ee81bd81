// The flags that say how a report is to be given, and the way from a report to the terminal, a file and an
// exit status.
#pragma once

#include "gpudiag/commands.h"

// CLI11 is slow to compile, so only the files that use it include it.
namespace CLI {
class App;
class Formatter;
}  // namespace CLI

namespace gpudiag::cmd {

struct OutputOptions {
  Format format = Format::text;
  bool details = false;
  bool verbose = false;
  bool quiet = false;
  bool redact = false;
  RedactOptions redaction;
  std::string file;

  // A document goes into the file in place of JSON, and the terminal then gets text.
  [[nodiscard]] Format file_format() const;
  [[nodiscard]] Format printed_format() const;
};

void add_message_options(CLI::App& parser, OutputOptions& output);

// Text, JSON, Markdown and HTML are always among the formats.
void add_report_options(CLI::App& parser, OutputOptions& output,
                        const std::vector<std::string>& more_formats = {});

void add_redaction_options(CLI::App& parser, RedactOptions& options);

// Calls `make` once it is known that its report can be saved, and gives that. `text` replaces what is
// printed.
Result<int> answer(const OutputOptions& output, const std::function<Result<Report>()>& make,
                   const std::function<std::string(const Report&)>& text = {});

}  // namespace gpudiag::cmd
