// The rules of docs/architecture.md on which folder may use which.
#include <fmt/format.h>

#include "base/pattern.h"
#include "base/words.h"
#include "support/exec.h"

namespace gpudiag::test {
namespace {

const Pattern kLayerList = R"(set\(GPUDIAG_LAYERS (?P<layers>[a-z ]+)\))";
const Pattern kInclude = R"(^\s*#\s*include\s*["<](?:\.\./)*(?:src/)?(?P<folder>\w+)/)";
const Pattern kOutsideWorld =
    R"(spdlog|"collect/|"base/files\.h"|"read/stored/|fstream|iostream|\bgetenv\b|::now\(|unix_seconds\(\))";

fs::path root() { return fs::path(TESTS_DIR).parent_path(); }

// From the lowest up, as the build has them.
Words layers() {
  const std::string list = kLayerList.capture(read(root() / "src/CMakeLists.txt"), "layers");
  const std::vector<std::string_view> names = words::split(list, ' ');
  return {names.begin(), names.end()};
}

// Those that a file may use. Its path is from the root.
Words usable_from(const fs::path& file) {
  const std::string top = *file.begin();
  const std::string second = *std::next(file.begin());
  Words all = layers();
  const auto up_to = [&](const std::string& layer) {
    const auto last = std::ranges::find(all, layer);
    return last == all.end() ? Words() : Words(all.begin(), last + 1);
  };
  if (top == "src") return up_to(second);
  if (top != "probes") return {};  // The command line and the cases have only the public headers.
  const bool is_a_guest = second == "recorder" || second == "preload";
  return up_to(is_a_guest ? "contract" : "model");
}

Words wrong_includes(const fs::path& file, std::string_view text) {
  const Words all = layers();
  const Words usable = usable_from(file);
  Words wrong;
  for (const std::string_view line : words::split(text, '\n')) {
    const std::string folder = kInclude.capture(line, "folder");
    if (std::ranges::count(all, folder) != 0 && std::ranges::count(usable, folder) == 0)
      wrong.push_back(fmt::format("{}: {}", file.string(), line));
  }
  return wrong;
}

std::vector<fs::path> sources_under(const std::string& folder) {
  std::vector<fs::path> sources;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root() / folder)) {
    const std::string ending = entry.path().extension();
    if (ending == ".cpp" || ending == ".h" || ending == ".cu" || ending == ".cuh")
      sources.push_back(entry.path().lexically_relative(root()));
  }
  return sources;
}

TEST(Layout, refuses_an_include_that_points_the_wrong_way) {
  const std::string text = "#include \"base/words.h\"\n#include \"render/page.h\"\n#include <sys/wait.h>\n";
  EXPECT_THAT(wrong_includes("src/diagnose/job/new.cpp", text), ElementsAre(EndsWith("\"render/page.h\"")));
  EXPECT_THAT(wrong_includes("src/commands/new.cpp", text), IsEmpty());
  EXPECT_EQ(wrong_includes("src/base/new.cpp", "#include \"../model/evidence.h\"").size(), 1U);
  EXPECT_EQ(wrong_includes("probes/recorder/new.cpp", "#include <model/evidence.h>").size(), 1U);
  EXPECT_EQ(wrong_includes("include/gpudiag/new.h", text).size(), 2U);
}

TEST(Layout, has_no_include_that_points_the_wrong_way) {
  for (const char* folder : {"src", "include", "cmd", "probes", "cases"}) {
    ASSERT_THAT(sources_under(folder), Not(IsEmpty()));
    for (const fs::path& file : sources_under(folder))
      EXPECT_THAT(wrong_includes(file, read(root() / file)), IsEmpty());
  }
}

TEST(Layout, has_each_folder_of_src_as_a_layer) {
  for (const fs::path& file : sources_under("src"))
    EXPECT_THAT(layers(), Contains(std::next(file.begin())->string())) << file;
}

TEST(Layout, keeps_files_clocks_and_logging_out_of_the_diagnosis) {
  for (const fs::path& file : sources_under("src/diagnose"))
    EXPECT_FALSE(kOutsideWorld.occurs_in(read(root() / file))) << file;
}

TEST(Layout, has_the_verdict_given_in_one_file) {
  const Pattern gives_a_verdict = R"(\bverdict(?:\.\w+)? [+|]?= )";
  Words files;
  for (const fs::path& file : sources_under("src/diagnose")) {
    if (gives_a_verdict.occurs_in(read(root() / file))) files.push_back(file);
  }
  EXPECT_THAT(files, ElementsAre("src/diagnose/verdict.cpp"));
}

}  // namespace
}  // namespace gpudiag::test
