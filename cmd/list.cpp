#include <CLI/CLI.hpp>

#include "subcommand.h"

namespace gpudiag::cmd {

Subcommand add_list(CLI::App& app, OutputOptions& output) {
  CLI::App* parser = app.add_subcommand("list", "List the cases, the checks and the finding codes");
  parser->footer(R"(Examples:
  gpudiag list          for people
  gpudiag list --json   for scripts)");
  add_report_options(*parser, output);
  return {parser, [&output](const auto& /*program*/) { return answer(output, list_catalog); }};
}

}  // namespace gpudiag::cmd
