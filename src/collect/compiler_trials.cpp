// Finds the compilers, builds the pattern with each, and runs it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/installation.h"
#include "base/pattern.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/child/supervisor.h"
#include "collect/compiler_trials.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

const Pattern kVersionLine = R"((?m)^(?P<line>.*\d\.\d.*?)\s*$)";
const Pattern kNvhpc = "nvfortran|pgfortran|pgf9[05]|Portland";
const Pattern kBeforeGcc12 = R"(\) (?:\d|1[01])\.)";

using Words = std::vector<std::string>;

// A wrapper such as mpif90 is known by what it says of its version.
enum class Family { nvhpc, gnu, nvcc, other };

struct Identity {
  Family family = Family::other;
  std::string version;
  bool offloads = true;
};

// A compiler may be given with flags of its own.
Words words_of(const std::string& compiler) {
  if (is_there(compiler)) return {fs::absolute(compiler)};
  Words all;
  for (const std::string_view word : words::split(compiler, ' ')) {
    if (!word.empty()) all.emplace_back(word);
  }
  if (!all.empty() && all[0].find('/') != std::string::npos) all[0] = fs::absolute(all[0]);
  return all;
}

class Bench {
 public:
  Bench(const RunOptions& options, const Gpu* gpu, EnvironmentChanges environment, fs::path scratch)
      : options_(options), environment_(std::move(environment)), scratch_(std::move(scratch)) {
    if (gpu != nullptr) capability_ = gpu->compute_capability;
    environment_["LC_ALL"] = "C";
    environment_["TMPDIR"] = scratch_;
    environment_["ACC_DEVICE_NUM"] = std::nullopt;
    environment_["ACC_DEVICE_TYPE"] = gpu != nullptr ? std::nullopt : std::optional("host");
  }

  Identity identify(const Words& compiler) const {
    const std::string said = ask(compiler, "--version");
    Identity identity{.version = kVersionLine.capture(said, "line")};
    if (said.find("Cuda compilation tools") != std::string::npos) {
      identity.family = Family::nvcc;
    } else if (kNvhpc.occurs_in(said)) {
      identity.family = Family::nvhpc;
    } else if (said.find("GNU Fortran") != std::string::npos) {
      // Debian's gfortran is configured for offload whether or not that part is installed.
      identity.family = Family::gnu;
      identity.offloads = ask(compiler, "-print-prog-name=accel/nvptx-none/mkoffload").starts_with('/');
    }
    return identity;
  }

  Result<CompilerTrial> attempt(const Words& compiler, const Identity& identity,
                                const fs::path& folder) const {
    const std::string source = identity.family == Family::nvcc ? "mirrored_fields.cu" : "mirrored_fields.F90";
    std::error_code code;
    fs::create_directories(folder, code);
    if (!code) fs::copy_file(installation::data() / "cases/compiler_crash" / source, folder / source, code);
    if (code) return file_error("copy the case's source to", folder, code);

    Words command = flags_for(identity);
    command.insert(command.begin(), compiler[0]);
    command.insert(command.end(), compiler.begin() + 1, compiler.end());
    command.insert(command.end(), {source, "-o", "program"});
    CompilerTrial trial{{.name = fs::path(compiler[0]).filename(),
                         .version = identity.version,
                         .command = words::command_line(command),
                         .source = source},
                        run(command, folder, CompilerTrial::kBuildOutput, CompilerTrial::kBuildErrors)};
    if (trial.build.succeeded())
      trial.run = run({"./program"}, folder, process_file::kOutput, process_file::kErrors);
    for (const char* made : {"program", "state.mod"}) fs::remove(folder / made, code);
    return trial;
  }

 private:
  Outcome run(Words command, const fs::path& folder, std::string_view output, std::string_view errors) const {
    return supervise({.command = std::move(command),
                      .environment = environment_,
                      .output_file = folder / output,
                      .error_file = folder / errors,
                      .working_folder = folder,
                      .deadline = options_.timeout});
  }

  std::string ask(Words compiler, const char* question) const {
    compiler.emplace_back(question);
    run(std::move(compiler), scratch_, "answer", "errors");
    const Result<MappedFile> answer = MappedFile::open(scratch_ / "answer");
    return answer ? std::string(answer->bytes().substr(0, 4096)) : "";
  }

  Words flags_for(const Identity& identity) const {
    Words flags = {"-g", "-O2"};
    if (identity.family == Family::nvhpc) flags.emplace_back("-acc");
    if (identity.family == Family::nvcc) flags.emplace_back("-v");  // Or it does not say which stage died.
    if (identity.family == Family::nvcc && capability_)
      flags.push_back(fmt::format("-arch=sm_{}{}", capability_->major, capability_->minor));
    if (identity.family != Family::gnu) return flags;
    flags.emplace_back("-fopenacc");
    if (!identity.offloads) return flags;
    flags.insert(flags.end(), {"-foffload=nvptx-none", "-fcf-protection=none", "-no-pie"});
    // GCC's default is a GPU that ptxas no longer knows. Before version 12 there was no newer one to choose.
    if (!kBeforeGcc12.occurs_in(identity.version))
      flags.push_back(fmt::format("-foffload-options=nvptx-none=-misa=sm_{}",
                                  capability_.value_or(Version{7, 5}) < Version{7, 5} ? 53 : 75));
    return flags;
  }

  const RunOptions& options_;
  EnvironmentChanges environment_;
  fs::path scratch_;
  std::optional<Version> capability_;
};

Words compilers_here(ToolchainTrials& toolchain) {
  Words found;
  for (const Words& names : {Words{"nvfortran", "pgfortran"}, Words{"gfortran"}, Words{"nvcc"}}) {
    if (const auto name = std::ranges::find_if(names, is_program); name != names.end()) {
      found.push_back(*name);
    } else {
      toolchain.passed_over.push_back(fmt::format("no {} on the PATH", fmt::join(names, " or ")));
    }
  }
  return found;
}

}  // namespace

Result<> check_compilers(const RunOptions& options) {
  for (const std::string& compiler : options.compilers) {
    if (const Words command = words_of(compiler); command.empty() || !is_program(command[0]))
      return Error{fmt::format("`--compiler {}` names no program, here or on the PATH", compiler)};
  }
  return {};
}

Result<ToolchainTrials> try_compilers(const RunOptions& options, const Gpu* gpu,
                                      const EnvironmentChanges& environment, const fs::path& folder) {
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch) return scratch.error();
  const Bench bench(options, gpu, environment, scratch->path());
  ToolchainTrials toolchain;
  const bool named = !options.compilers.empty();
  for (const std::string& name : named ? options.compilers : compilers_here(toolchain)) {
    options.on_progress(fmt::format("{}: {}", kToolchainCase, printable(name)));
    const Words compiler = named ? words_of(name) : Words{name};
    const Identity identity = bench.identify(compiler);
    if (!identity.offloads && !named) {
      toolchain.passed_over.push_back(name + " has no offload compiler for NVIDIA GPUs");
      continue;
    }
    Result<CompilerTrial> trial =
        bench.attempt(compiler, identity, folder / trial_folder(toolchain.trials.size()));
    if (!trial) return trial.error();
    toolchain.trials.push_back(std::move(*trial));
    if (InterruptionScope::interrupted()) break;
  }
  return toolchain;
}

}  // namespace gpudiag
