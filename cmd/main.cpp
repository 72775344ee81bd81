#include <spdlog/spdlog.h>
#include <unistd.h>

#include <iostream>
#include <span>

#include "subcommand.h"
#include "terminal.h"

namespace gpudiag::cmd {
namespace {

int refuse(std::string_view message, int status = kExitUsage) {
  spdlog::error("{}", printable(message));
  return status;
}

void add_output_options(CLI::App& parser, OutputOptions& output) {
  parser.add_flag("--json", output.json, "Print the report as JSON");
  parser.add_option("-o,--output", output.file, "Save the report as JSON as well")->type_name("FILE");
  if (parser.get_name() != "list") {
    parser.add_flag("--details", output.details, "Show every diagnosis in full, however many there are");
  }
  parser.add_flag("-v,--verbose", output.verbose, "Say more on standard error");
  parser.add_flag("-q,--quiet", output.quiet, "Say only errors on standard error");
}

// CLI11 names a word that it does not know, but suggests nothing.
std::string usage_message(CLI::App& app, const CLI::ParseError& error) {
  CLI::App& parser = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const std::string see_help =
      "; see `gpudiag " + (&parser == &app ? "" : parser.get_name() + " ") + "--help`";
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return error.what() + see_help;

  const std::string word = unknown[0].substr(0, unknown[0].find('='));
  std::vector<std::string> known;
  for (const CLI::App* command : parser.get_subcommands({})) known.push_back(command->get_name());
  for (const CLI::Option* option : parser.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  if (std::ranges::find(known, word) != known.end()) return error.what() + see_help;
  const std::string hint = did_you_mean(word, known);
  const char* kind = &parser == &app ? "unknown command" : "unexpected argument";
  return fmt::format("{} `{}`{}", word.starts_with('-') ? "unknown flag" : kind, word,
                     hint.empty() ? see_help : hint);
}

// How many of the words are gpudiag's own. The rest are a program's, which CLI11 must not see: it would
// split `[a,b]`, and take the program's flags for ours.
std::size_t own_words(const CLI::App& parser, std::span<char*> words) {
  std::size_t count = 2;
  while (count < words.size() && words[count][0] == '-' && std::string_view(words[count]) != "--") {
    const CLI::Option* option = parser.get_option_no_throw(words[count]);
    count += option != nullptr && option->get_items_expected_min() > 0 ? 2 : 1;
  }
  return std::min(count, words.size());
}

int answer(const Subcommand& command, const OutputOptions& output) {
  if (const Result<> usable = output.file.empty() ? Result<>() : check_report_path(output.file); !usable) {
    return refuse(usable.error().message);
  }
  const Result<Report> report = command.call(output);
  if (!report) return refuse(report.error().message);

  // Saved first, since printing to a closed pipe ends the process.
  const Result<> saved = output.file.empty() ? Result<>() : save_report(*report, output.file);
  std::cout << (output.json ? render_json(*report)
                            : render_text(*report, {.colour = takes_colour(STDOUT_FILENO),
                                                    .details = output.details}));
  if (!std::cout.flush()) return refuse("cannot write the report to standard output");
  return saved ? exit_status(*report) : refuse(saved.error().message);
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Says what failed on a GPU, where, whose problem it is, and what to do next.", "gpudiag");
  app.set_version_flag("--version", "gpudiag " + std::string(tool_version()));
  app.require_subcommand(1);
  OutputOptions output;
  const std::array commands = {add_list(app), add_run(app), add_exec(app), add_explain(app)};
  for (const Subcommand& command : commands) add_output_options(*command.parser, output);
  app.footer(R"(Examples:
  gpudiag run all                  reproduce the known failures on this node's GPU
  gpudiag run all --replay         see it work without a GPU
  gpudiag exec -- python train.py  diagnose your own program's first GPU failure
  gpudiag explain job.core         the line, the thread and the address from a GPU core dump

Exit status: 0 pass, 1 failure found, 2 bad usage or unreadable input, 3 could not tell.)");

  if (argc == 1) {
    std::cerr << app.help();
    return kExitUsage;
  }
  const std::span words(argv, static_cast<std::size_t>(argc));
  const auto* wrapper = std::ranges::find_if(
      commands, [&](const Subcommand& c) { return c.take_over && c.parser->get_name() == words[1]; });
  const bool wraps = wrapper != commands.end();
  const std::size_t own = wraps ? own_words(*wrapper->parser, words) : words.size();
  try {
    app.parse(static_cast<int>(own), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return refuse(usage_message(app, error), wraps ? int{kExecOwnError} : int{kExitUsage});
  }
  if (output.verbose) spdlog::set_level(spdlog::level::debug);
  if (output.quiet) spdlog::set_level(spdlog::level::err);
  if (!wraps) return answer(*std::ranges::find_if(commands, &CLI::App::parsed, &Subcommand::parser), output);

  const std::span program =
      words.subspan(own + (own < words.size() && std::string_view(words[own]) == "--" ? 1 : 0));
  const Result<int> status = wrapper->take_over(output, {program.begin(), program.end()});
  return status ? *status : refuse(status.error().message, kExecOwnError);
}

}  // namespace
}  // namespace gpudiag::cmd

int main(int argc, char** argv) {
  try {
    gpudiag::cmd::start_messages();
    return gpudiag::cmd::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "gpudiag: internal error, please report it: " << error.what() << '\n';
    return argc > 1 && std::string_view(argv[1]) == "exec" ? int{gpudiag::kExecOwnError}
                                                           : int{gpudiag::kExitUnknown};
  }
}
