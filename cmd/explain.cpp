#include "subcommand.h"

namespace gpudiag::cmd {

Subcommand add_explain(CLI::App& app) {
  const auto options = std::make_shared<ExplainOptions>();
  const auto moves = std::make_shared<std::vector<std::string>>();
  CLI::App* parser =
      app.add_subcommand("explain", "Diagnose a GPU core dump or saved evidence; needs no GPU");
  parser->footer(R"(Examples:
  gpudiag explain job.core.xz                      a GPU core dump, compressed or not
  gpudiag explain job.core --source-map /build=.   with sources that have moved
  gpudiag explain evidence/                        what `run` or `exec` kept, for one process or a whole job
  gpudiag explain report.json                      a report that `--output` saved)");
  parser
      ->add_option("INPUT", options->input,
                   "A GPU core dump, an evidence folder, a recording or a JSON report")
      ->required()
      ->type_name("");
  parser
      ->add_option("--source-map", *moves, "Look for a dump's sources in NEW instead of OLD; may be repeated")
      ->type_name("OLD=NEW")
      ->allow_extra_args(false);

  return {parser, [options, moves](const OutputOptions& /*output*/) -> Result<Report> {
            for (const std::string& move : *moves) {
              const std::size_t sign = move.find('=');
              if (sign == 0 || sign == std::string::npos)
                return Error{"`--source-map " + move + "` is not of the form OLD=NEW"};
              options->source_map.emplace_back(move.substr(0, sign), move.substr(sign + 1));
            }
            return explain(*options);
          }};
}

}  // namespace gpudiag::cmd
