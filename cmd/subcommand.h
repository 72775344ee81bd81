// What the subcommands share: their output flags, and the way from a report to an exit status.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <string>

#include "gpudiag/commands.h"

namespace gpudiag::cmd {

struct OutputOptions {
  bool json = false;
  bool details = false;
  bool verbose = false;
  bool quiet = false;
  std::string file;
};

struct Subcommand {
  CLI::App* parser;
  std::function<Result<Report>(const OutputOptions&)> call;
  // In place of `call`, for a command whose standard output and exit status are not the report's.
  std::function<Result<int>(const OutputOptions&, std::vector<std::string> program)> take_over;
};

Subcommand add_list(CLI::App& app);
Subcommand add_run(CLI::App& app);
Subcommand add_exec(CLI::App& app);
Subcommand add_explain(CLI::App& app);

}  // namespace gpudiag::cmd
