// What a GPU says of its own memory, clocks and heat. Lifetime counters fail nothing: a GPU that has
// recovered would fail for ever.
#include <fmt/format.h>

#include "base/enum_names.h"
#include "base/words.h"
#include "contract/reading_names.h"
#include "diagnose/health/check_table.h"

namespace gpudiag::health {
namespace {

using enum Status;
using namespace code;

std::string counted(double count, std::string_view thing) {
  return words::counted(static_cast<std::uint64_t>(std::clamp(count, 0.0, 1e19)), thing);
}

Judgement clocks_under_load(const GpuFacts& facts, double samples) {
  const double most = facts.limits[limit::kSlowedPercent];
  const double by_hardware = 100 * facts.watch.number(reading::kHardwareSlowdowns).value_or(0) / samples;
  const double by_heat = 100 * facts.watch.number(reading::kThermalSlowdowns).value_or(0) / samples;
  constexpr std::string_view kUnit = "% of the time slowed";
  if (by_hardware > most)
    return found(fail, kThrottled,
                 fmt::format("the hardware cut its clocks for {:.0f}% of the load", by_hardware))
        .measured(by_hardware, most, kUnit);
  if (by_heat > most)
    return found(warn, kThrottled, fmt::format("heat lowered its clocks for {:.0f}% of the load", by_heat))
        .measured(by_heat, most, kUnit);
  return passed("not slowed under load").measured(std::max(by_hardware, by_heat), most, kUnit);
}

}  // namespace

Judgement ecc(const GpuFacts& facts) {
  if (facts.nvml.number(reading::kEccMode) == 0) return skip("ECC is turned off");
  const std::optional<double> uncorrected = facts.latest(reading::kEccUncorrected);
  if (!uncorrected) return facts.unread(reading::kEccUncorrected);
  const double most = facts.limits[limit::kEccUncorrected];
  const double corrected = facts.latest(reading::kEccCorrected).value_or(0);
  if (*uncorrected > most) {
    return found(fail, kEccUncorrectable,
                 counted(*uncorrected, "uncorrectable ECC error") + " since the driver was loaded")
        .measured(*uncorrected, most, "errors");
  }
  if (corrected > facts.limits[limit::kEccCorrected]) {
    return found(warn, kMemoryWear,
                 counted(corrected, "corrected ECC error") + " since the driver was loaded")
        .measured(corrected, facts.limits[limit::kEccCorrected], "corrected errors");
  }
  // A weak cell may be silent until it is used.
  constexpr double kBurst = 1000;
  if (const double rise = facts.rise(reading::kEccCorrected).value_or(0); rise > kBurst)
    return found(warn, kMemoryWear, counted(rise, "corrected ECC error") + " during the load")
        .measured(rise, kBurst, "corrected errors");
  return passed(fmt::format("{:.0f} uncorrectable, {}", *uncorrected, counted(corrected, "corrected error")))
      .measured(*uncorrected, most, "errors");
}

Judgement memory_repair(const GpuFacts& facts) {
  const std::optional<double> pages = facts.latest(reading::kRetiredPages);
  const std::optional<double> rows = facts.latest(reading::kRemappedRows);
  if (facts.latest(reading::kRemapFailed) > 0)
    return found(fail, kRowRemapFailure, "a bad row of memory could not be remapped")
        .measured(rows.value_or(0), {}, "rows");
  if (facts.latest(reading::kSramThresholdExceeded) > 0) {
    return found(fail, kEccUncorrectable,
                 "the GPU's SRAM has had more uncorrectable errors than NVIDIA allows")
        .advising(
            "run `nvidia-bug-report.sh` before any reboot, drain the node, and ask the vendor for a "
            "replacement");
  }
  // Some GeForce cards answer the question without having the feature.
  if (!facts.nvml.number(reading::kEccMode)) return facts.unread(reading::kEccMode);
  if (!pages && !rows) return facts.unread(reading::kRemapFailed);
  const double most = facts.limits[limit::kRetiredPages];
  Judgement judgement = passed(pages ? counted(*pages, "retired page") : counted(*rows, "remapped row"));
  if (pages > most) {
    judgement = found(fail, kRowRemapFailure, judgement.detail + ", which leaves no room for more");
  } else if (facts.latest(reading::kRepairPending) > 0) {
    judgement = found(warn, kMemoryWear, "a repair of its memory is waiting for a reset");
  }
  return pages ? judgement.measured(*pages, most, "pages") : judgement.measured(*rows, {}, "rows");
}

Judgement recovery(const GpuFacts& facts) {
  constexpr auto kActions = name_list("nothing", "a reset of the GPU", "a reboot of the node",
                                      "its peer-to-peer work to be drained", "a drain and a reset");
  constexpr double kDrainPeers = 3;
  const std::optional<double> action = facts.latest(reading::kRecoveryAction);
  if (!action) return facts.unread(reading::kRecoveryAction);
  if (*action == 0) return passed("the driver asks for nothing");
  const bool known = *action > 0 && *action < kActions.size();
  return found(known && *action != kDrainPeers ? fail : warn, kResetRequired,
               "the driver asks for " + (known ? std::string(kActions.at(static_cast<std::size_t>(*action)))
                                               : fmt::format("recovery action {}", *action)))
      .advising(
          "run `nvidia-bug-report.sh` before any reboot, then drain the node and do what the driver asks");
}

Judgement clocks(const GpuFacts& facts) {
  constexpr std::uint64_t kIdle = 0x1;
  constexpr std::uint64_t kHardware = 0x8;
  constexpr std::uint64_t kSoftwareThermal = 0x20;
  constexpr std::uint64_t kHardwareThermal = 0x40;
  constexpr std::uint64_t kPowerBrake = 0x80;
  constexpr double kEnoughSamples = 40;  // For a share of them to mean more than a blip.
  const auto reasons = words::to_number<std::uint64_t>(facts.nvml.text(reading::kClockReasons));
  if (!reasons) return facts.unread(reading::kClockReasons);
  if ((*reasons & kHardwareThermal) != 0)
    return found(fail, kThrottled, "the hardware has cut its clocks, for heat");
  if ((*reasons & kPowerBrake) != 0)
    return found(fail, kThrottled, "the hardware has cut its clocks, for the power supply's brake");
  if ((*reasons & kHardware) != 0)
    return found(fail, kThrottled, "the hardware has cut its clocks, for heat or power");
  if (const double samples = facts.watch.number(reading::kSamples).value_or(0); samples >= kEnoughSamples)
    return clocks_under_load(facts, samples);
  if ((*reasons & (kSoftwareThermal | kIdle)) == kSoftwareThermal)
    return found(warn, kThrottled, "heat is lowering its clocks");
  return passed("not slowed by heat or by a fault of power");
}

Judgement temperature(const GpuFacts& facts) {
  // Newer cards give some thresholds as offsets, which are no temperatures.
  const auto threshold = [&](const char* name) {
    return facts.nvml.number(name) >= 60 ? facts.nvml.number(name) : std::nullopt;
  };
  const std::optional<double> core =
      std::max(facts.nvml.number(reading::kTemperature), facts.watch.number(reading::kTemperature));
  if (!core) return facts.unread(reading::kTemperature);
  const double chosen = facts.limits[limit::kTemperature];
  const std::optional<double> most = chosen > 0 ? chosen : threshold(reading::kTemperatureSlowdown);
  const std::optional<double> rated = threshold(reading::kTemperatureMax);
  const std::optional<double> memory = facts.nvml.number(reading::kMemoryTemperature);
  const std::optional<double> memory_rated = threshold(reading::kMemoryTemperatureMax);
  const auto too_hot = [](Status status, const char* part, double celsius, double bound) {
    return found(status, kThrottled,
                 fmt::format("its {} is at {} C, and the limit is {}", part, celsius, bound))
        .measured(celsius, bound, "C");
  };
  if (most && *core > *most) return too_hot(fail, "core", *core, *most);
  if (rated && *core > *rated) return too_hot(warn, "core", *core, *rated);
  if (memory_rated && memory > memory_rated) return too_hot(warn, "memory", *memory, *memory_rated);
  if (!most && !rated)
    return skip(fmt::format("{} C, but the GPU gives no limit; set `{}`", *core, limit::kTemperature.name))
        .measured(*core, {}, "C");
  return passed(fmt::format("{} C", *core)).measured(*core, most, "C");
}

}  // namespace gpudiag::health
