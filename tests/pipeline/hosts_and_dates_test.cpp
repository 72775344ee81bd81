// No host and no date is lost, and logs are joined only where they belong together.
#include <fmt/format.h>

#include "base/words.h"
#include "support/folder.h"

namespace gpudiag::test {
namespace {

using Hosts = InAFolder;
using Dates = InAFolder;
using Jobs = InAFolder;

constexpr const char* kLost = "kernel: NVRM: Xid (PCI:0000:87:00): 79, GPU has fallen off the bus.\n";
constexpr const char* kTimeout =
    "[rank0]:[E ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective operation timeout: "
    "WorkNCCL(SeqNum=9, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600001 "
    "milliseconds before timing out.\n";

std::string ago(double seconds) { return words::utc(words::unix_seconds() - seconds); }

std::string passed_check(const std::string& host, double age_seconds) {
  Report report = must(parse_report(read(fixture("v1/check/report.json"))));
  report.node.value().host = host;
  report.time = ago(age_seconds);
  return render_json(report);
}

TEST_F(Hosts, that_log_the_same_error_are_all_drained) {
  EXPECT_EQ(drained({fixture("fleets/ecc-3-hosts")}), "node[01-03]");
  EXPECT_EQ(drained({fixture("fleets/syslog-25-hosts-xid79.log")}), "node[00000-00024]");
}

TEST_F(Hosts, are_all_drained_however_many_more_there_are_than_are_shown) {
  std::string log;
  for (int host = 1; host <= 3000; ++host) log += fmt::format("Nov 18 04:22:09 n{:04} {}", host, kLost);
  EXPECT_EQ(drained({put("syslog", log)}), "n[0001-3000]");
}

TEST_F(Hosts, are_not_lost_behind_one_that_floods_the_log) {
  std::string log;
  for (int line = 0; line < 30'000; ++line)
    log += fmt::format("Nov 18 04:22:09 n1 python[7]: RuntimeError: CUDA error: odd error number {}\n", line);
  EXPECT_EQ(drained({put("syslog", log + "Nov 18 04:22:10 n2 " + kLost)}), "n2");
}

TEST_F(Hosts, are_one_node_under_a_short_and_a_full_name) {
  put("check.json", passed_check("n1.example.org", 60));
  put("syslog", ago(3600) + " n1 " + kLost);
  const Report report = explained({path(), "--expect-hosts=n1"});
  EXPECT_EQ(report.fleet.value().nodes.size(), 1U);
  EXPECT_EQ(report.fleet->missing, "");
  EXPECT_EQ(report.fleet->drain, "");
  put("syslog", ago(10) + " n1 " + kLost);
  EXPECT_EQ(drained({path()}), "n1");
}

TEST_F(Hosts, of_one_name_in_two_domains_are_two_nodes) {
  put("a.json", passed_check("n1.east.example.org", 60));
  put("b.json", passed_check("n1.west.example.org", 60));
  EXPECT_EQ(explained({path()}).fleet.value().nodes.size(), 2U);
}

TEST_F(Dates, of_an_xid_that_came_again_after_a_check_drain_the_node) {
  EXPECT_EQ(drained({fixture("fleets/repeat-xid-after-check")}), "node01");
}

TEST_F(Dates, let_since_keep_a_repeat_of_an_old_error_and_drop_the_old_one) {
  const std::string old = ago(40 * 86'400) + " n1 " + kLost;
  EXPECT_EQ(drained({put("syslog", old + ago(600) + " n1 " + kLost), "--since=1h"}), "n1");
  EXPECT_THAT(explained({put("syslog", old), "--since=1h"}).findings, IsEmpty());
}

TEST_F(Dates, of_an_xid_that_goes_on_without_a_pause_reach_its_last_line) {
  std::string log;
  for (int minutes = 180; minutes > 0; --minutes) log += ago(minutes * 60) + " n1 " + kLost;
  put("syslog", log);
  put("check.json", passed_check("n1", 1800));
  EXPECT_EQ(drained({path()}), "n1");
  EXPECT_EQ(drained({path(), "--since=10m"}), "n1");
}

TEST_F(Dates, keep_a_job_s_fault_apart_from_an_xid_weeks_away) {
  const Report report = explained({fixture("fleets/xid-weeks-apart")});
  EXPECT_THAT(codes_of(report), ElementsAre("illegal-address", "fallen-off-bus"));
  EXPECT_EQ(report.verdict.blame, Blame::application);
  EXPECT_THAT(report.findings.at(1).knock_on_errors, IsEmpty());
}

TEST_F(Dates, join_a_job_s_fault_to_the_repeat_of_an_xid_that_came_with_it) {
  put("kern.log", ago(40 * 86'400) + " n1.example.org " + kLost + ago(601) + " n1.example.org " + kLost);
  put("job.log", ago(600) + " n1 python[7]: " + kFaultLog);
  EXPECT_THAT(codes_of(explained({path()})), ElementsAre("fallen-off-bus"));
}

TEST_F(Jobs, that_are_unrelated_are_not_each_other_s_knock_on) {
  put("slurm-41.out", std::string("[rank3]: ") + kFaultLog);
  put("slurm-42.out", kTimeout);
  const Report report = explained({path()});
  EXPECT_THAT(codes_of(report), ElementsAre("illegal-address", "collective-timeout"));
  EXPECT_THAT(report.findings.at(0).knock_on_errors, IsEmpty());
}

TEST_F(Jobs, whose_ranks_or_streams_have_a_log_each_are_one_story) {
  for (const auto& [guilty, waiting] :
       {std::pair("rank3.log", "rank0.log"), {"slurm-41.err", "slurm-41.out"}}) {
    const Report report =
        explained({put(guilty, std::string("[rank3]: ") + kFaultLog), put(waiting, kTimeout)});
    EXPECT_THAT(codes_of(report), ElementsAre("illegal-address")) << guilty;
  }
}

TEST_F(Hosts, are_not_lost_behind_a_log_that_names_none) {
  const fs::path nameless = put("dmesg.txt", std::string("[1.200000] ") + kLost);
  const fs::path named = put("syslog", ago(60) + " n1 " + kLost + ago(60) + " n2 " + kLost);
  EXPECT_EQ(drained({nameless, named}), "n[1-2]");
  EXPECT_EQ(drained({named, nameless}), "n[1-2]");
  EXPECT_THAT(gpudiag({"explain", "--drain-list", nameless}).err, HasSubstr("no host is known"));

  const std::string ecc = " python[7]: RuntimeError: CUDA error: uncorrectable ECC error encountered\n";
  EXPECT_EQ(drained({nameless, put("job.log", ago(60) + " n3" + ecc + ago(60) + " n4" + ecc)}), "n[3-4]");
}

TEST_F(Hosts, may_begin_with_a_digit_or_be_an_address) {
  for (const std::string host : {"10.0.0.1", "4gpu", "0a1b2c3d4e5f", "fe80::1"}) {
    for (const std::string& time : {ago(60), std::string("Nov 18 04:22:09")}) {
      const std::string log = fmt::format("{0} {1} {2}{0} n1 {2}", time, host, kLost);
      EXPECT_THAT(words::split(drained({put("syslog", log)}), ',').size(), 2U) << log;
      EXPECT_THAT(drained({path("syslog")}), HasSubstr(host));
    }
  }
}

TEST_F(Hosts, of_two_domains_are_not_hidden_by_their_short_name) {
  Words hosts = {"n1", "n1.east.org", "n1.west.org"};
  do {
    std::string log;
    for (const std::string& host : hosts) log += fmt::format("{} {} {}", ago(60), host, kLost);
    EXPECT_EQ(drained({put("syslog", log)}), "n1,n1.east.org,n1.west.org") << log;
  } while (std::ranges::next_permutation(hosts).found);
}

TEST_F(Dates, of_hundreds_of_repeats_each_stand_alone) {
  constexpr double kDay = 86'400;
  std::string log;
  for (int week = 400; week > 0; --week) log += ago(week * 7 * kDay) + " n1 " + kLost;
  put("kern.log", log);
  for (const int week : {399, 200, 2}) {
    put("job.log", ago((week * 7 - 3) * kDay) + " n1 python[7]: " + kFaultLog);
    EXPECT_THAT(codes_of(explained({path()})), ElementsAre("illegal-address", "fallen-off-bus")) << week;
    put("job.log", ago(week * 7 * kDay) + " n1 python[7]: " + kFaultLog);
    EXPECT_THAT(codes_of(explained({path()})), ElementsAre("fallen-off-bus")) << week;
  }
}

TEST_F(Dates, outlast_saving) {
  explained({put("syslog", ago(40 * 86'400) + " n1 " + kLost + ago(60) + " n2 " + kLost), "-o",
             path("saved.json")});
  EXPECT_EQ(drained({path("saved.json"), "--since=3d"}), "n2");

  const fs::path undated = put("dmesg.txt", std::string("node01: [123.400000] ") + kLost);
  fs::last_write_time(undated, fs::last_write_time(undated) - std::chrono::days(40));
  explained({undated, "-o", path("saved.json")});
  EXPECT_EQ(drained({path("saved.json")}), "node01");
  EXPECT_EQ(drained({path("saved.json"), "--since=3d"}), "");
  EXPECT_EQ(drained({path("saved.json"), put("check.json", passed_check("node01", 86'400))}), "");
}

TEST_F(Dates, join_a_recorded_fault_to_an_xid_of_its_gpu_at_that_time) {
  const fs::path job = fixture("v1/exec/overrun");
  const auto xid_at = [&](const std::string& address) {
    return put("kern.log",
               fmt::format("{} vm kernel: NVRM: Xid (PCI:0000:{}): 79, GPU has fallen off the bus.\n",
                           explained({job}).findings.at(0).time, address));
  };
  const Report struck = explained({job, xid_at("00:06")});
  EXPECT_THAT(codes_of(struck), ElementsAre("fallen-off-bus", "illegal-address"));
  EXPECT_EQ(struck.findings.at(1).blame, Blame::undetermined);

  const Report elsewhere = explained({job, xid_at("87:00")});
  EXPECT_THAT(codes_of(elsewhere), ElementsAre("illegal-address", "fallen-off-bus"));
  EXPECT_EQ(elsewhere.verdict.blame, Blame::application);
}

}  // namespace
}  // namespace gpudiag::test
