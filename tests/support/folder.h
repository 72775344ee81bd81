// A test that fills a folder, and gives it or its files to gpudiag.
#pragma once

#include "gpudiag/commands.h"
#include "support/exec.h"

namespace gpudiag::test {

inline fs::path fixture(const std::string& name) { return fs::path(TESTS_DIR) / "fixtures" / name; }

inline constexpr const char* kCleanLog = "step 1, loss 0.5\n";
inline constexpr const char* kFaultLog =
    "RuntimeError: CUDA error: an illegal memory access was encountered\n";

inline Words codes_of(const Report& report) {
  Words codes;
  for (const Finding& finding : report.findings) codes.push_back(finding.code);
  return codes;
}

class InAFolder : public testing::Test {
 protected:
  [[nodiscard]] fs::path path(const fs::path& name = "") const { return folder_.path() / name; }

  fs::path put(const fs::path& name, std::string_view bytes) {
    write(path(name), bytes);
    return path(name);
  }

  // A file or a whole folder.
  fs::path copy_in(const fs::path& from, const fs::path& name) {
    fs::create_directories(path(name).parent_path());
    fs::copy(from, path(name), fs::copy_options::recursive);
    return path(name);
  }

  // The script starts in the folder, with gpudiag on its PATH.
  Ran shell(const std::string& script) {
    return run_command({"/bin/sh", "-c", R"(cd "$F" && PATH="$B:$PATH" && )" + script},
                       {{"F", path()}, {"B", installation::prefix() / "bin"}});
  }

  static Report explained(const Words& arguments) {
    const Ran ran = gpudiag(Words{"explain", "--json"} + arguments);
    if (ran.out.empty()) throw std::runtime_error(ran.err);
    Report report = ran.report();
    EXPECT_EQ(ran.status, exit_status(report));
    return report;
  }

  static std::string drained(const Words& arguments) {
    const std::string list = gpudiag(Words{"explain", "--drain-list"} + arguments).out;
    return list.substr(0, list.find('\n'));
  }

 private:
  ScratchFolder folder_ = scratch();
};

}  // namespace gpudiag::test
