#include "base/host_list.h"

#include <fmt/format.h>

#include <random>

#include "support/command.h"

namespace gpudiag::test {
namespace {

TEST(HostList, is_written_as_slurm_writes_it) {
  EXPECT_EQ(compact_hosts({"node01", "node02", "node03", "node16", "login"}), "login,node[01-03,16]");
  EXPECT_EQ(compact_hosts({"n9", "n10", "n11"}), "n[9-11]");
  EXPECT_EQ(compact_hosts({"g1.site2", "g2.site2"}), "g[1-2].site2");
  EXPECT_THAT(must(expand_hosts("r[1-2]n[08-09], x\r\ny")),
              ElementsAre("r1n08", "r1n09", "r2n08", "r2n09", "x", "y"));
}

TEST(HostList, expands_to_the_hosts_that_it_was_made_of) {
  std::mt19937 chance(1);  // NOLINT(cert-msc51-cpp): seeded, so that a failure repeats.
  const std::array forms = {"node{}",    "node{:02}", "node{:03}",      "r1n{}-ib",
                            "10.0.0.{}", "{}",        "a{}.example.org"};
  for (int turn = 0; turn < 300; ++turn) {
    std::set<std::string> hosts;
    for (auto count = chance() % 60; count > 0; --count)
      hosts.insert(fmt::format(fmt::runtime(forms.at(chance() % forms.size())), chance() % 14));
    EXPECT_THAT(must(expand_hosts(compact_hosts(hosts))), testing::UnorderedElementsAreArray(hosts));
  }
}

TEST(HostList, refuses_what_is_malformed_or_vast) {
  EXPECT_THAT(why_not(expand_hosts("node[01-")), HasSubstr("brackets"));
  EXPECT_THAT(why_not(expand_hosts("node[9-1]")), HasSubstr("no range"));
  EXPECT_THAT(why_not(expand_hosts("n[0-999999999]")), HasSubstr("million"));
  EXPECT_THAT(why_not(expand_hosts("n[1-9999]x[1-9999]")), HasSubstr("million"));
}

}  // namespace
}  // namespace gpudiag::test
