// PyTorch's tensors, and why a GPU was full, from the real recorder.
#include <bit>
#include <random>

#include "diagnose/process/known_memory.h"
#include "diagnose/process/memory_map.h"
#include "diagnose/process/process_rules.h"
#include "support/fake_program.h"

namespace gpudiag::test {
namespace {

constexpr std::uint64_t kPool = 0x7f0000000000;
constexpr std::uint64_t kOneGiB = std::uint64_t{1} << 30U;

TEST(Tensors, place_an_argument_by_what_was_live_at_its_launch) {
  FakeProgram program;
  program.allocate(kPool, 2 << 20);
  program.tap().tensor_made(kPool + 512, 12'800, 0);
  program.launch({.pointer = kPool + 1024});
  program.tap().tensor_freed(kPool + 512);
  program.tap().tensor_made(kPool, 4096, 0);
  program.launch();
  program.fault_surfaces();
  EXPECT_EQ(find_failures(program.evidence()).at(0).kernel.value().arguments.at(0).points_to,
            "512 bytes into a 12,800-byte tensor");
}

TEST(Tensors, in_an_expandable_segment_are_pointers_though_they_lie_low) {
  constexpr std::uint64_t kSegment = 0x302000000;
  FakeProgram program;
  program.allocate(kSegment, 20 << 20);
  Grid grid{.kernel = "without_types"};
  for (const std::uint64_t value : {kSegment + 512, 2 * kSegment}) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(value);
    grid.arguments.emplace_back(bytes.begin(), bytes.end());
  }
  const KnownMemory memory = memory_in_dump({}, grid, program.recording());
  ASSERT_EQ(memory.pointers.size(), 1U);
  EXPECT_EQ(memory.pointers[0].value, kSegment + 512);
  EXPECT_THAT(memory.sizes, ElementsAre(std::pair<std::size_t, std::uint64_t>(1, 2 * kSegment)));
}

TEST(Tensors, match_a_plain_map_however_they_come_and_go) {
  FakeProgram program;
  std::map<std::uint64_t, std::uint64_t> live;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose.
  const std::size_t ring_bytes = program.ring_bytes().size();
  for (std::uint64_t round = 1; round <= 300'000; ++round) {
    const std::uint64_t address = kPool + random() % 100'000 * 512;
    if (live.erase(address) != 0) {
      program.tap().tensor_freed(address);
    } else {
      program.tap().tensor_made(address, live[address] = round, 0);
    }
  }
  std::map<std::uint64_t, std::uint64_t> recorded;
  for (const Allocation& tensor : program.recording().tensors) {
    if (!tensor.launches_before_free) recorded[tensor.address.value] = tensor.bytes;
  }
  EXPECT_EQ(recorded, live);
  EXPECT_THAT(program.recording().problems, IsEmpty());
  EXPECT_EQ(program.ring_bytes().size(), ring_bytes);
}

TEST(Tensors, past_the_limit_are_said_to_be_missing) {
  FakeProgram program;
  for (std::uint64_t i = 0; i < 70'000; ++i) program.tap().tensor_made(kPool + i * 512, 512, 0);
  EXPECT_THAT(program.recording().problems, ElementsAre(HasSubstr("more live tensors")));
}

// In GiB, of a GPU that has 80.
struct Fullness {
  std::uint64_t asked = 0;
  std::uint64_t live = 0;
  std::uint64_t pool = 0;
  std::uint64_t free = 0;
  std::uint64_t outside = 0;
};

std::vector<Finding> when_refused(const Fullness& gpu, int status = 1) {
  FakeProgram program;
  program.allocate(kPool, (gpu.pool + gpu.outside) * kOneGiB);
  program.tap().tensor_made(kPool, gpu.live * kOneGiB, 0);
  FakeProgram::leave_free(gpu.free * kOneGiB);
  program.tap().tensor_refused(gpu.asked * kOneGiB, {0, gpu.live * kOneGiB, gpu.pool * kOneGiB});
  program.tap().tensor_freed(kPool);
  ProcessEvidence evidence = program.evidence();
  evidence.outcome = {.exit_status = status};
  return find_failures(evidence);
}

TEST(Shortage, has_its_cause) {
  EXPECT_EQ(when_refused({.asked = 400, .live = 1, .pool = 1, .free = 78}).at(0).cause, "too-large");
  EXPECT_EQ(when_refused({.asked = 1, .live = 16, .pool = 16, .free = 63}).at(0).cause, "capped");
  EXPECT_EQ(when_refused({.asked = 8, .live = 7, .pool = 76, .free = 3}).at(0).cause, "fragmented");
  EXPECT_EQ(when_refused({.asked = 8, .live = 30, .pool = 30, .free = 1}).at(0).blame, Blame::environment);
  EXPECT_EQ(when_refused({.asked = 8, .live = 18, .pool = 18, .free = 1, .outside = 60}).at(0).cause,
            "other-library");
  EXPECT_EQ(when_refused({.asked = 2, .live = 75, .pool = 78, .free = 1}).at(0).cause, "full");
}

TEST(Shortage, says_who_held_the_memory_though_it_was_freed_since) {
  const Finding finding = when_refused({.asked = 8, .live = 7, .pool = 76, .free = 3}).at(0);
  EXPECT_THAT(finding.notes, Contains("of the GPU's 80 GiB: 7 GiB in tensors, 69 GiB cached by PyTorch and "
                                      "unused, 1 GiB the driver's, 3 GiB free"));
}

TEST(Shortage, that_the_program_handled_is_no_finding) {
  EXPECT_THAT(when_refused({.asked = 400, .live = 1, .pool = 1}, 0), IsEmpty());
}

}  // namespace
}  // namespace gpudiag::test
