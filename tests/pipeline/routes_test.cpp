// However evidence reaches gpudiag, its root cause and its status are the same.
#include "base/enum_names.h"
#include "exec/stand_in.h"
#include "support/folder.h"

namespace gpudiag::test {
namespace {

struct Sample {
  const char* name;
  const char* path;    // Among the fixtures.
  const char* answer;  // The status, and the root cause's code and blame.
};

std::ostream& operator<<(std::ostream& out, const Sample& sample) { return out << sample.path; }

std::string answer_of(const Report& report) {
  std::string status(name_of(report.verdict.status));
  if (report.findings.empty()) return status;
  return status + " " + report.findings[0].code + " " + std::string(name_of(report.findings[0].blame));
}

class Routes : public InAFolder, public testing::WithParamInterface<Sample> {};

TEST_P(Routes, agree) {
  const fs::path original = fixture(GetParam().path);
  const std::string answer = GetParam().answer;
  const fs::path first = copy_in(original, "one" / original.filename());
  const fs::path second = copy_in(original, "two" / original.filename());

  EXPECT_EQ(answer_of(explained({first, "-o", path("saved.json")})), answer) << "alone";
  EXPECT_EQ(answer_of(explained({first, second})), answer) << "doubled";
  EXPECT_EQ(answer_of(explained({path("one")})), answer) << "in a folder";
  EXPECT_EQ(answer_of(explained({first, put("clean.log", kCleanLog)})), answer) << "beside a clean log";
  EXPECT_EQ(answer_of(explained({path("saved.json")})), answer) << "as a saved report";
  copy_in(path("saved.json"), "reports/saved.json");
  EXPECT_EQ(answer_of(explained({path("reports")})), answer) << "as a report in a folder";
  EXPECT_EQ(answer_of(explained({path("reports"), path("saved.json")})), answer) << "as two reports";
  EXPECT_EQ(answer_of(explained({first, path("saved.json")})), answer) << "beside its own report";

  gpudiag({"bundle", first, "-o", path("ticket.tar.gz")});
  EXPECT_EQ(answer_of(explained({path("ticket.tar.gz")})), answer) << "in a bundle";
  ASSERT_EQ(shell("tar -xzf ticket.tar.gz").status, 0);
  EXPECT_EQ(answer_of(explained({path("gpudiag-bundle")})), answer) << "in an unpacked bundle";
}

using SavedLogs = InAFolder;

TEST_F(SavedLogs, give_a_fleet_the_same_answer_as_the_logs) {
  for (const int xid : {8, 13, 31, 48, 69, 79, 94, 119}) {
    const fs::path log =
        put("kern.log", "2026-01-31T04:05:06Z n1 kernel: NVRM: Xid (PCI:0000:87:00): " + std::to_string(xid) +
                            ", pid=1\n");
    explained({log, "-o", path("saved.json")});
    const Ran direct = gpudiag({"explain", "--drain-list", log});
    const Ran saved = gpudiag({"explain", "--drain-list", path("saved.json")});
    EXPECT_EQ(saved.out, direct.out) << xid;
    EXPECT_EQ(saved.status, direct.status) << xid;
  }
}

TEST_F(SavedLogs, are_joined_as_the_logs_are) {
  for (const std::string start : {"2026-01-31T04:05:06Z n1 ", ""}) {
    put("kern.log", start + "kernel: NVRM: Xid (PCI:0000:87:00): 79, GPU has fallen off the bus.\n");
    put("job.log", (start.empty() ? "" : start + "python[7]: ") + kFaultLog);
    explained({path("kern.log"), "-o", path("kern.json")});
    explained({path("job.log"), "-o", path("job.json")});
    for (const char* kernel : {"kern.log", "kern.json"}) {
      for (const char* job : {"job.log", "job.json"})
        EXPECT_EQ(answer_of(explained({path(kernel), path(job)})), "fail fallen-off-bus hardware")
            << start << kernel << job;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Evidence, Routes,
    testing::Values(
        Sample{"dump_of_a_fault", "dumps/h200-last-store.core.xz", "fail illegal-address application"},
        Sample{"dump_of_a_hang", "dumps/h200-hang.core.xz", "unknown kernel-unfinished undetermined"},
        Sample{"recording", "v1/evidence/coef-table/faulty/recording.bin",
               "fail illegal-address application"},
        Sample{"result_check", "v1/evidence/offset-copy/faulty", "fail wrong-result application"},
        Sample{"process", "v1/exec/overrun/process-1081", "fail illegal-address application"},
        Sample{"process_that_ended_well", "v1/evidence/coef-table/fixed", "pass"},
        Sample{"process_that_was_killed", "v1/exec/ranks/process-1208", "unknown"},
        Sample{"job", "v1/exec/overrun", "fail illegal-address application"},
        Sample{"job_of_ranks", "v1/exec/ranks", "fail illegal-address application"},
        Sample{"build", "v1/build", "fail compiler-crash toolchain"}, Sample{"check", "v1/check", "pass"},
        Sample{"run", "v1/evidence", "pass"},
        Sample{"bundle", "v1/bundle.tar.gz", "fail illegal-address application"},
        Sample{"log_of_a_fault", "logs/01-openacc-illegal-address.log", "fail illegal-address application"},
        Sample{"log_of_ranks", "logs/39-srun-ecc-rank5.log", "fail ecc-uncorrectable hardware"},
        Sample{"log_of_a_wait", "logs/36-nccl-timeout-no-gpu-fault.log",
               "fail collective-timeout undetermined"},
        Sample{"kernel_log", "logs/41-dmesg-xid48-ecc.log", "fail ecc-uncorrectable hardware"},
        Sample{"clean_log", "logs/56-none-dmesg-healthy-boot.log", "pass"}),
    [](const testing::TestParamInfo<Sample>& each) { return each.param.name; });

fs::path only_folder_in(const fs::path& folder, const std::string& prefix) {
  std::vector<fs::path> entries = files_in(folder);
  std::erase_if(entries, [&](const fs::path& entry) {
    return type_of(entry) != fs::file_type::directory || !entry.filename().string().starts_with(prefix);
  });
  EXPECT_EQ(entries.size(), 1U);
  return entries.at(0);
}

using LiveRoutes = StandIn;

TEST_F(LiveRoutes, agree_from_exec_to_the_job_s_folder_and_its_only_process_s) {
  const auto expect = [&](const std::string& words, const Words& options, const std::string& answer) {
    fs::remove_all(folder() / "evidence");
    EXPECT_EQ(answer_of(run(words, options).saved), answer) << words;
    const fs::path job = only_folder_in(folder() / "evidence", "");
    for (const fs::path& input : {job, only_folder_in(job, "process-")})
      EXPECT_EQ(answer_of(gpudiag({"explain", "--json", input}).report()), answer) << input;
  };
  expect("start fault wait", {}, "fail illegal-address application");
  expect("start good wait exit=3", {}, "unknown");
  use_dump("h200-hang");
  expect("start good spin wait", {"--hang-after=500ms"}, "fail kernel-unfinished undetermined");
}

}  // namespace
}  // namespace gpudiag::test
