// What is said of an unmapped address whose making the registers no longer show.
#include "diagnose/process/fault_causes.h"

#include "support/command.h"

namespace gpudiag::test {
namespace {

std::string cause_of_untraced_read(std::uint64_t bytes_before_the_array, std::uint64_t array_bytes) {
  constexpr std::uint64_t kStart = 0x7f10'0000'0000;
  const KnownMemory memory{
      .pointers = {{.value = kStart, .block = KnownAllocation{.range = {kStart, kStart + array_bytes - 1}}}}};
  const std::uint64_t address = kStart - bytes_before_the_array;
  const Guilty guilty{.thread = ThreadAccess{.range = AddressRange{address, address}}};
  return std::string(likely_cause({.size = 2}, FaultKind::unmapped, guilty, memory).value().name);
}

TEST(UntracedAddress, is_an_overflow_only_where_the_whole_offset_would_lie_in_the_array) {
  constexpr std::uint64_t kMiB = 1U << 20U;
  EXPECT_EQ(cause_of_untraced_read(3792 * kMiB, 4402 * kMiB), "offset-overflow");
  EXPECT_EQ(cause_of_untraced_read(3792 * kMiB, 100 * kMiB), "wild-index");
}

}  // namespace
}  // namespace gpudiag::test
