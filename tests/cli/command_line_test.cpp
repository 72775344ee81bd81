#include "base/installation.h"
#include "support/known_results.h"

namespace gpudiag::test {
namespace {

void expect_refusal(const std::vector<std::string>& arguments, const std::string& message) {
  const Ran ran = gpudiag(arguments);
  EXPECT_EQ(ran.status, 2) << message;
  EXPECT_EQ(ran.out, "");
  EXPECT_THAT(ran.err, HasSubstr(message));
}

// Runs a shell command with a terminal for its output.
std::string on_terminal(const std::string& arguments, EnvironmentChanges environment) {
  environment.insert(
      {{"TERM", "xterm"}, {"NO_COLOR", std::nullopt}, {"PROGRAM", installation::prefix() / "bin/gpudiag"}});
  return run_command({"/usr/bin/env", "script", "-qc", "\"$PROGRAM\" " + arguments, "/dev/null"}, environment)
      .out;
}

TEST(Usage, a_slip_gets_a_suggestion) {
  expect_refusal({"run", "coef-tabel"}, "did you mean `coef-table`?");
  expect_refusal({"run", "all", "--repaly"}, "did you mean `--replay`?");
  expect_refusal({"run", "all", "--timout=3"}, "did you mean `--timeout`?");
  expect_refusal({"explian", "x"}, "did you mean `explain`?");
  expect_refusal({"run", "banana"}, "`gpudiag list` names them");
}

TEST(Usage, a_bad_value_is_named) {
  expect_refusal({"run"}, "CASE is required");
  for (const char* time : {"0", "-1", "soon", "5 parsecs", "nan", "1e99"}) {
    expect_refusal({"run", "all", std::string("--timeout=") + time}, "is not a time");
  }
  expect_refusal({"run", "all", "--device", "first"}, "neither an index nor a UUID");
  expect_refusal({"run", "all", "--replay", "--device", "0"}, "excludes");
  expect_refusal({"run", "all", "--output", "/proc/none/report.json"},
                 "cannot write `/proc/none/report.json`");
  expect_refusal({"run", "\x1b[2J"}, "\\x1b[2J");
}

TEST(Usage, the_help_warns_of_xids) {
  const Ran ran = gpudiag({"run", "--help"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.out, testing::AllOf(HasSubstr("Xids"), HasSubstr("--fixed-only")));
}

TEST(List, names_the_cases_and_the_codes) {
  EXPECT_THAT(gpudiag({"list"}).out, testing::AllOf(HasSubstr("offset-copy"), HasSubstr("illegal-address")));
  EXPECT_EQ(gpudiag({"list", "--json"}).report().catalog.value().cases.at(0).name, "missing-interface");
}

TEST(Replay, gives_the_known_results_and_says_what_it_is) {
  const Ran json = gpudiag({"run", "all", "--replay", "--json"});
  EXPECT_EQ(json.status, 0);
  EXPECT_EQ(json.err, "");
  expect_known_results(json.report());
  EXPECT_TRUE(json.report().replay);
  EXPECT_THAT(json.report().verdict.summary, HasSubstr("tells nothing about this node"));

  const std::string text = gpudiag({"run", "all", "--replay"}).out;
  EXPECT_THAT(text, testing::StartsWith("replay: "));
  EXPECT_THAT(text, Not(HasSubstr("error[")));
}

TEST(Replay, stays_a_replay_in_kept_evidence_and_saved_reports) {
  const ScratchFolder folder = scratch();
  const std::string evidence = folder.path() / "evidence";
  const std::string saved = folder.path() / "report.json";
  const Ran ran =
      gpudiag({"run", "coef-table", "coef-table", "--replay", "--evidence", evidence, "-o", saved});
  const Report explained = gpudiag({"explain", evidence, "--json"}).report();
  EXPECT_TRUE(explained.replay);
  EXPECT_EQ(explained.cases.size(), 1U);
  EXPECT_EQ(gpudiag({"explain", saved}).out, ran.out);
}

TEST(Terminal, gets_colour_unless_no_color_is_set) {
  EXPECT_THAT(on_terminal("run all --replay", {}), HasSubstr("\x1b[1;32mpass"));
  const std::string plain = on_terminal("run all --replay", {{"NO_COLOR", "1"}});
  EXPECT_THAT(plain, testing::AllOf(HasSubstr("pass"), Not(HasSubstr("\x1b"))));
}

TEST(Terminal, gets_progress_unless_quiet) {
  const EnvironmentChanges no_gpu = {{"LD_LIBRARY_PATH", TESTS_BUILD_DIR "/stand_ins"},
                                     {"STAND_IN_GPUS", "0"}};
  EXPECT_THAT(on_terminal("run all", no_gpu), HasSubstr("starting CUDA"));
  EXPECT_THAT(on_terminal("run all -q", no_gpu), Not(HasSubstr("starting CUDA")));
}

TEST(Explain, names_what_is_wrong_with_its_input) {
  const ScratchFolder folder = scratch();
  const auto refuses = [&](std::string_view bytes, const std::string& message) {
    write(folder.path() / "input", bytes);
    expect_refusal({"explain", folder.path() / "input"}, message);
  };
  expect_refusal({"explain", folder.path() / "absent"}, "No such file");
  expect_refusal({"explain", folder.path()}, "holds no evidence or report");
  refuses("", "is empty");
  refuses(std::string(600, '\0') + "\x01\x02", "binary");
  refuses(R"({"name": "other"})", "not a report of gpudiag's");
  write(folder.path() / "run.json", R"({"evidence_version": 9})");
  expect_refusal({"explain", folder.path()}, "version 9");
}

TEST(Explain, cannot_tell_from_damaged_evidence_and_still_judges_the_rest) {
  const ScratchFolder folder = scratch();
  fs::copy(installation::data() / "replay/", folder.path(), fs::copy_options::recursive);
  fs::resize_file(folder.path() / "coef-table/faulty/recording.bin", 700);
  fs::remove_all(folder.path() / "printf-overflow/fixed");
  const Ran ran = gpudiag({"explain", folder.path(), "--json"});
  EXPECT_EQ(ran.status, 3);
  const Report report = ran.report();
  EXPECT_THAT(report.findings.at(0).notes, Contains(HasSubstr("cut off")));
  EXPECT_EQ(case_in(report, "coef-table").status, Status::unknown);
  EXPECT_EQ(case_in(report, "printf-overflow").status, Status::unknown);
  EXPECT_EQ(case_in(report, "offset-copy").status, Status::pass);
}

TEST(Explain, takes_one_process_s_folder_or_recording) {
  const fs::path folder = installation::data() / "replay/coef-table";
  EXPECT_EQ(gpudiag({"explain", folder / "fixed"}).status, 0);
  const Ran ran = gpudiag({"explain", folder / "faulty/recording.bin", "--json"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.report().findings.at(0).kernel.value().launch, 3U);
}

}  // namespace
}  // namespace gpudiag::test
