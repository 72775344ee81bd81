// cuBLAS's matrix products, end to end.
#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

class Products : public StandIn {
 protected:
  // In `script`, `load(12)` gives a library that is linked to that version of cuBLAS.
  Execution python(const std::string& script, const Words& options = {}) {
    return exec(options,
                {"/usr/bin/python3", "-u", "-c",
                 "from ctypes import *\n"
                 "def load(major, mode=RTLD_LOCAL): return CDLL(f'libcublas_user_{major}.so', mode)\n" +
                     script});
  }

  // `call` is one of cublas_user.cpp's.
  Execution make(const std::string& call, const Words& options = {}) {
    return python("user = load(12); user.start()\nuser." + call, options);
  }
};

TEST_F(Products, name_the_leading_dimension_behind_a_fault) {
  set("STAND_IN_PRODUCT_FAULTS", "1");
  const Execution ran = make("multiply(0, 8, 32, 32, 8, 100, 8)");
  EXPECT_EQ(ran.root().cause, "matrix-overrun") << ran.err;
  EXPECT_EQ(ran.root().message,
            "`cublasSgemm` read past the end of B: `ldb` is 100, which makes B longer than its allocation");
  EXPECT_THAT(
      ran.root().notes.at(0),
      HasSubstr(
          "32 rows and 32 columns of 4-byte elements, and so spans 12,528 bytes; its allocation has 4,096"));
  EXPECT_THAT(ran.root().help, ElementsAre(testing::EndsWith("it is 32")));
  EXPECT_EQ(gpudiag({"explain", "--json", folder() / "evidence"}).report().findings.at(0).message,
            ran.root().message);
}

TEST_F(Products, name_it_without_a_dump) {
  set("STAND_IN_PRODUCT_FAULTS", "1");
  set("STAND_IN_DUMP", std::nullopt);
  EXPECT_THAT(make("multiply(0, 64, 32, 8, 64, 8, 64)").root().message,
              HasSubstr("wrote past the end of C: the sizes make C longer"));
}

TEST_F(Products, that_fit_are_not_blamed_for_a_fault) {
  set("STAND_IN_PRODUCT_FAULTS", "1");
  const Execution ran = make("multiply(0, 32, 32, 32, 32, 32, 32)");
  EXPECT_EQ(ran.root().code, "illegal-address");
  EXPECT_NE(ran.root().cause, "matrix-overrun");
}

TEST_F(Products, are_checked_at_the_call_under_guard) {
  const Execution ran = make("multiply(1, 8, 4, 16, 8, 100, 8)", {"--guard"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.saved.verdict.status, Status::fail) << ran.err;
  EXPECT_THAT(ran.root().notes.at(0), HasSubstr("B is stored as 4 rows and 16 columns"));
  EXPECT_THAT(ran.root().source, Contains(testing::Field(&SourceFrame::line, 4U)));
  EXPECT_THAT(make("multiply_batch(128, 17)", {"--guard"}).root().message,
              HasSubstr("`cublasGemmStridedBatchedEx` wrote past the end of C: `strideC` and `batchCount`"));
}

TEST_F(Products, do_not_blame_the_leading_dimension_of_what_may_be_a_view) {
  const Finding finding = make("multiply(0, 16, 33, 16, 32, 32, 32)", {"--guard"}).root();
  EXPECT_THAT(finding.message, HasSubstr("wrote past the end of C: `ldc` and the sizes make"));
  EXPECT_THAT(finding.notes, Contains("`ldb` and the sizes make B too long as well"));
}

TEST_F(Products, are_seen_after_the_first_call_and_however_the_loader_binds) {
  // ctypes has a library's functions bound at once. The library for 13 then has them read-only.
  for (const char* loading :
       {"user = load(13)", "CDLL(None).dlopen(b'libcublas_user_12.so', 1); user = load(12)"}) {
    const Execution ran =
        python(loading + std::string("; user.start()\n"
                                     "for ldb in 32, 32, 100: user.multiply(0, 8, 32, 32, 8, ldb, 8)"),
               {"--guard"});
    EXPECT_EQ(ran.root().cause, "matrix-overrun") << loading << ran.err;
  }
}

TEST_F(Products, that_fit_to_the_byte_or_touch_nothing_pass_under_guard) {
  // The last column needs no gap behind it, and cuBLAS refuses a leading dimension that is too small.
  for (const char* call : {"multiply(0, 32, 32, 32, 32, 32, 32)", "multiply(0, 4, 2, 4, 4, 1020, 4)",
                           "multiply(0, 0, 9999, 9999, 1, 9999, 1)", "multiply(0, 9999, 8, 8, 1, 8, 1)",
                           "multiply_batch(64, 32)"}) {
    const Execution ran = make(call, {"--guard"});
    EXPECT_EQ(ran.saved.verdict.status, Status::pass) << call << ran.err;
  }
}

TEST_F(Products, reach_the_version_of_cublas_that_their_caller_was_linked_to) {
  const Execution ran = python(R"(for user in load(12, RTLD_GLOBAL), load(13), load(12):
    user.start(); user.multiply(1, 4, 5, 6, 7, 8, 9))");
  EXPECT_THAT(ran.out, testing::MatchesRegex("(cuBLAS 12: 1 0 1 4 5 6 2 [0-9]+ 7 [0-9]+ 8 3 [0-9]+ 9\n)"
                                             "(cuBLAS 13: [^\n]*\n)(cuBLAS 12: [^\n]*\n)"));
  EXPECT_THAT(
      python("user = load(13); user.start(); user.multiply_batch(70, 5)").out,
      testing::MatchesRegex("cuBLAS 13: 1 0 0 8 8 8 2 [0-9]+ 2 8 64 [0-9]+ 2 8 0 3 [0-9]+ 2 8 70 5 68 -1\n"));
}

TEST_F(Products, follow_a_library_that_takes_the_place_of_one_that_was_unloaded) {
  const Execution ran = python(R"(import _ctypes
for major in 12, 13, 12:
    user = load(major); user.start(); user.multiply(0, 1, 1, 1, 1, 1, 1); _ctypes.dlclose(user._handle))");
  EXPECT_THAT(ran.out, testing::MatchesRegex("cuBLAS 12[^\n]*\ncuBLAS 13[^\n]*\ncuBLAS 12[^\n]*\n"))
      << ran.err;
}

}  // namespace
}  // namespace gpudiag::test
