#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

#include "recorder/printing_kernels.h"
#include "support/fake_program.h"

namespace gpudiag::test {
namespace {

TEST(Ring, takes_at_most_8_MiB_all_reserved_at_the_start_and_for_its_owner_only) {
  const ScratchFolder folder = scratch();
  ASSERT_NE(recorder::Ring::create(folder.path().c_str()), nullptr);
  struct stat status{};
  ASSERT_EQ(stat(files_in(folder.path()).at(0).c_str(), &status), 0);
  const std::size_t for_larger_pages = (recorder::kStreamPages + 1) * (recorder::page_bytes() - 4096);
  EXPECT_LE(status.st_size, (8U << 20U) + for_larger_pages);
  EXPECT_GE(status.st_blocks * 512, status.st_size);
  EXPECT_EQ(status.st_mode & 0777U, 0600U);
}

TEST(Ring, without_room_leaves_the_reason_and_raises_no_signal) {
  const ScratchFolder folder = scratch();
  const auto with_little_room = [&] {
    const rlimit limit{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    _exit(recorder::Ring::create(folder.path().c_str()) == nullptr ? 0 : 1);
  };
  EXPECT_EXIT(with_little_room(), testing::ExitedWithCode(0), "");
  ASSERT_EQ(files_in(folder.path()).size(), 1U);
  EXPECT_THAT(files_in(folder.path())[0].string(), EndsWith("." + std::to_string(EFBIG) + ".refused"));
}

TEST(Ring, is_not_mapped_in_a_forked_child) {
  const FakeProgram program;
  const auto mapped = [] {
    return (std::stringstream() << std::ifstream("/proc/self/maps").rdbuf()).str().find(".ring") !=
           std::string::npos;
  };
  ASSERT_TRUE(mapped());
  EXPECT_EXIT(_exit(mapped() ? 1 : 0), testing::ExitedWithCode(0), "");
}

TEST(Recorder, keeps_a_launch_with_its_name_shape_and_arguments) {
  FakeProgram program;
  program.launch({.pointer = 0x0102, .count = 3});  // Learnt after its first launch,
  program.launch({.pointer = 0x0304, .count = 4});  // and known before its second.
  const std::vector<Launch> launches = program.recording().launches;
  ASSERT_EQ(launches.size(), 2U);
  EXPECT_EQ(launches[0].kernel, kScale);
  EXPECT_EQ(launches[0].grid, (Dim3{157, 1, 1}));
  EXPECT_EQ(launches[0].block, (Dim3{256, 1, 1}));
  EXPECT_THAT(launches[0].arguments, ElementsAre(Bytes{2, 1, 0, 0, 0, 0, 0, 0}, Bytes{3, 0, 0, 0}));
  EXPECT_THAT(launches[1].arguments, ElementsAre(Bytes{4, 3, 0, 0, 0, 0, 0, 0}, Bytes{4, 0, 0, 0}));
  EXPECT_TRUE(launches[1].arguments_complete);
}

TEST(Recorder, takes_arguments_from_one_buffer_too) {
  FakeProgram program;
  std::array<std::uint8_t, 12> buffer = {1, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0};
  std::size_t size = buffer.size();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the keys are the driver's own.
  std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                                &size};
  const cuLaunchKernel_params parameters{.f = reinterpret_cast<CUfunction>(&size), .extra = extra.data()};
  program.call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel", &parameters, CUDA_SUCCESS, kScale);
  EXPECT_EQ(program.recording().launches.at(0).arguments.at(1), (Bytes{9, 0, 0, 0}));
}

TEST(Recorder, tells_the_per_thread_default_stream_from_the_legacy_one) {
  FakeProgram program;
  program.launch();
  program.launch({.id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz});
  EXPECT_EQ(program.recording().streams.size(), 2U);
}

TEST(Recorder, writes_no_breadcrumb_into_a_capture) {
  FakeProgram program;
  FakeProgram::capture(50);
  program.launch({.stream = 50});
  EXPECT_EQ(FakeProgram::queued_breadcrumbs(), 0U);
  EXPECT_EQ(program.recording().launch_count, 0U);
}

TEST(Recorder, stops_at_the_fault_and_counts_its_repeats) {
  FakeProgram program;
  program.launch();
  program.fault_surfaces();
  program.launches(5000, {.result = CUDA_ERROR_ILLEGAL_ADDRESS});
  const Recording recording = program.recording();
  EXPECT_EQ(recording.launches.size(), 1U);
  EXPECT_EQ(recording.fault.value().name, "cuMemcpyDtoH_v2");
  EXPECT_EQ(recording.errors_after_fault, 5000U);
}

TEST(Recorder, queues_breadcrumbs_in_launch_order_from_many_threads) {
  FakeProgram program;
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread([&] { program.launches(50); });
  }
  for (std::uint64_t done = 1; done <= 200; done += 7) {
    FakeProgram::finish(done == 1 ? 1 : 7);
    ASSERT_EQ(program.recording().streams.at(0).completed, done);
  }
}

TEST(Recorder, forgets_the_streams_and_memory_of_a_destroyed_context) {
  FakeProgram program;
  program.allocate(0x1000, 64);
  program.launch();
  program.tap().context_destroyed(1);
  const Recording recording = program.recording();
  EXPECT_THAT(recording.streams, IsEmpty());
  EXPECT_EQ(recording.allocations.at(0).launches_before_free, 1U);
}

TEST(Allocations, reuse_freed_entries_and_are_complete_until_live_ones_overflow) {
  constexpr std::uint64_t kTable = 16384;
  FakeProgram program;
  for (std::uint64_t i = 1; i <= kTable; ++i) program.allocate(i << 12U, 64);
  program.free(1U << 12U);
  program.allocate(0x7f0000000000, 64);
  EXPECT_TRUE(program.recording().allocations_complete);
  EXPECT_EQ(program.recording().allocations.at(0).address.value, 0x7f0000000000U);

  program.allocate(0x7f0000001000, 64);
  EXPECT_FALSE(program.recording().allocations_complete);
  EXPECT_THAT(program.recording().problems, Contains(HasSubstr("more live allocations")));
}

TEST(PrintingKernels, are_those_that_reach_printf) {
  const std::string cubin = read(TESTS_BUILD_DIR "/printing.cubin");
  EXPECT_THAT(recorder::printing_functions(cubin),
              testing::UnorderedElementsAre("prints", "prints_through_a_call"));
}

TEST(PrintingKernels, of_a_cut_off_cubin_are_never_made_up) {
  const std::string cubin = read(TESTS_BUILD_DIR "/printing.cubin");
  for (std::size_t size = 0; size < cubin.size(); size += 13) {
    EXPECT_THAT(recorder::printing_functions(std::string_view(cubin).substr(0, size)),
                Not(Contains("only_asserts")));
  }
}

}  // namespace
}  // namespace gpudiag::test
