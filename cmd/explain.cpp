#include "subcommand.h"

namespace gpudiag::cmd {

Subcommand add_explain(CLI::App& app) {
  const auto options = std::make_shared<ExplainOptions>();
  CLI::App* parser =
      app.add_subcommand("explain", "Diagnose saved evidence, or show a saved report; needs no GPU");
  parser->footer(R"(Examples:
  gpudiag explain evidence/        the folder that `gpudiag run --evidence` made
  gpudiag explain report.json      a report that `--output` saved)");
  parser->add_option("INPUT", options->input, "An evidence folder, a recording, or a JSON report")
      ->required()
      ->type_name("");
  return {parser, [options](const OutputOptions& /*output*/) { return explain(*options); }};
}

}  // namespace gpudiag::cmd
