// PCIe, NVLink and the NVSwitch fabric.
#include <fmt/format.h>

#include <cmath>

#include "contract/reading_names.h"
#include "diagnose/health/check_table.h"
#include "knowledge/nvml_errors.h"

namespace gpudiag::health {
namespace {

using enum Status;
using namespace code;

constexpr double kFabricCompleted = 3;

// GT/s on one lane.
std::optional<double> transfer_rate(const GpuFacts& facts) {
  const double generation = facts.nvml.number(reading::kPcieMaxGeneration).value_or(0);
  if (generation < 1) return std::nullopt;
  return generation < 3 ? 2.5 * generation : std::exp2(generation);
}

double most_links_among_its_like(const GpuFacts& facts) {
  double most = 0;
  for (const Gpu& other : facts.all.survey.node.gpus) {
    if (other.name == facts.gpu.name)
      most = std::max(most, GpuFacts(facts.all, other).nvml.number(reading::kNvlinksUp).value_or(0));
  }
  return most;
}

}  // namespace

std::optional<double> pcie_line_rate(const GpuFacts& facts) {
  const std::optional<double> rate = transfer_rate(facts);
  // A slot may have fewer lanes than the card, which is for `pcie-link` to judge.
  const std::optional<double> lanes = facts.watch.number(reading::kPcieWidth)
                                          ? facts.watch.number(reading::kPcieWidth)
                                          : facts.nvml.number(reading::kPcieMaxWidth);
  if (!rate || !(lanes > 0)) return std::nullopt;
  return *rate * *lanes / 8 * (*rate < 8 ? 0.8 : 128.0 / 130);
}

Judgement pcie_replays(const GpuFacts& facts) {
  const std::optional<double> total = facts.latest(reading::kPcieReplays);
  if (!total) return facts.unread(reading::kPcieReplays);
  const double most = facts.limits[limit::kReplaysUnderLoad];
  if (const std::optional<double> rise = facts.rise(reading::kPcieReplays); rise > most)
    return found(fail, kPcieError, fmt::format("{} PCIe replays during the load", *rise))
        .measured(*rise, most, "replays");
  // The rate that a link at its allowed bit error rate would have. Its first training leaves some behind.
  const double allowed = std::ceil(0.06 * transfer_rate(facts).value_or(32) *
                                   std::max(facts.nvml.number(reading::kPcieMaxWidth).value_or(16), 16.0));
  const double rate =
      std::round(*total / std::max(facts.all.survey.passive.value().uptime_seconds / 60, 60.0) * 100) / 100;
  const Judgement judgement =
      rate > allowed
          ? found(warn, kPcieError, fmt::format("{:.0f} PCIe replays a minute since the boot", rate))
          : passed(fmt::format("{:.0f} since the driver was loaded", *total));
  return judgement.measured(rate, allowed, "replays a minute");
}

Judgement pcie_link(const GpuFacts& facts) {
  // An idle link steps down to save power.
  if (const Judgement loaded = context(facts); loaded.status != pass)
    return skip(loaded.status == Status::skipped ? loaded.detail : "the GPU was not loaded");
  const std::optional<double> width = facts.watch.number(reading::kPcieWidth);
  const std::optional<double> full = facts.nvml.number(reading::kPcieMaxWidth);
  if (!full) return facts.unread(reading::kPcieMaxWidth);
  if (!width) return skip("NVML gave no reading during the load");
  const double chosen = facts.limits[limit::kPcieWidth];
  const double least = chosen > 0 ? chosen : *full;
  const double generation = facts.watch.number(reading::kPcieGeneration).value_or(0);
  const double best = facts.nvml.number(reading::kPcieMaxGeneration).value_or(0);
  Judgement judgement = passed(fmt::format("generation {}, x{}", generation, *width));
  if (*width < least) {
    // Desktop boards share their lanes out by design. Their cards have no ECC.
    judgement = found(chosen > 0 || facts.nvml.number(reading::kEccMode) == 1 ? fail : warn, kPcieError,
                      fmt::format("its PCIe link is x{} under load, and should be x{}", *width, least));
    judgement.finding.confidence = Confidence::likely;
    judgement.finding.help.push_back(
        fmt::format("if the slot is that narrow by design, set `{}`", limit::kPcieWidth.name));
  } else if (generation > 0 && generation < best && facts.all.plan.has("host-bandwidth") &&
             host_bandwidth(facts).status != pass) {
    judgement = found(
        warn, kPcieError,
        fmt::format("its PCIe link stays at generation {} under load, and could do {}", generation, best));
  }
  return judgement.measured(*width, least, "lanes");
}

Judgement nvlink(const GpuFacts& facts) {
  if (facts.gpu.mig) return skip("MIG turns NVLink off");
  const std::optional<double> up = facts.latest(reading::kNvlinksUp);
  const double chosen = facts.limits[limit::kNvlinks];
  if (!up && (chosen == 0 || facts.nvml.text(reading::kStep) != reading::kDone))
    return facts.unread(reading::kNvlinksUp);
  // How many should be up depends on the board and its bridges. A card with no bridge has none, but one in a
  // fabric needs them.
  const bool should_have_links = up > 0 || facts.nvml.number(reading::kFabricState) > 0;
  const double usual = should_have_links ? most_links_among_its_like(facts) : 0;
  const double least = chosen > 0 ? chosen : usual;
  const double links = up.value_or(0);
  if (links < least)
    return found(fail, kNvlinkError, fmt::format("{} NVLinks are up, and {} should be", links, least))
        .measured(links, least, "links");
  if (links == 0) return skip("no link is up, as on a card without a bridge");
  if (const std::optional<double> rise = facts.rise(reading::kNvlinkErrors); rise > 0)
    return found(fail, kNvlinkError, fmt::format("{} NVLink replays or recoveries during the load", *rise))
        .measured(*rise, 0, "errors");
  return passed(fmt::format("{} links are up", links)).measured(links, least, "links");
}

Judgement fabric(const GpuFacts& facts) {
  constexpr double kUnhealthy = 2;
  constexpr double kLimited = 3;
  const std::optional<double> state = facts.nvml.number(reading::kFabricState);
  const std::optional<double> summary = facts.nvml.number(reading::kFabricHealth);
  if (!state) return facts.unread(reading::kFabricState);
  if (*state == 0) return skip("the GPU is in no NVSwitch fabric");
  if (*state != kFabricCompleted)
    return found(fail, kSystemNotReady, "the GPU has not finished joining its fabric");
  if (const double status = facts.nvml.number(reading::kFabricStatus).value_or(0); status != 0) {
    // A GPU that was passed into a virtual machine without its switch answers so.
    if (status == nvml::kNotSupported)
      return skip("the GPU has no access to its fabric, as in a virtual machine");
    return found(fail, kSystemNotReady,
                 fmt::format("the GPU failed to join its fabric (NVML error {})", status));
  }
  if (summary == kUnhealthy)
    return found(fail, kNvlinkError, "its fabric is unhealthy").advising("", Blame::undetermined);
  if (summary == kLimited)
    return found(warn, kNvlinkError, "its fabric runs at reduced capacity").advising("", Blame::undetermined);
  return passed("it has joined its fabric");
}

}  // namespace gpudiag::health
