#include "base/words.h"
#include "gpudiag/commands.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

TEST(Words, a_size_takes_the_article_that_it_is_spoken_with) {
  EXPECT_EQ(words::sized(800, "copy"), "an 800-byte copy");
  EXPECT_EQ(words::sized(11500, "copy"), "an 11,500-byte copy");
  EXPECT_EQ(words::sized(110, "copy"), "a 110-byte copy");
  EXPECT_EQ(words::sized(2 << 20, "mapping"), "a 2 MiB mapping");
}

TEST(Suggestion, is_made_for_a_slip_or_a_part_and_not_for_anything) {
  const std::vector<std::string> known = {"all", "coef-table", "offset-copy"};
  EXPECT_THAT(did_you_mean("coef_tabel", known), HasSubstr("`coef-table`"));
  EXPECT_THAT(did_you_mean("offset", known), HasSubstr("`offset-copy`"));
  EXPECT_EQ(did_you_mean("banana", known), "");
  EXPECT_EQ(did_you_mean("x", known), "");
}

TEST(Files, a_link_stays_a_link_when_written_through) {
  const ScratchFolder folder = scratch();
  write(folder.path() / "target", "old");
  fs::create_symlink("target", folder.path() / "link");
  write(folder.path() / "link", "new");
  EXPECT_EQ(read(folder.path() / "target"), "new");
  EXPECT_EQ(files_in(folder.path()).size(), 2U);
}

TEST(Scratch, sweeps_orphans_and_spares_folders_in_use) {
  const ScratchFolder parent = scratch();
  const ScratchFolder in_use = must(ScratchFolder::create(parent.path()));
  write(parent.path() / "gpudiag-scratch-orphan/1.ring", "x");
  write(parent.path() / "other/file", "x");
  for (const fs::path& folder : files_in(parent.path())) {
    fs::last_write_time(folder, fs::file_time_type::clock::now() - std::chrono::hours(1));
  }
  must(ScratchFolder::create(parent.path()));
  EXPECT_THAT(files_in(parent.path()), ElementsAre(in_use.path(), parent.path() / "other"));
}

}  // namespace
}  // namespace gpudiag::test
