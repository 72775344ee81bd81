#include <fcntl.h>

#include <fstream>
#include <thread>

#include "support/command.h"

namespace gpudiag::test {
namespace {

using namespace std::chrono_literals;

class Supervisor : public testing::Test {
 protected:
  Child shell(const std::string& script, std::chrono::milliseconds deadline = 60s) {
    return {.command = {"/bin/sh", "-c", script},
            .output_file = path("out"),
            .error_file = path("err"),
            .deadline = deadline};
  }
  [[nodiscard]] fs::path path(const char* name) const { return folder_.path() / name; }

 private:
  ScratchFolder folder_ = scratch();
};

// An orphan stays a zombie for as long as nobody reaps it.
bool dies(const std::string& pid) {
  for (int i = 0; i < 1000; ++i, std::this_thread::sleep_for(10ms)) {
    std::string number;
    std::string name;
    std::string state;
    if (!(std::ifstream("/proc/" + pid + "/stat") >> number >> name >> state) || state == "Z") return true;
  }
  return false;
}

TEST_F(Supervisor, gives_the_status_and_both_outputs) {
  EXPECT_EQ(supervise(shell("echo one; echo two >&2; exit 7")).exit_status, 7);
  EXPECT_EQ(read(path("out")), "one\n");
  EXPECT_EQ(read(path("err")), "two\n");
}

TEST_F(Supervisor, lets_a_growing_dump_finish_past_the_deadline) {
  Child child = shell("for i in 1 2 3 4 5 6; do echo >> dump; sleep 0.1; done; exit 5", 50ms);
  child.working_folder = path("");
  child.look = [&] { return is_there(path("dump")); };
  write(path("dump"), "");
  EXPECT_EQ(supervise(child).exit_status, 5);
}

TEST_F(Supervisor, sets_and_removes_variables) {
  Child child = shell(R"(echo "$ADDED ${PATH_GONE-gone}")");
  setenv("PATH_GONE", "here", 1);
  child.environment = {{"ADDED", "a b"}, {"PATH_GONE", std::nullopt}};
  EXPECT_TRUE(supervise(child).succeeded());
  EXPECT_EQ(read(path("out")), "a b gone\n");
}

TEST_F(Supervisor, tells_a_signal_from_a_deadline) {
  const Outcome killed = supervise(shell("kill -KILL $$"));
  EXPECT_EQ(killed.ending, Outcome::Ending::signalled);
  EXPECT_EQ(killed.signal, SIGKILL);
  const Outcome late = supervise(shell("exec sleep 600", 50ms));
  EXPECT_EQ(late.ending, Outcome::Ending::timed_out);
  EXPECT_EQ(late.signal, SIGTERM);
}

TEST_F(Supervisor, kills_a_child_that_ignores_sigterm) {
  const InterruptionScope scope;
  const Outcome outcome = supervise(shell("trap '' TERM; kill -INT $PPID; exec sleep 600"));
  EXPECT_EQ(outcome.ending, Outcome::Ending::interrupted);
  EXPECT_EQ(outcome.signal, SIGKILL);
  EXPECT_TRUE(InterruptionScope::interrupted());
}

TEST_F(Supervisor, leaves_no_grandchild_behind) {
  EXPECT_TRUE(supervise(shell("sleep 600 & printf $!")).succeeded());
  EXPECT_TRUE(dies(read(path("out"))));
}

TEST_F(Supervisor, says_why_a_program_cannot_start) {
  Child child = shell("");
  child.command = {path("absent")};
  const Outcome outcome = supervise(child);
  EXPECT_EQ(outcome.ending, Outcome::Ending::not_started);
  EXPECT_THAT(outcome.start_error, HasSubstr("No such file"));
}

TEST_F(Supervisor, passes_on_none_of_the_caller_s_descriptors) {
  const Descriptor inherited(fcntl(STDERR_FILENO, F_DUPFD, 77));
  EXPECT_TRUE(supervise(shell("test ! -e /proc/self/fd/" + std::to_string(inherited.get()))).succeeded());
}

}  // namespace
}  // namespace gpudiag::test
