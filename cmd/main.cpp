#include <spdlog/spdlog.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <span>

#include "help.h"
#include "subcommand.h"
#include "terminal.h"

namespace gpudiag::cmd {
namespace {

int refuse(std::string_view message, int status) {
  spdlog::error("{}", printable(message));
  return status;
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

// To Nagios, 2 would mean that the node is broken.
int status_for_own_error(std::span<char*> words) {
  if (words.size() > 1 && std::string_view(words[1]) == "exec") return kExecOwnError;
  const bool for_nagios = std::ranges::any_of(
      words, [](std::string_view word) { return word == "nagios" || word == "--format=nagios"; });
  return for_nagios ? kExitUnknown : kExitUsage;
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Says what failed on a GPU, where, whose problem it is, and what to do next.", "gpudiag");
  app.formatter(help_formatter());
  app.set_version_flag("--version", "gpudiag " + std::string(tool_version()));
  app.require_subcommand(1);
  OutputOptions output;
  const std::array commands = {add_check(app, output), add_exec(app, output),   add_explain(app, output),
                               add_run(app, output),   add_bundle(app, output), add_list(app, output)};
  app.footer(R"(Examples:
  gpudiag check                    is this node fit for work?
  gpudiag exec -- python train.py  diagnose your own program's first GPU failure
  gpudiag explain slurm-1234.out   find the root cause in a log, without a GPU
  gpudiag run all --replay         see it diagnose sixteen known failures

Exit status: 0 pass, 1 failure found, 2 bad usage or unreadable input, 3 could not tell.)");
  const auto add_printer = [&](const char* flag, std::string (*make)(const CLI::App&),
                               const char* description) {
    app.add_flag_callback(
           flag, [&app, make] { throw CLI::CallForVersion(make(app), 0); }, description)
        ->trigger_on_parse();  // Before the lack of a subcommand is noticed.
  };
  add_printer("--man-page", man_page, "Print the man page");
  add_printer("--completion", bash_completion, "Print the script that completes commands in bash and zsh");

  if (argc == 1) {
    std::cerr << app.help();
    return kExitUsage;
  }
  const std::span words(argv, static_cast<std::size_t>(argc));
  const bool wraps = std::string_view(words[1]) == "exec";
  const std::size_t own = wraps ? own_words(*app.get_subcommand("exec"), words) : words.size();
  try {
    app.parse(static_cast<int>(own), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return refuse(usage_message(app, error), status_for_own_error(words));
  }
  if (output.verbose) spdlog::set_level(spdlog::level::debug);
  if (output.quiet) spdlog::set_level(spdlog::level::err);
  output.redact |= output.redaction.serials || !output.redaction.key.empty();

  const std::span program =
      words.subspan(own + (own < words.size() && std::string_view(words[own]) == "--" ? 1 : 0));
  const Result<int> status = std::ranges::find_if(commands, &CLI::App::parsed, &Subcommand::parser)
                                 ->call({program.begin(), program.end()});
  return status ? *status : refuse(status.error().message, status_for_own_error(words));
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
