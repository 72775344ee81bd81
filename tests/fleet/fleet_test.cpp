// Many nodes' reports, each made from the real evidence of one.
#include <fmt/format.h>

#include "base/words.h"
#include "diagnose/pipeline.h"
#include "read/stored/check_folder.h"
#include "support/exec.h"

namespace gpudiag::test {
namespace {

using enum Status;
using Change = std::function<void(CheckEvidence&)>;

void no_change(CheckEvidence& /*evidence*/) {}
void spoil_memory(CheckEvidence& evidence) {
  evidence.survey.passive.value().nvml.readings["0.remap_failed"] = "1";
}

class Cluster : public testing::Test {
 protected:
  void add_check(int number, const Change& change = no_change, double age_seconds = 60) {
    CheckEvidence evidence = must(read_check_evidence(TESTS_DIR "/fixtures/v1/check"));
    evidence.survey.node.host = fmt::format("node{:02}", number);
    evidence.survey.node.visible_devices.reset();
    evidence.survey.node.gpus.at(0).uuid = fmt::format("GPU-{}", number);
    evidence.time = words::utc(words::unix_seconds() - age_seconds);
    change(evidence);
    add(diagnose({.check = evidence}));
  }

  void add_checks(int first, int last, const Change& change = no_change) {
    for (int number = first; number <= last; ++number) add_check(number, change);
  }

  // The report of a real failed job, or with no `line` of one that ended well.
  static Report job(int node, const std::string& program, std::optional<unsigned> line) {
    Report report = must(parse_report(read(TESTS_DIR "/fixtures/v1/exec/overrun/report.json")));
    Finding& finding = report.findings.at(0);
    report.program->name = program;
    report.program->host = report.processes.at(0).host = finding.host = fmt::format("node{:02}", node);
    report.program->gpus = {finding.gpu = fmt::format("GPU-{}", node)};
    report.evidence.reset();
    finding.source.at(0).line = line;
    if (line) return report;
    report.findings = {};
    report.processes[0].state = ProcessResult::State::finished;
    report.program->outcome = {.ending = Outcome::Ending::exited, .exit_status = 0};
    report.verdict = {.summary = "well"};
    return report;
  }

  void add(const Report& report) {
    write(folder() / fmt::format("{:03}.json", files_++), render_json(report));
  }
  Ran run(const Words& options) { return gpudiag(Words{"explain", folder()} + options); }
  Report joined(const Words& options = {}) { return run(Words{"--json"} + options).report(); }
  [[nodiscard]] fs::path folder() const { return folder_.path(); }

 private:
  ScratchFolder folder_ = scratch();
  int files_ = 0;
};

TEST_F(Cluster, groups_like_findings_under_a_host_list_and_lists_what_to_drain) {
  add_checks(1, 14, spoil_memory);
  add_check(15);
  add_check(16, spoil_memory);
  const Report report = joined();
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.findings[0].hosts, "node[01-14,16]");
  EXPECT_EQ(report.verdict.blame, Blame::hardware);
  EXPECT_THAT(report.fleet.value().nodes.at(14).gpus, ElementsAre(pass));
  EXPECT_EQ(run({"--drain-list"}).out, "node[01-14,16]\n");
}

TEST_F(Cluster, names_the_slow_node_and_those_that_differ_and_drains_none_of_them) {
  add_checks(1, 5);
  EXPECT_EQ(joined().verdict.status, pass);
  add_check(6, [](CheckEvidence& evidence) {
    evidence.loads.at(0).run.readings["memory-bandwidth.gbps"] = "2400";
  });
  add_check(7, [](CheckEvidence& evidence) { evidence.survey.node.gpus.at(0).vbios = "96.00.01"; });
  add_check(8, [](CheckEvidence& evidence) {
    evidence.survey.node.gpus.at(0).gsp_firmware = evidence.survey.node.driver.value().version = "575.1";
  });
  add_check(9, [](CheckEvidence& evidence) {  // Another model is not their like.
    evidence.survey.node.gpus.at(0).name = "NVIDIA A100";
    evidence.survey.node.gpus.at(0).vbios = "92.00";
    evidence.loads.at(0).run.readings["memory-bandwidth.gbps"] = "2400";
  });
  const Report report = joined();
  EXPECT_EQ(report.verdict.status, warn);
  Words found;
  for (const Finding& finding : report.findings) found.push_back(finding.hosts + " " + finding.code);
  EXPECT_THAT(found, ElementsAre("node06 slow-gpu", "node07 node-differs", "node08 node-differs"));
  EXPECT_EQ(run({"--drain-list"}).out, "");
}

TEST_F(Cluster, counts_a_host_s_newest_report_and_takes_old_ones_for_missing) {
  add_check(1, [](CheckEvidence& evidence) { evidence.survey.node.visible_devices = "0"; });
  add_check(1, spoil_memory, 600);
  add_check(2, no_change, 3 * 3600);
  EXPECT_EQ(joined().verdict.status, pass);
  const Ran ran = run({"--json", "--since=2h", "--expect-hosts=node[01-04]"});
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(ran.report().fleet.value().missing, "node[02-04]");
  add_check(2, spoil_memory, 10);
  EXPECT_EQ(joined().fleet.value().drain, "node02");
}

TEST_F(Cluster, lets_no_check_of_one_gpu_clear_another) {
  const auto only = [](const char* uuid, const Change& more) {
    return [=](CheckEvidence& evidence) {
      evidence.survey.node.visible_devices = evidence.survey.node.gpus.at(0).uuid = uuid;
      more(evidence);
    };
  };
  add_check(1, only("GPU-a", spoil_memory), 600);
  add_check(1, only("GPU-b", no_change));
  EXPECT_EQ(joined().fleet.value().drain, "node01");
}

TEST_F(Cluster, lets_only_the_same_check_clear_a_failure) {
  add_check(1, [](CheckEvidence& evidence) { evidence.loads.at(0).run.readings["memory.wrong"] = "1"; }, 900);
  add_check(1, [](CheckEvidence& evidence) { evidence.plan = {.checks = {"driver", "ecc"}}; });
  EXPECT_EQ(joined().fleet.value().drain, "node01");
  EXPECT_EQ(joined({"--since=10m"}).verdict.status, pass);
  add_check(1, no_change, 300);
  EXPECT_EQ(joined().verdict.status, pass);
}

TEST_F(Cluster, lets_no_report_from_the_future_hide_a_failure) {
  add_check(1, no_change, -86'400);
  EXPECT_EQ(joined({"--since=1h"}).verdict.status, warn);
  add_check(1, spoil_memory);
  EXPECT_EQ(joined().fleet.value().drain, "node01");
}

TEST_F(Cluster, takes_neither_its_own_pages_nor_an_old_log_for_news) {
  add_check(1, spoil_memory, 600);
  add_check(2);
  run({"--format=html", "-o", folder() / "fleet.html"});
  run({"-o", folder() / "fleet.json"});
  write(folder() / "syslog",
        "Mar  4 05:06:07 node02 kernel: NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n");
  add_check(1);
  EXPECT_EQ(joined().fleet.value().drain, "node02");
  fs::last_write_time(folder() / "syslog", fs::file_time_type::clock::now() - std::chrono::hours(5));
  EXPECT_EQ(joined().fleet.value().drain, "");
  EXPECT_EQ(joined({"--since=1h"}).verdict.status, pass);
  EXPECT_THAT(gpudiag({"explain", folder() / "fleet.json", folder() / "001.json"}).err,
              HasSubstr("explain it alone"));
}

TEST_F(Cluster, names_a_damaged_report_and_goes_on) {
  add_checks(1, 3);
  fs::resize_file(folder() / "001.json", 900);
  const Report report = joined();
  EXPECT_EQ(report.fleet.value().reports, 2U);
  EXPECT_EQ(report.evidence.value().missing.at(0).what, "001.json");
  EXPECT_THAT(run({"--drain-list"}).err, HasSubstr("001.json"));
  EXPECT_EQ(report.verdict.status, warn);
}

TEST_F(Cluster, with_no_answer_yet_has_every_host_missing) {
  EXPECT_EQ(joined({"--expect-hosts=node[01-02]"}).fleet.value().missing, "node[01-02]");
  EXPECT_EQ(run({"--since=yesterday"}).status, 2);
}

TEST_F(Cluster, never_counts_the_faults_that_run_raised) {
  Report report = must(parse_report(read(TESTS_DIR "/fixtures/v1/report.json")));
  for (const char* host : {"node01", "node02"}) {
    report.node.value().host = host;
    add(report);
  }
  const Report fleet = joined();
  EXPECT_EQ(fleet.verdict.status, pass);
  EXPECT_EQ(fleet.fleet.value().nodes.size(), 2U);
}

TEST_F(Cluster, takes_one_line_that_fails_on_several_gpus_for_a_bug) {
  for (const int node : {1, 2, 3}) add(job(node, "solver", 31));
  const Report report = joined();
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.verdict.blame, Blame::application);
  EXPECT_THAT(report.findings[0].notes, Contains(HasSubstr("fails on 3 different GPUs")));
  EXPECT_EQ(report.fleet.value().drain, "");
}

TEST_F(Cluster, suspects_a_gpu_on_which_different_programs_fail_only_while_others_are_well) {
  add(job(1, "solver", 31));
  add(job(1, "train", 77));
  EXPECT_EQ(joined().verdict.blame, Blame::application);
  add(job(2, "solver", {}));
  const Report report = joined();
  EXPECT_EQ(report.findings.at(0).code, "suspect-gpu");
  EXPECT_EQ(report.findings[0].gpu, "GPU-1");
  EXPECT_EQ(report.fleet.value().drain, "node01");
}

TEST_F(Cluster, names_the_first_rank_to_fail_though_its_clock_is_ahead) {
  for (const auto& [rank, start, end] : {std::tuple(0, 1000, 1062), {1, 1300, 1360}, {2, 1000, 1063}}) {
    Report part = job(rank + 1, "solver", 31);
    part.program->job = "41";
    ProcessResult& process = part.processes[0];
    process.rank = part.findings[0].rank = rank;
    process.job_started_at = start;
    process.unix_seconds = end;
    add(part);
  }
  const Finding root = joined().findings.at(0);
  EXPECT_EQ(root.rank, 1);
  EXPECT_THAT(root.notes, Contains(HasSubstr("clocks")));
}

}  // namespace
}  // namespace gpudiag::test
