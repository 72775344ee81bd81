// Whose problem a failure is, where several jobs and nodes have something to say.
#include <fmt/format.h>

#include "base/words.h"
#include "diagnose/pipeline.h"
#include "health/stand_in_node.h"
#include "knowledge/xids.h"
#include "support/folder.h"

namespace gpudiag::test {
namespace {

class Blames : public InAFolder {
 protected:
  // The report of a real failed job, moved to another node.
  static Report job(int node, const std::string& program = "solver") {
    Report report = must(parse_report(read(fixture("v1/exec/overrun/report.json"))));
    Finding& finding = report.findings.at(0);
    report.program->name = program;
    report.program->host = report.processes.at(0).host = finding.host = fmt::format("node{:02}", node);
    report.program->gpus = {finding.gpu = fmt::format("GPU-{}", node)};
    report.evidence.reset();
    return report;
  }

  static Report failed_check(int node) {
    CheckEvidence evidence = must(read_check_evidence(kRealCheck));
    evidence.survey.node.host = fmt::format("node{:02}", node);
    evidence.survey.node.gpus.at(0).uuid = fmt::format("GPU-{}", node);
    auto& readings = evidence.survey.passive.value().nvml.readings;
    readings["0.uuid"] = evidence.survey.node.gpus[0].uuid;
    readings["0.remap_failed"] = "1";
    return diagnose({.check = evidence});
  }

  void add(const Report& report) { put(fmt::format("{}.json", files_++), render_json(report)); }

  std::vector<Finding> findings_coded(const std::string& code) {
    std::vector<Finding> findings = explained({path()}).findings;
    std::erase_if(findings, [&](const Finding& finding) { return finding.code != code; });
    return findings;
  }

 private:
  int files_ = 0;
};

auto clears_the_card() { return Contains(HasSubstr("not a card")); }

TEST_F(Blames, never_call_an_ecc_error_the_application_s) {
  for (const int node : {1, 2, 3}) {
    Report report = job(node);
    report.findings[0].code = "ecc-uncorrectable";
    report.verdict.blame = report.findings[0].blame = Blame::hardware;
    add(report);
  }
  const Report report = explained({path()});
  EXPECT_EQ(report.verdict.blame, Blame::hardware);
  for (const Finding& finding : report.findings) EXPECT_THAT(finding.notes, Not(clears_the_card()));
  EXPECT_EQ(drained({path()}), "node[01-03]");
}

TEST_F(Blames, keep_the_doubt_of_a_failed_check_though_the_line_fails_elsewhere) {
  for (const int node : {1, 2, 3}) add(job(node));
  add(failed_check(1));
  const std::vector<Finding> faults = findings_coded("illegal-address");
  ASSERT_EQ(faults.size(), 2U);
  for (const Finding& fault : faults) {
    const bool is_on_the_bad_gpu = fault.hosts == "node01";
    EXPECT_EQ(fault.blame, is_on_the_bad_gpu ? Blame::undetermined : Blame::application);
    EXPECT_EQ(testing::Value(fault.notes, clears_the_card()), !is_on_the_bad_gpu);
  }
}

TEST_F(Blames, keep_a_doubt_that_a_report_of_version_1_has_only_in_words) {
  for (const int node : {1, 2}) {
    Report report = job(node);
    report.verdict.blame = report.findings[0].blame = Blame::undetermined;
    report.findings[0].notes = {"the GPU fails the check `ecc`, so this may be its doing"};
    add(report);
  }
  const Report report = explained({path()});
  EXPECT_EQ(report.verdict.blame, Blame::undetermined);
  EXPECT_THAT(report.findings.at(0).notes, Not(clears_the_card()));
}

TEST_F(Blames, do_not_take_two_programs_files_of_one_name_for_one) {
  add(job(1, "solver"));
  add(job(2, "train"));
  const std::vector<Finding> faults = findings_coded("illegal-address");
  ASSERT_EQ(faults.size(), 2U);
  for (const Finding& fault : faults) EXPECT_THAT(fault.notes, Not(clears_the_card()));
}

using XidPolicy = InAFolder;

std::string xid_line(int number, const std::string& rest, const std::string& address) {
  return fmt::format("{} node01 kernel: NVRM: Xid (PCI:{}): {}, {}", words::utc(words::unix_seconds() - 60),
                     words::lower(address.substr(0, address.find('.'))), number, rest);
}

Report check_with(const std::string& line) {
  CheckEvidence evidence = must(read_check_evidence(kRealCheck));
  evidence.survey.node.host = "node01";
  evidence.survey.passive.value().kernel_log = {.lines = {line}};
  return diagnose({.check = evidence});
}

std::string address_of_the_gpu() {
  return must(read_check_evidence(kRealCheck)).survey.node.gpus.at(0).pci_address;
}

TEST_F(XidPolicy, drains_a_node_for_just_those_xids_that_fail_its_check) {
  const std::string address = address_of_the_gpu();
  for (int number = 1; number <= 175; ++number) {
    const std::string line = xid_line(number, "pid=7, name=train, Ch 00000008", address);
    const bool fails = check_with(line).verdict.status == Status::fail;
    const Report fleet = must(explain({.input = put("syslog", line + "\n"), .fleet = true}));
    EXPECT_EQ(fleet.fleet.value().drain, fails ? "node01" : "") << number;
    EXPECT_EQ(fails, needs_repair(number, false)) << number;
  }
}

TEST_F(XidPolicy, only_warns_of_those_that_the_gpu_recovers_from) {
  for (const int number : {8, 69, 94}) {
    const std::string line = xid_line(number, "pid=7, name=train", address_of_the_gpu());
    EXPECT_EQ(check_with(line).verdict.status, Status::warn) << number;
    put("kern.log", line + "\n");
    put("job.log", words::utc(words::unix_seconds() - 59) +
                       " node01 python[7]: RuntimeError: CUDA error: unspecified launch failure\n");
    EXPECT_EQ(drained({path()}), "") << number;
  }
}

TEST_F(XidPolicy, goes_by_the_line_where_the_number_does_not_tell) {
  const std::string reset = "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)";
  const std::string line = xid_line(154, reset, address_of_the_gpu());
  EXPECT_EQ(check_with(line).verdict.status, Status::fail);
  EXPECT_EQ(drained({put("syslog", line + "\n")}), "node01");
}

TEST_F(XidPolicy, lets_no_mild_xid_hide_a_grave_one) {
  const std::string address = address_of_the_gpu();
  const std::string lines =
      xid_line(94, "Contained: SM", address) + "\n" + xid_line(95, "Uncontained", address);
  EXPECT_EQ(drained({put("syslog", lines + "\n")}), "node01");
}

}  // namespace
}  // namespace gpudiag::test
