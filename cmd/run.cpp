#include <CLI/CLI.hpp>

#include "duration.h"
#include "sanitize_option.h"
#include "subcommand.h"
#include "terminal.h"

namespace gpudiag::cmd {
namespace {

std::vector<std::filesystem::path> files_of_captures(const std::vector<std::string>& folders) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path folder : folders) {
    std::error_code ignored;
    if (std::filesystem::exists(folder / "capture.json", ignored))
      files.insert(files.end(), std::filesystem::directory_iterator(folder, ignored), {});
  }
  return files;
}

}  // namespace

Subcommand add_run(CLI::App& app, OutputOptions& output) {
  const auto options = std::make_shared<RunOptions>();
  const auto timeout = std::make_shared<std::string>("30s");
  CLI::App* parser =
      app.add_subcommand("run", "Reproduce a known failure, and prove the fix; or launch a capture again");
  parser->footer(R"(Examples:
  gpudiag run all                  every case, on GPU 0
  gpudiag run coef-table --json    one case, as JSON
  gpudiag run all --replay         see it work without a GPU
  gpudiag run compiler-crash       do this node's GPU compilers cope?
  gpudiag run ./bug --repeat 5     launch again what `exec --capture bug` saved

The faulty variants raise real GPU faults. These write Xids (13, 31, 43) to the kernel log, which site
monitors may count against the node. --fixed-only raises none.

For a capture, the exit status is 0 if it behaves as recorded, 1 if not, and 3 if it cannot be launched.)");
  parser
      ->add_option("CASE", options->cases, "Names from `gpudiag list`, or `all`; or the folder of a capture")
      ->required()
      ->type_name("");
  CLI::Option* device = parser
                            ->add_option("-d,--device", options->device,
                                         "The GPU, by CUDA's index or by UUID; for a capture also `all` [0]")
                            ->type_name("GPU");
  parser->add_option("-t,--timeout", *timeout, "The deadline for each process, such as 500ms or 2m [30s]")
      ->type_name("TIME");
  parser->add_flag("--fixed-only", options->fixed_only, "Run only the fixed variants, which raise no fault");
  parser
      ->add_option("--evidence", options->evidence, "Keep the raw evidence in this new folder, for `explain`")
      ->type_name("DIR");
  parser
      ->add_option(
          "--compiler", options->compilers,
          "For `compiler-crash`: try this one, with any flags, in place of those found; may be repeated")
      ->type_name("COMMAND")
      ->allow_extra_args(false);
  parser->add_flag("--replay", options->replay, "Diagnose shipped evidence; tells nothing about this node")
      ->excludes(device);

  parser->add_option("--repeat", options->repeat, "For a capture: launch it this many times on each GPU [1]")
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("N");
  add_sanitize_option(
      *parser, options->sanitize, Sanitize::sync,
      "For a capture: launch it under compute-sanitizer, to check `memory`, `race` or `sync`");

  add_report_options(*parser, output, {"junit"});

  return {parser, [options, timeout, &output](const auto& /*program*/) -> Result<int> {
            const Result<std::chrono::milliseconds> deadline = parse_duration("--timeout", *timeout);
            if (!deadline) return deadline.error();
            if (const Result<> safe =
                    check_not_replaced(expand_path(output.file), files_of_captures(options->cases));
                !safe)
              return safe.error();
            options->timeout = *deadline;
            options->evidence = expand_path(options->evidence);
            options->on_progress = progress_for(output);
            return answer(output, [&] { return run_cases(*options); });
          }};
}

}  // namespace gpudiag::cmd
