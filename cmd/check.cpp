#include <CLI/CLI.hpp>

#include "duration.h"
#include "subcommand.h"
#include "terminal.h"

namespace gpudiag::cmd {
namespace {

struct CheckFlags {
  CheckOptions options;
  std::string level = "quick";
  std::string duration = "60s";
  std::string timeout = "20s";
  int expect_gpus = 0;
  int expect_ports = 0;
};

Result<CheckOptions> options_from(const CLI::App& parser, const CheckFlags& flags) {
  CheckOptions options = flags.options;
  if (flags.level != "quick") options.level = flags.level == "deep" ? Level::deep : Level::passive;
  if (parser.count("--duration") != 0 && options.level != Level::deep)
    return Error{"`--duration` is for `--level deep`"};
  const Result<std::chrono::milliseconds> duration = parse_duration("--duration", flags.duration);
  const Result<std::chrono::milliseconds> timeout = parse_duration("--timeout", flags.timeout);
  if (!duration || !timeout) return (duration ? timeout : duration).error();
  options.duration = *duration;
  options.timeout = *timeout;
  if (parser.count("--timeout") == 0) options.timeout_per_gpu = std::chrono::seconds(6);
  if (flags.expect_ports != 0) options.expect_ports = flags.expect_ports;
  if (flags.expect_gpus != 0) options.expect_gpus = flags.expect_gpus;
  options.evidence = expand_path(options.evidence);
  return options;
}

}  // namespace

Subcommand add_check(CLI::App& app, OutputOptions& output) {
  const auto flags = std::make_shared<CheckFlags>();
  CheckOptions& options = flags->options;
  CLI::App* parser =
      app.add_subcommand("check", "Is this node fit for work? Raises no fault, and changes no setting");
  parser->footer(R"(Examples:
  gpudiag check                                    load and verify every idle GPU, in seconds
  gpudiag check --level passive --expect-gpus 8    only read; safe beside a running job
  gpudiag check --require compute --format junit -o gpu.xml
  srun gpudiag check --level deep -o out/%h.json   then: gpudiag explain out

Exit status: 0 pass or warn, 1 fail, 2 bad usage, 3 could not tell. With `--format nagios`: 0 OK, 1 warning,
2 critical, 3 unknown.)");
  parser->add_option("-l,--level", flags->level, "`passive`, `quick` or `deep` [quick]")
      ->check(CLI::IsMember({"passive", "quick", "deep"}).description(""))
      ->type_name("LEVEL");
  parser->add_option("--duration", flags->duration, "How long `deep` keeps up its load [60s]")
      ->type_name("TIME");
  parser
      ->add_option("--expect-gpus", flags->expect_gpus, "Fail if there are fewer, and warn if there are more")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  parser->add_option("--expect-ports", flags->expect_ports, "Fail if fewer InfiniBand or RoCE ports are up")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  parser->add_option("--only", options.only, "Run only these checks, of those in `gpudiag list`")
      ->delimiter(',')
      ->type_name("CHECKS");
  parser->add_option("--skip", options.skip, "Leave these out")->delimiter(',')->type_name("CHECKS");
  parser->add_option("--require", options.require, "Exit with 3 if one of these is skipped on any GPU")
      ->delimiter(',')
      ->type_name("CHECKS");
  parser->add_flag("--strict", options.strict, "Fail on a warning");
  parser->add_flag("--load-busy", options.load_busy,
                   "Also load GPUs that others are using; their speed is not judged");
  parser->add_option("-c,--config", options.config, "Take limits and other settings from this JSON file")
      ->type_name("FILE");
  parser
      ->add_option("--kernel-log", options.kernel_log,
                   "Look for Xids here, where the kernel's own log cannot be read")
      ->type_name("FILE");
  parser
      ->add_option("-t,--timeout", flags->timeout,
                   "How long the driver may take over each stage [20s, or 6s a GPU]")
      ->type_name("TIME");
  parser
      ->add_option("--evidence", options.evidence, "Keep the raw readings in this new folder, for `explain`")
      ->type_name("DIR");
  add_report_options(*parser, output, {"junit", "prometheus", "nagios", "node-problem-detector"});

  return {parser, [parser, flags, &output](const auto& /*program*/) -> Result<int> {
            Result<CheckOptions> chosen = options_from(*parser, *flags);
            if (!chosen) return chosen.error();
            const std::array inputs = {chosen->config, chosen->kernel_log};
            if (const Result<> safe = check_not_replaced(expand_path(output.file), inputs); !safe)
              return safe.error();
            chosen->on_progress = progress_for(output);
            return answer(output, [&] { return check_node(*chosen); });
          }};
}

}  // namespace gpudiag::cmd
