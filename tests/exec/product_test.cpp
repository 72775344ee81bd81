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
  const Execution ran = make("multiply(0, 64, 16, 8, 64, 100, 64)");
  EXPECT_EQ(ran.root().cause, "matrix-overrun") << ran.err;
  EXPECT_EQ(ran.root().message,
            "`cublasSgemm` read past the end of B: `ldb` is 100, which makes B longer than its allocation");
  EXPECT_THAT(
      ran.root().notes.at(0),
      HasSubstr(
          "8 rows and 16 columns of 4-byte elements, and so spans 6,032 bytes; its allocation has 4,096"));
  EXPECT_THAT(ran.root().help, ElementsAre(testing::EndsWith("it is 8")));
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
  for (const std::string mode : {"RTLD_LOCAL", "RTLD_GLOBAL"}) {
    EXPECT_EQ(
        python("for user in load(12, " + mode + "), load(13), load(12): user.multiply(1, 4, 5, 6, 7, 8, 9)")
            .out,
        "cuBLAS 12: 1 0 1 4 5 6 2 11 7 12 8 3 13 9\n"
        "cuBLAS 13: 1 0 1 4 5 6 2 11 7 12 8 3 13 9\n"
        "cuBLAS 12: 1 0 1 4 5 6 2 11 7 12 8 3 13 9\n");
  }
  EXPECT_EQ(python("load(13).multiply_batch(70, 5)").out,
            "cuBLAS 13: 1 0 0 8 8 8 2 11 2 8 64 12 2 8 0 3 13 2 8 70 5 68 -1\n");
}

TEST_F(Products, do_not_make_cublas_seem_loaded) {
  EXPECT_EQ(python(R"(def is_global(): return hasattr(CDLL(None), "cublasSgemm_v2")
print(is_global(), load(12).sees_cublas(), is_global(), load(12, RTLD_GLOBAL) and is_global()))")
                .out,
            "False 1 False True\n");
}

}  // namespace
}  // namespace gpudiag::test
