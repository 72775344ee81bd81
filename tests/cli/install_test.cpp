#include "base/installation.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

TEST(Installed, folder_works_once_moved_and_takes_only_glibc_from_the_system) {
  const ScratchFolder folder = scratch();
  const Ran install = run_command({"/usr/bin/env", "cmake", "--install", installation::prefix(), "--strip",
                                   "--prefix", folder.path() / "first"});
  ASSERT_EQ(install.status, 0) << install.err;
  const fs::path moved = folder.path() / "moved here";
  fs::rename(folder.path() / "first", moved);
  EXPECT_EQ(run_command({moved / "bin/gpudiag", "run", "all", "--replay"}).status, 0);

  for (const char* program : {"bin/gpudiag", "bin/gpudiag-gpu-tests", "libexec/gpudiag/node-probe",
                              "libexec/gpudiag/cases/coef-table", "lib/gpudiag/libgpudiag-trace.so"}) {
    const Ran needs = run_command({"/usr/bin/env", "ldd", moved / program});
    ASSERT_THAT(needs.out, HasSubstr("libc.so.6"));
    for (std::string_view rest = needs.out; !rest.empty();) {
      EXPECT_THAT(std::string(take_line(rest)),
                  testing::AnyOf(HasSubstr(moved.string()),
                                 testing::ContainsRegex("vdso|ld-linux|lib(c|m|dl|rt|util|pthread)\\.so")));
    }
  }
  EXPECT_THAT(run_command({"/usr/bin/env", "ldd", moved / "bin/gpudiag"}).out, Not(HasSubstr("libcu")));
  EXPECT_THAT(run_command({"/usr/bin/env", "readelf", "-S", moved / "libexec/gpudiag/cases/coef-table"}).out,
              HasSubstr(".debug_line"));
}

}  // namespace
}  // namespace gpudiag::test
