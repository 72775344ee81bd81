#include "read/recording/reader.h"

#include <random>

#include "base/bytes.h"
#include "diagnose/process/process_rules.h"
#include "support/fake_program.h"

namespace gpudiag::test {
namespace {

// Launch 3 of 5 faults.
std::string faulted_recording() {
  FakeProgram program;
  program.allocate(0x1000, 800);
  program.launches(5);
  FakeProgram::finish(2);
  program.fault_surfaces();
  return must(compact_recording(program.ring_bytes()));
}

std::string with_header(std::string bytes, const std::function<void(format::Header&)>& change) {
  auto header = load<format::Header>(bytes);
  change(header);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

TEST(Recording, is_small_when_compact_and_still_whole) {
  const std::string bytes = faulted_recording();
  EXPECT_LT(bytes.size(), 8192U);
  const Recording recording = must(read_recording(bytes));
  EXPECT_EQ(recording.launches.size(), 5U);
  EXPECT_EQ(recording.streams.at(0).completed, 2U);
  EXPECT_EQ(recording.allocations.at(0).bytes, 800U);
  EXPECT_THAT(recording.problems, IsEmpty());
}

TEST(Recording, cut_off_anywhere_says_so_and_never_names_another_launch) {
  const std::string bytes = faulted_recording();
  int named = 0;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const Result<Recording> recording = read_recording(std::string_view(bytes).substr(0, size));
    ASSERT_THAT(recording ? recording->problems.at(0) : recording.error().message, HasSubstr("cut off"))
        << size;
    if (!recording) continue;
    for (const Finding& finding : find_failures({.recording = *recording})) {
      ASSERT_EQ(finding.kernel.value().launch, 3U) << size;
      ++named;
    }
  }
  EXPECT_GT(named, 0);
}

TEST(Recording, of_a_newer_version_is_refused_by_number) {
  const std::string newer =
      with_header(faulted_recording(), [](format::Header& header) { header.version = 7; });
  EXPECT_THAT(why_not(read_recording(newer)), HasSubstr("version 7, and this gpudiag reads up to version 2"));
}

TEST(Recording, with_longer_entries_is_read) {
  const std::string bytes = faulted_recording();
  const auto grown = [](format::Header& header) { header.sections[format::kAllocations].entry_bytes += 16; };
  EXPECT_EQ(must(read_recording(with_header(bytes + std::string(16, 'x'), grown))).allocations.at(0).bytes,
            800U);
}

TEST(Recording, another_kind_of_file_is_refused) {
  EXPECT_THAT(why_not(read_recording("\177ELF and so on")), HasSubstr("not a recording"));
}

TEST(Recording, breadcrumbs_hold_past_2_to_the_32_launches) {
  std::string bytes = faulted_recording();
  const format::Stream stream{.breadcrumb = 0xffffffff, .submitted = 0x100000002, .in_use = 1};
  std::memcpy(&bytes[load<format::Header>(bytes).sections[format::kStreams].offset], &stream, sizeof stream);
  EXPECT_EQ(must(read_recording(bytes)).streams.at(0).completed, 0xffffffffU);
}

TEST(Recording, damaged_at_random_is_read_or_refused_and_renders) {
  const std::string bytes = faulted_recording();
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): seeded, so that a failure repeats.
  int readable = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = bytes;
    for (int i = 0; i < 4; ++i)
      damaged[random() % (i == 0 ? sizeof(format::Header) : bytes.size())] = static_cast<char>(random());
    const Result<Recording> recording = read_recording(damaged);
    if (!recording) continue;
    ++readable;
    ASSERT_THAT(render_text({.findings = find_failures({.recording = *recording})}, {}),
                Not(HasSubstr("\x1b")));
  }
  EXPECT_GT(readable, 1000);
}

}  // namespace
}  // namespace gpudiag::test
