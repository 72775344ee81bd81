#include "read/stored/run_folder.h"

#include "model/job_evidence.h"
#include "model/json/survey_fields.h"
#include "read/log/log_reader.h"
#include "read/stored/evidence_json.h"
#include "read/stored/process_folder.h"
#include "read/stored/sanitizer_log.h"

namespace gpudiag {

constexpr auto names(Variant::Kind /*tag*/) {
  return name_list("faulty", "control", "fixed", "dump", "survived");
}

constexpr auto names(Sanitize /*tag*/) { return name_list("memory", "race", "sync", "uninit"); }

void fields(auto& field, Is<KnownAnswer> auto& answer) {
  field("code", answer.code);
  field("kernel", answer.kernel);
  field("launch", answer.launch);
  field("grid", answer.grid);
  field("block", answer.block);
  field("surfaced_bytes", answer.surfaced_bytes);
  field("shift_bytes", answer.shift_bytes);
  field("cause", answer.cause);
}

void fields(auto& field, Is<Variant> auto& variant) {
  field("name", variant.name);
  field("role", variant.kind);
  field("purpose", variant.purpose);
}

void fields(auto& field, Is<Case> auto& each) {
  field("name", each.name);
  field("summary", each.summary);
  field("raises_xid", each.raises_xid);
  field("answer", each.answer);
  field("variants", each.variants);
  field("sanitize", each.sanitize);
}

void fields(auto& field, Is<CompilerTrial> auto& trial) {
  field("compiler", trial.compiler);
  field("build", trial.build);
  field("run", trial.run);
}

void fields(auto& field, Is<ToolchainTrials> auto& toolchain) {
  field("trials", toolchain.trials);
  field("passed_over", toolchain.passed_over);
}

void fields(auto& field, Is<Manifest> auto& manifest) {
  field("tool_version", manifest.tool_version);
  field("time", manifest.time);
  field("replay", manifest.replay);
  fields(field, manifest.survey);
  field("cases", manifest.cases);
  field("toolchain", manifest.toolchain);
  field("lacks_sanitizer", manifest.lacks_sanitizer);
}

namespace {

// Names become paths, which must stay inside the folder.
bool is_plain(const std::string& name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

bool is_sound(const Case& each) {
  return is_plain(each.name) && !each.variants.empty() &&
         std::ranges::all_of(each.variants, is_plain, &Variant::name);
}

}  // namespace

Result<> write_manifest(const fs::path& folder, const Manifest& manifest) {
  return write_evidence_file(folder / kManifestFile, manifest);
}

Result<Manifest> read_manifest(const fs::path& folder) {
  const fs::path path = folder / kManifestFile;
  Result<Manifest> manifest = read_evidence_file<Manifest>(path);
  if (manifest && ((manifest->cases.empty() && !manifest->toolchain) ||
                   !std::ranges::all_of(manifest->cases, is_sound))) {
    return Error{fmt::format("cannot read `{}`: its list of cases is damaged", path.string())};
  }
  return manifest;
}

namespace {

CaseEvidence read_case_evidence(const fs::path& folder, const Case& each) {
  CaseEvidence evidence;
  for (const Variant& variant : each.variants) {
    const fs::path path = folder / variant_folder(each, variant);
    evidence.emplace_back();
    if (!is_there(path)) continue;
    VariantEvidence& process = evidence.back().emplace(VariantEvidence{read_process_folder(path)});
    if (!each.sanitize) continue;
    process.sanitizer = read_sanitizer_log(path / kSanitizerLog);
    process.used.emplace_back(kSanitizerLog);
    process.gaps.insert(process.gaps.end(), process.sanitizer->gaps.begin(), process.sanitizer->gaps.end());
  }
  return evidence;
}

TrialOutput read_trial_output(const fs::path& folder, const fs::path& own, const CompilerTrial& trial) {
  constexpr std::size_t kStartBytes = 65'536;
  const std::array names = trial.run ? std::array{process_file::kOutput, process_file::kErrors}
                                     : std::array{CompilerTrial::kBuildErrors, CompilerTrial::kBuildOutput};
  TrialOutput output;
  EventTally tally;
  for (const std::string_view name : names) {
    const Result<MappedFile> file = MappedFile::open(folder / own / name);
    if (!file) continue;
    LogReader reader(own / name, tally);
    reader.feed(file->bytes());
    reader.finish();
    output.start += file->bytes().substr(0, kStartBytes);
  }
  output.errors = tally.evidence();
  return output;
}

}  // namespace

RunEvidence read_run_evidence(const fs::path& folder, Manifest manifest) {
  RunEvidence run;
  for (const Case& each : manifest.cases) run.cases.push_back(read_case_evidence(folder, each));
  const ToolchainTrials toolchain = manifest.toolchain.value_or(ToolchainTrials());
  for (const CompilerTrial& trial : toolchain.trials)
    run.trials.push_back(read_trial_output(folder, trial_folder(run.trials.size()), trial));
  run.manifest = std::move(manifest);
  return run;
}

}  // namespace gpudiag
