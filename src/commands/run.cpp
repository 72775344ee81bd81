#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>

#include "base/installation.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/compiler_trials.h"
#include "collect/node/node_survey.h"
#include "collect/preparation.h"
#include "collect/sanitizer.h"
#include "collect/watch/observed_run.h"
#include "commands/job_evidence.h"
#include "commands/run_capture.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/pipeline.h"
#include "gpudiag/commands.h"
#include "knowledge/codes.h"
#include "model/capture_folder.h"
#include "read/stored/run_folder.h"

namespace gpudiag {
namespace {

Report report_run(const fs::path& folder, const Manifest& manifest) {
  return diagnose({.run = read_run_evidence(folder, manifest)});
}

Result<> check_device(const std::string& device) {
  const bool index = !device.empty() && device.find_first_not_of("0123456789") == std::string::npos;
  const bool uuid = (device.starts_with("GPU-") || device.starts_with("MIG-")) && device.size() > 4 &&
                    device.find_first_not_of("0123456789abcdefABCDEF-", 4) == std::string::npos;
  if (index || uuid) return {};
  return Error{fmt::format(
      "`--device {}` is neither an index nor a UUID (GPU-..., MIG-...); `nvidia-smi -L` lists both", device)};
}

Result<> run_variants(const RunOptions& options, const Manifest& manifest, const Gpu& gpu,
                      const fs::path& folder) {
  if (std::ranges::any_of(manifest.cases, &Case::raises_xid)) {
    spdlog::warn(
        "raising GPU faults on purpose: they write Xids to the kernel log, which site monitors may count{} "
        "(`--fixed-only` raises none)",
        gpu.mps ? ", and under MPS they can end other clients" : "");
  }
  std::size_t number = 0;
  for (const Case& each : manifest.cases) {
    ++number;
    if (!manifest.why_skipped(each).empty()) continue;
    for (const Variant& variant : each.variants) {
      if (InterruptionScope::interrupted()) return {};
      options.on_progress(
          fmt::format("[{}/{}] {}: {}", number, manifest.cases.size(), each.name, variant.name));
      const bool survives = variant.kind == Variant::Kind::survived;
      const Result<std::vector<Outcome>> outcome =
          run_observed_all({{{.command = {installation::case_program(each.name), variant.argument()},
                              .environment = case_environment(manifest.survey.node, gpu),
                              .deadline = options.timeout},
                             survives || variant.kind == Variant::Kind::dump ? Mode::dump : Mode::trace,
                             folder / variant_folder(each, variant),
                             survives,
                             each.sanitize,
                             process_rules()}});
      if (!outcome) return outcome.error();
      if (outcome->at(0).abandoned_pid) return {};  // More processes would only pile up on a stuck driver.
    }
  }
  return {};
}

bool names_toolchain(const RunOptions& options) {
  return std::ranges::count(options.cases, kToolchainCase) != 0;
}

Result<> run_toolchain(const RunOptions& options, Manifest& manifest, const fs::path& folder) {
  const Node& node = manifest.survey.node;
  const Gpu* gpu = node_obstacle(manifest.survey) ? nullptr : node.selected_gpu();
  Result<ToolchainTrials> toolchain = try_compilers(
      options, gpu,
      gpu != nullptr ? case_environment(node, *gpu) : EnvironmentChanges{{"CUDA_VISIBLE_DEVICES", ""}},
      fs::absolute(folder));
  options.on_progress("");
  if (!toolchain) return toolchain.error();
  manifest.toolchain = std::move(*toolchain);
  return {};
}

// A compiler's vendor needs the source and the output, so they are kept unasked.
fs::path keep_for_vendor(const fs::path& folder) {
  std::string kept = ScratchFolder::temporary_folder() / "gpudiag-compiler-XXXXXX";
  std::error_code code;
  if (mkdtemp(kept.data()) == nullptr) return {};
  fs::copy(folder, kept, fs::copy_options::recursive, code);
  return code ? "" : kept;
}

Result<Report> run_live(const RunOptions& options) {
  Result<std::vector<Case>> cases = select_cases(all_cases(), options.cases, options.fixed_only);
  if (!cases) return cases.error();
  if (const Result<> valid = check_device(options.device); !valid) return valid.error();
  const InterruptionScope interruptions;
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch) return scratch.error();
  const fs::path folder = options.evidence.empty() ? scratch->path() / "evidence" : options.evidence;
  if (const Result<> ready = prepare_evidence_folder(folder); !ready) return ready.error();

  options.on_progress("starting CUDA");
  Manifest manifest{.tool_version = std::string(tool_version()),
                    .time = words::utc(std::chrono::system_clock::now()),
                    .survey = survey_node({options.device, options.timeout}, scratch->path()),
                    .cases = std::move(*cases),
                    .lacks_sanitizer = !find_sanitizer()};
  options.on_progress("");
  // Under MPS, writing a dump faults the server's other clients too.
  if (const Gpu* gpu = manifest.survey.node.selected_gpu(); gpu != nullptr && gpu->mps) {
    for (Case& each : manifest.cases)
      std::erase_if(each.variants, [](const Variant& v) { return v.kind == Variant::Kind::dump; });
  }
  if (const Result<> tried = names_toolchain(options) ? run_toolchain(options, manifest, folder) : Result<>();
      !tried)
    return tried.error();
  Result<> written = write_manifest(folder, manifest);
  if (written && !node_obstacle(manifest.survey)) {
    written = run_variants(options, manifest, *manifest.survey.node.selected_gpu(), folder);
    options.on_progress("");
  }
  if (!written) spdlog::error("{}", printable(written.error().message));  // What did run is still reported.
  Report report = report_run(folder, manifest);
  if (options.evidence.empty() && std::ranges::any_of(report.findings, [](const Finding& f) {
        return f.compiler && code::kIncomplete != f.code;
      }))
    report.evidence.value().folder = keep_for_vendor(folder);
  return report;
}

Result<Report> run_replay(const RunOptions& options) {
  const fs::path shipped = installation::data() / "replay";
  Result<Manifest> manifest = read_manifest(shipped);
  if (!manifest) return manifest.error();
  Result<std::vector<Case>> cases = select_cases(manifest->cases, options.cases, options.fixed_only);
  if (!cases) return cases.error();
  manifest->cases = std::move(*cases);
  manifest->replay = true;
  if (options.evidence.empty()) return report_run(shipped, *manifest);

  if (const Result<> ready = prepare_evidence_folder(options.evidence); !ready) return ready.error();
  for (const Case& each : manifest->cases) {
    std::error_code code;
    fs::copy(shipped / each.name, options.evidence / each.name, fs::copy_options::recursive, code);
    if (code) return file_error("copy the replay to", options.evidence, code);
  }
  if (const Result<> written = write_manifest(options.evidence, *manifest); !written) return written.error();
  return report_run(options.evidence, *manifest);
}

// A case's name wins over a folder's.
bool names_a_folder(const std::string& word) {
  const bool is_a_case =
      word == "all" || word == kToolchainCase || std::ranges::count(all_cases(), word, &Case::name) != 0;
  return !is_a_case && (word.find('/') != std::string::npos || is_there(word));
}

Result<Report> run_folder(const RunOptions& options) {
  const fs::path folder = options.cases.at(0);
  if (options.cases.size() > 1 || options.replay || options.fixed_only || !options.compilers.empty())
    return Error{
        "a capture is run by itself, without other cases, `--replay`, `--fixed-only` or `--compiler`"};
  if (!is_there(folder))
    return file_error("read", folder, std::make_error_code(std::errc::no_such_file_or_directory));
  if (access(folder.c_str(), R_OK) != 0) return file_error("read", folder);
  if (!is_capture_folder(folder))
    return Error{fmt::format(
        "`{}` is neither a case nor the folder of a capture; see `gpudiag list` and `gpudiag exec --capture`",
        folder.string())};
  const Result<> valid = options.device == kEveryDevice ? Result<>() : check_device(options.device);
  return valid ? run_capture(folder, options) : valid.error();
}

Result<Report> run_named(const RunOptions& options) {
  if (options.repeat != 1 || options.sanitize || options.device == kEveryDevice)
    return Error{
        "`--repeat`, `--sanitize` and `--device all` are for a capture; name its folder as `./NAME`"};
  if (options.replay && names_toolchain(options))
    return Error{
        fmt::format("`{}` has no replay: it tries this node's compilers, and needs no GPU", kToolchainCase)};
  if (!options.compilers.empty() && !names_toolchain(options))
    return Error{
        fmt::format("`--compiler` is for the case `{}`, which is not part of `all`", kToolchainCase)};
  if (const Result<> found = check_compilers(options); !found) return found.error();
  return options.replay ? run_replay(options) : run_live(options);
}

}  // namespace

Result<Report> run_cases(const RunOptions& options) {
  Result<Report> report =
      std::ranges::any_of(options.cases, names_a_folder) ? run_folder(options) : run_named(options);
  if (!report) return report;
  report->command = "run";
  if (!options.evidence.empty()) report->evidence.value().folder = options.evidence;
  return report;
}

}  // namespace gpudiag
