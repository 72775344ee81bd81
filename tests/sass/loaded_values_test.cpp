// The value behind a faulting address, in the compiler's own code for every GPU. No register is left here, so
// all must come from the code, the arguments and the address.
#include "read/sass/loaded_values.h"

#include <fmt/format.h>

#include "base/words.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

constexpr std::uint64_t kTable = 0x7f00'0000'0000;
constexpr std::uint64_t kIndices = 0x7f10'0000'0000;
constexpr std::uint32_t kGuiltyThread = 7;

class LoadedValues : public testing::TestWithParam<int> {
 protected:
  LoadedValues() {
    const ScratchFolder folder = scratch();
    const std::string cubin = folder.path() / "indices.cubin";
    const std::string source = TESTS_DIR "/sass/indices.cu";
    run_command({NVCC, "-cubin", fmt::format("-arch=sm_{}", GetParam()), source, "-o", cubin});
    const std::string listing = run_command({NVDISASM, "-c", "-hex", cubin}).out;
    std::string kernel;
    for (const std::string_view line : words::split(listing, '\n')) {
      if (line.starts_with(".text.")) kernel = line.substr(6, line.size() - 7);
      if (const std::size_t hex = line.find("/* 0x"); hex != std::string::npos) {
        const auto word = words::to_number<std::uint64_t>(line.substr(hex + 5, 16), 16).value();
        code_[kernel].append(reinterpret_cast<const char*>(&word), sizeof word);
      }
    }
  }

  [[nodiscard]] std::vector<LoadedValue> behind(const std::string& kernel, std::uint64_t address) const {
    const sass::Code code(code_.at(kernel), GetParam());
    std::size_t fault = code.size() - 1;
    while (!code[fault].memory()) --fault;
    const std::uint32_t before_100 = GetParam() == 90 ? 0x210 : 0x160;
    const sass::Constants constants = [first = GetParam() >= 100 ? 0x380 : before_100](std::uint32_t offset) {
      constexpr std::array<std::uint32_t, 5> kArguments = {0, kTable >> 32U, 0, kIndices >> 32U, 1000};
      const std::uint32_t word = (offset - first) / 4;
      return word < kArguments.size() ? std::optional(kArguments.at(word)) : std::nullopt;
    };
    const sass::FaultPath path{.possible = true, .overwritten = sass::Registers::all()};
    const sass::StoppedThread thread{.thread = {kGuiltyThread, 0, 0}, .active = true};
    return sass::loaded_values({&code, fault, &path, &thread, &constants}, code[fault].memory().value(),
                               {.range = AddressRange{address, address}});
  }

  void expect_value(const std::string& kernel, std::int64_t value, std::uint64_t origin, std::int64_t scale,
                    std::uint64_t size) const {
    SCOPED_TRACE(kernel);
    const std::vector<LoadedValue> loaded =
        behind(kernel, origin + static_cast<std::uint64_t>(value * scale));
    ASSERT_EQ(loaded.size(), 1U);
    EXPECT_EQ(loaded[0].value, value);
    EXPECT_EQ(loaded[0].origin, origin);
    EXPECT_EQ(loaded[0].scale, scale);
    EXPECT_EQ(loaded[0].array, kIndices);
    EXPECT_EQ(loaded[0].address, kIndices + kGuiltyThread * size);
  }

  std::map<std::string, std::string> code_;
};

TEST_P(LoadedValues, are_worked_out_from_the_address_unless_several_lead_there) {
  expect_value("by_int", 1'900'000'000, kTable, 4, 4);
  expect_value("by_int", INT32_MIN, kTable, 4, 4);
  expect_value("by_unsigned", UINT32_MAX, kTable, 4, 4);
  expect_value("by_long", -281'470'681'808'895, kTable, 4, 8);
  expect_value("by_row", 999'999, kTable + std::uint64_t{4} * kGuiltyThread, 4096, 8);
  expect_value("by_pointer", 0x40c0'0000'4040'0000, 8, 1, 8);
  EXPECT_FALSE(behind("by_row_that_wraps", kTable + 4'000'000).at(0).value);
  EXPECT_THAT(behind("by_hash", kTable + 4'000'000), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Sm, LoadedValues, testing::Values(SUPPORTED_GPUS),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace gpudiag::test
