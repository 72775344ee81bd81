// Saving destroys nothing.
#include "support/folder.h"

namespace gpudiag::test {
namespace {

using testing::StartsWith;

class Saving : public InAFolder {
 protected:
  Saving() { put("logs/a.log", kFaultLog); }

  void expect_refusal(const std::string& command, const std::string& file) {
    const std::string before = read(path(file));
    const Ran ran = shell(command);
    EXPECT_EQ(ran.status, command.starts_with("gpudiag exec") ? 125 : 2) << command;
    EXPECT_THAT(ran.err, HasSubstr(fs::path(file).filename().string())) << command;
    EXPECT_EQ(read(path(file)), before) << command;
  }
};

TEST_F(Saving, to_standard_error_adds_to_the_job_s_log) {
  shell("{ echo before; gpudiag exec -o /dev/stderr -- echo during; echo after; } >slurm.out 2>&1");
  const std::string log = read(path("slurm.out"));
  EXPECT_THAT(log, StartsWith("before\nduring\n"));
  EXPECT_THAT(log, HasSubstr("\"schema_version\""));
  EXPECT_THAT(log, EndsWith("after\n"));
}

TEST_F(Saving, to_a_stream_appends_under_any_of_its_names) {
  for (const char* ending :
       {"/dev/stdout >>ci.log", "/dev/fd/5 5>>ci.log", "/proc/self/fd/1 >>ci.log", "ci.log >>ci.log"}) {
    put("ci.log", "earlier\n");
    EXPECT_EQ(shell(std::string("gpudiag explain logs -o ") + ending).status, 1);
    EXPECT_THAT(read(path("ci.log")),
                testing::AllOf(StartsWith("earlier\n"), HasSubstr("\"schema_version\"")));
  }
}

TEST_F(Saving, a_bundle_into_a_pipe_leaves_the_pipe_and_no_key) {
  const Ran ran = shell("mkfifo pipe; cat pipe >ticket.tgz & gpudiag bundle logs -o pipe; wait");
  EXPECT_EQ(type_of(path("pipe")), fs::file_type::fifo) << ran.err;
  EXPECT_THAT(files_in(path()), ElementsAre(path("logs"), path("pipe"), path("ticket.tgz")));
  EXPECT_THAT(codes_of(explained({path("ticket.tgz")})), ElementsAre("illegal-address"));
}

TEST_F(Saving, a_bundle_to_standard_output_writes_nothing_else_there) {
  EXPECT_EQ(shell("gpudiag bundle logs -o /dev/stdout | cat >ticket.tgz; gzip -t ticket.tgz").status, 0);
  EXPECT_FALSE(is_there("/dev/stdout.key.json"));
  EXPECT_THAT(codes_of(explained({path("ticket.tgz")})), ElementsAre("illegal-address"));
}

TEST_F(Saving, refuses_to_replace_an_input_under_any_of_its_names) {
  fs::create_symlink("logs/a.log", path("link"));
  for (const char* command :
       {"gpudiag bundle logs -o logs/a.log", "gpudiag bundle logs/a.log -o logs/../logs/a.log",
        "gpudiag explain logs -o logs/a.log", "gpudiag explain logs/a.log -o link",
        "gpudiag explain - -o logs/a.log <logs/a.log"})
    expect_refusal(command, std::string_view(command).ends_with("link") ? "link" : "logs/a.log");
  expect_refusal("gpudiag bundle logs --key logs/a.log -o ticket.tgz", "logs/a.log");
  put("check.json", read(fixture("v1/check/report.json")));
  expect_refusal("gpudiag explain check.json -o check.json", "check.json");
}

TEST_F(Saving, refuses_to_replace_the_key) {
  EXPECT_EQ(shell("gpudiag bundle logs --key k.json -o k.json").status, 2);
  EXPECT_FALSE(is_there(path("k.json")));
  ASSERT_EQ(shell("gpudiag bundle logs --key k.json -o ticket.tgz").status, 0);
  expect_refusal("gpudiag bundle logs --key k.json -o k.json", "k.json");
  expect_refusal("gpudiag explain logs --redact --key k.json -o ./k.json", "k.json");
  expect_refusal("gpudiag exec --redact --key k.json -o k.json -- true", "k.json");
  expect_refusal("gpudiag explain logs -o k.json", "k.json");
  EXPECT_EQ(shell("ln -s new.json link && gpudiag bundle logs --key new.json -o link").status, 2);
}

TEST_F(Saving, again_replaces_its_own_report_among_the_inputs) {
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(shell("gpudiag explain logs -o logs/report.json").status, 1);
  EXPECT_THAT(must(parse_report(read(path("logs/report.json")))).evidence.value().used,
              ElementsAre(EndsWith("a.log")));
}

TEST_F(Saving, keeps_the_permissions_of_the_file_that_it_replaces) {
  for (const fs::perms mode : {fs::perms{0600}, fs::perms{0664}}) {
    for (const char* command :
         {"gpudiag explain logs -o saved", "gpudiag bundle logs -o saved", "gpudiag exec -o saved -- true"}) {
      fs::permissions(put("saved", "old"), mode);
      shell(command);
      EXPECT_NE(read(path("saved")), "old") << command;
      EXPECT_EQ(fs::status(path("saved")).permissions(), mode) << command;
    }
  }
}

TEST_F(Saving, refuses_to_replace_what_it_made_of_other_evidence) {
  put("elsewhere.log", kFaultLog);
  shell("gpudiag explain elsewhere.log -o logs/saved.json; gpudiag bundle elsewhere.log -o logs/saved.tgz");
  expect_refusal("gpudiag explain logs -o logs/saved.json", "logs/saved.json");
  expect_refusal("gpudiag bundle logs -o logs/saved.tgz", "logs/saved.tgz");
  shell("{ gpudiag explain elsewhere.log --format markdown; cat elsewhere.log; } >logs/job.log");
  expect_refusal("gpudiag explain logs -o logs/job.log", "logs/job.log");
}

TEST_F(Saving, again_replaces_its_own_bundle_among_the_inputs) {
  for (const char* command :
       {"gpudiag bundle logs -o logs/ticket.tgz", "gpudiag bundle \"$PWD/logs\" -o logs/ticket.tgz",
        "cd logs && gpudiag bundle . -o ticket.tgz", "gpudiag bundle logs/ -o logs/ticket.tgz"})
    EXPECT_EQ(shell(command).status, 0) << command;
}

}  // namespace
}  // namespace gpudiag::test
