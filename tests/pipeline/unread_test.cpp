// `pass` is a claim: what was skipped is named, and what might be evidence keeps the verdict open.
#include <unistd.h>

#include "base/json_mapping.h"
#include "base/words.h"
#include "support/folder.h"

namespace gpudiag::test {
namespace {

using enum Status;
using namespace std::string_literals;

std::string noise() {
  std::string bytes;
  for (unsigned i = 0; i < 4096; ++i) bytes += static_cast<char>(i * i * 31 % 251);
  return bytes;
}

std::string zip_of(const std::string& first_entry) {
  return "PK\x03\x04"s + std::string(26, '\0') + first_entry + noise();
}

Words skipped_in(const Report& report) {
  Words names;
  for (const Gap& gap : report.evidence.value().missing) names.push_back(gap.what);
  return names;
}

class BesideACleanLog : public InAFolder {
 protected:
  BesideACleanLog() { put("job.log", kCleanLog); }

  void expect(Status status, const std::string& name, const std::string& bytes) {
    put(name, bytes);
    const Report report = explained({path()});
    EXPECT_EQ(report.verdict.status, status) << name;
    EXPECT_THAT(skipped_in(report), ElementsAre(name));
    EXPECT_THAT(gpudiag({"explain", path()}).out, HasSubstr(name));
    fs::remove(path(name));
  }
};

TEST_F(BesideACleanLog, what_might_be_evidence_and_cannot_be_read_makes_it_unknown) {
  expect(unknown, "logs.zip", zip_of("rank0.log"));
  expect(unknown, "old.log.gz", "\x1f\x8b\x08\x00"s + noise());
  expect(unknown, "report.json", read(fixture("v1/exec/overrun/report.json")).substr(0, 900));
  expect(unknown, "gpu.core.xz", read(fixture("dumps/h200-hang.core.xz")).substr(0, 100));
  for (const char* name :
       {"a.log", "a.txt", "a.out", "a.err", "a.log.old", "system.journal", "gpu.nvcudmp.1"})
    expect(unknown, name, noise());
  expect(unknown, "gpu.core", "");
}

TEST_F(BesideACleanLog, plain_data_is_named_and_changes_nothing) {
  expect(pass, "model.pt", zip_of("model/data.pkl"));
  expect(pass, "checkpoint", zip_of("archive/data.pkl"));
  expect(pass, "weights.bin", noise());
  expect(pass, "solver", read("/bin/true"));
}

TEST_F(BesideACleanLog, an_unreadable_folder_makes_it_unknown) {
  put("private/job.log", kFaultLog);
  fs::permissions(path("private"), fs::perms::none);
  const std::string as_a_user = getuid() == 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search " : "";
  const Report report = shell(as_a_user + "gpudiag explain --json .").report();
  fs::permissions(path("private"), fs::perms::owner_all);
  EXPECT_EQ(report.verdict.status, unknown);
  EXPECT_THAT(skipped_in(report), ElementsAre("private"));
}

TEST_F(BesideACleanLog, a_failure_stays_one_whatever_else_cannot_be_read) {
  put("other.log", kFaultLog);
  expect(fail, "logs.zip", zip_of("rank0.log"));
}

TEST_F(BesideACleanLog, a_log_that_begins_with_a_page_of_ours_is_read) {
  put("other.log", gpudiag({"explain", path("job.log"), "--format=markdown"}).out + kFaultLog);
  EXPECT_EQ(explained({path()}).verdict.status, fail);
}

using EarlierFleet = InAFolder;

TEST_F(EarlierFleet, keeps_the_verdict_open_only_while_a_node_that_it_fails_has_no_report) {
  const auto put_passing_check = [&](const std::string& host) {
    Report report = must(parse_report(read(fixture("v1/check/report.json"))));
    report.node.value().host = host;
    put(host + ".json", render_json(report));
  };
  copy_in(fixture("v1/fleet.json"), "fleet.json");
  put_passing_check("node01");
  EXPECT_EQ(explained({path()}).verdict.status, unknown);
  put_passing_check("node02");
  EXPECT_EQ(explained({path()}).verdict.status, pass);
}

class WrappedReport : public InAFolder {
 protected:
  static std::string failing() { return read(fixture("v1/exec/overrun/report.json")); }

  static std::string with_prefix(const std::string& prefix, const std::string& ending = "\n") {
    const std::string report = failing();
    std::string text;
    for (const std::string_view line : words::split(report, '\n')) text.append(prefix).append(line) += ending;
    return text;
  }

  void expect_the_failure(const std::string& text) {
    for (const char* name : {"saved.json", "saved.txt"}) {
      const Report report = explained({put(name, text)});
      EXPECT_EQ(report.verdict.status, fail) << text.substr(0, 200);
      ASSERT_THAT(codes_of(report), ElementsAre("illegal-address")) << text.substr(0, 200);
      EXPECT_EQ(report.findings[0].cause, "overrun");
    }
  }
};

TEST_F(WrappedReport, is_read_behind_a_warning_or_in_a_fence) {
  expect_the_failure("Warning: Permanently added 'n1' (ED25519) to the list of known hosts.\r\n" + failing());
  expect_the_failure(failing() + "Connection to n1 closed.\n");
  expect_the_failure("It fails like this:\n\n```json\n" + failing() + "```\n\nAny idea?\n");
}

TEST_F(WrappedReport, is_read_behind_a_prefix_on_each_line) {
  for (const char* prefix : {"0: ", "  12: ", "node07: ", "> ", "[1,0]<stdout>:", "2026-01-31T04:05:06.7Z "})
    expect_the_failure(with_prefix(prefix));
  expect_the_failure(with_prefix("\x1b[32m", "\x1b[0m\r\n"));
}

TEST_F(WrappedReport, of_each_task_is_read_though_their_lines_are_mixed) {
  const auto check_on = [](const std::string& host) {
    Report report = must(parse_report(read(fixture("v1/check/report.json"))));
    report.node.value().host = host;
    return render_json(report);
  };
  const std::string one = check_on("n1");
  const std::string two = check_on("n2");
  const std::vector<std::string_view> lines = words::split(one, '\n');
  const std::vector<std::string_view> others = words::split(two, '\n');
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i)
    text.append("0: ").append(lines[i]).append("\n1: ").append(others[i]) += "\n";
  const Report report = explained({put("slurm-41.out", text)});
  EXPECT_EQ(report.fleet.value().nodes.size(), 2U);
  EXPECT_EQ(report.verdict.status, pass);
}

TEST_F(WrappedReport, that_is_cut_off_is_no_pass) {
  const std::string text = with_prefix("0: ");
  EXPECT_EQ(explained({put("slurm-41.out", text.substr(0, text.size() / 8))}).verdict.status, unknown);
}

TEST_F(WrappedReport, is_read_with_numbered_lines_or_as_a_string_of_other_json) {
  put("report", failing());
  expect_the_failure(shell("cat -n report").out);
  const std::string result = Json({{"rc", 1}, {"stdout", failing()}}).dump();
  expect_the_failure(result + "\n");
  expect_the_failure("fatal: [n1]: FAILED! => " + result + "\n");
}

TEST_F(WrappedReport, that_lacks_its_start_or_has_an_unknown_prefix_is_no_pass) {
  put("report", failing());
  for (const char* command : {"tail -n +3 report", "grep -n '' report"})
    EXPECT_EQ(explained({put("ci.log", shell(command).out)}).verdict.status, unknown) << command;
}

TEST_F(WrappedReport, as_a_page_is_refused) {
  for (const std::string format : {"html", "junit", "prometheus"}) {
    const fs::path page = put("page", gpudiag({"explain", put("report", failing()), "--format", format}).out);
    EXPECT_EQ(gpudiag({"explain", page}).status, 2) << format;
  }
}

}  // namespace
}  // namespace gpudiag::test
