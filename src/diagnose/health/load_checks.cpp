// What the load probe measured. A wrong answer fails any GPU; speed is judged only on one that nobody else
// was using.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "base/words.h"
#include "contract/reading_names.h"
#include "diagnose/health/check_table.h"
#include "knowledge/cuda_errors.h"

namespace gpudiag::health {
namespace {

using enum Status;
using namespace code;

constexpr std::string_view kGoToVendor =
    "run `nvidia-bug-report.sh` before any reboot, then drain the node and give the vendor this report";

Judgement after_error(int number, std::string_view check) {
  const CudaError* error = find_cuda_error(number);
  const std::string_view name = error != nullptr ? error->code.name : "";
  if (kOutOfMemory == name) return skip("too little memory is free");
  if (is_among(name, {kNoKernelImage, kUnsupportedPtx}))
    return skip("this gpudiag has no code that the GPU and its driver can run");
  if (check == "context") return found(fail, start_failure_finding(number, "cudaSetDevice"));
  // These kernels are known to be right, so their fault is no program's.

  return found(fail, error != nullptr && is_gpu_fault(name) ? error->code : kGpuError,
               fmt::format("work that is known to be right failed with {}", cuda_error_text(number)))
      .advising(std::string(kGoToVendor));
}

// Nothing if the probe got to the end of `check`.
std::optional<Judgement> cut_short(const ProbeRun& run, std::string_view check,
                                   bool answers_for_context = false) {
  using enum Outcome::Ending;
  const Readings readings(run);
  if (readings.under(check).number(reading::kDone)) return std::nullopt;
  const Outcome& outcome = run.outcome;
  const std::string step = readings.text(reading::kStep).empty() ? "context" : readings.text(reading::kStep);
  if (outcome.ending == interrupted) return skip("the check was interrupted");
  if (outcome.succeeded()) return skip("the GPU is in use: much of its memory is taken");
  if (step != check && !answers_for_context)
    return skip(fmt::format("the probe got no further than `{}`", step));
  if (const auto error = words::to_number<int>(readings.text(reading::kError)))
    return after_error(*error, step);
  return unanswered(outcome, fmt::format("the probe {}, in `{}`", words::ending(outcome), step));
}

std::optional<Judgement> not_run(const GpuFacts& facts, std::string_view check) {
  if (facts.load == nullptr) return skip("the GPU was not loaded");
  if (!facts.load->skipped.empty()) return skip(facts.load->skipped);
  return cut_short(facts.load->run, check);
}

Readings readings_of(const GpuFacts& facts, std::string_view check) {
  return Readings(facts.load->run).under(check);
}

// A job may also have begun during the load.
bool is_shared(const GpuFacts& facts) {
  return facts.load->shared || Readings(facts.load->run).number(reading::kInUse) == 1 ||
         facts.watch.number(reading::kProcesses) > 1;
}

Judgement wrong(std::string detail, double count) {
  Judgement judgement =
      found(fail, kWrongResult, std::move(detail)).advising(std::string(kGoToVendor), Blame::hardware);
  judgement.finding.confidence = Confidence::likely;
  return judgement.measured(count, 0, "wrong words");
}

std::optional<Judgement> wrong_words(const Readings& own, std::string_view where) {
  const auto number = [&](const char* name) {
    return words::to_number<std::uint64_t>(own.text(name)).value_or(0);
  };
  if (number(reading::kWrong) == 0) return std::nullopt;
  return wrong(
      fmt::format(
          "{} came back wrong {}, the first at {} in {}", words::counted(number(reading::kWrong), "word"),
          where, words::hex(number(reading::kWrongAddress)),
          words::counted(static_cast<std::uint64_t>(std::popcount(number(reading::kWrongBits))), "bit")),
      static_cast<double>(number(reading::kWrong)));
}

Judgement sums(const GpuFacts& facts, std::string_view check) {
  if (std::optional<Judgement> judgement = not_run(facts, check)) return *judgement;
  const Readings own = readings_of(facts, check);
  if (const double count = own.number(reading::kWrong).value_or(0); count > 0)
    return wrong(fmt::format("SM {} gave a wrong answer in {} arithmetic", own.text(reading::kWrongSms),
                             own.text(reading::kWrongKind)),
                 count);
  const double covered = own.number(reading::kSmsCovered).value_or(0);
  const double all = own.number(reading::kSms).value_or(0);
  if (covered < all)
    return skip(fmt::format("right on {} SMs, but it was not given the other {}", covered, all - covered));
  std::string detail = fmt::format("right on all {} SMs", all);
  if (own.number(reading::kKinds) < 4) detail += ", which have no tensor cores";
  return passed(detail).measured(0, 0, "wrong words");
}

Judgement patterns(const GpuFacts& facts, std::string_view check) {
  if (std::optional<Judgement> judgement = not_run(facts, check)) return *judgement;
  const Readings own = readings_of(facts, check);
  return wrong_words(own, "from its memory")
      .value_or(passed(fmt::format("right in {:.1f} GiB, at {:.0f} GB/s",
                                   own.number(reading::kBytes).value_or(0) / std::exp2(30),
                                   own.number(reading::kGbps).value_or(0)))
                    .measured(0, 0, "wrong words"));
}

struct Expected {
  std::optional<double> peak;
  double fail_below;  // These two are shares of the peak.
  double warn_below;
  Limit chosen;
};

Judgement speed(const GpuFacts& facts, std::string_view what, double gbps, const Expected& expected) {
  gbps = std::round(gbps * 10) / 10;
  const double chosen = facts.limits[expected.chosen];
  const double peak = facts.gpu.mig ? 0 : expected.peak.value_or(0);
  const std::string detail =
      fmt::format("{:.{}f} GB/s{}", gbps, gbps < 100 ? 1 : 0,
                  peak > 0 ? fmt::format(", {:.0f}% of the rated {:.0f}", 100 * gbps / peak, peak) : "");
  if (is_shared(facts))
    return skip("the copies were right, but others are using the GPU, so their speed tells nothing");
  const double floor = chosen > 0 ? chosen : std::round(expected.fail_below * peak);
  const double usual = chosen > 0 ? chosen : std::round(expected.warn_below * peak);
  if (gbps >= usual)
    return passed(detail).measured(gbps, usual > 0 ? std::optional(usual) : std::nullopt, "GB/s");
  return found(gbps < floor ? fail : warn, kSlowGpu, fmt::format("{} run at only {}", what, detail))
      .measured(gbps, gbps < floor ? floor : usual, "GB/s");
}

}  // namespace

Judgement context(const GpuFacts& facts) {
  Judgement judgement = not_run(facts, "context").value_or(passed("it starts"));
  const bool taken = kDeviceUnavailable == judgement.finding.code && facts.gpu.compute_mode == "exclusive";
  return taken ? skip("the GPU is in use, in exclusive mode") : judgement;
}

Judgement compute(const GpuFacts& facts) { return sums(facts, "compute"); }
Judgement memory(const GpuFacts& facts) { return patterns(facts, "memory"); }

Judgement memory_full(const GpuFacts& facts) {
  return facts.load != nullptr && facts.load->shared
             ? skip("others are using the GPU, and may need its memory")
             : patterns(facts, "memory-full");
}

Judgement stress(const GpuFacts& facts) {
  Judgement judgement = sums(facts, "stress");
  if (judgement.status != pass) return judgement;
  const Readings own = readings_of(facts, "stress");
  const double seconds = own.number(reading::kBusySeconds).value_or(0);
  judgement.detail += fmt::format(", through {:.0f} s of load", seconds);
  if (is_shared(facts) || seconds <= 0) return judgement;
  return judgement.measured(std::round(own.number(reading::kTurns).value_or(0) / seconds * 100) / 100, {},
                            "rounds a second");
}

Judgement memory_bandwidth(const GpuFacts& facts) {
  if (std::optional<Judgement> judgement = not_run(facts, "memory-bandwidth")) return *judgement;
  const Readings own = readings_of(facts, "memory-bandwidth");
  return wrong_words(own, "from a copy within the GPU")
      .value_or(speed(facts, "copies in its memory", own.number(reading::kGbps).value_or(0),
                      {own.number(reading::kPeakGbps), 0.5, 0.65, limit::kMemorySpeed}));
}

Judgement host_bandwidth(const GpuFacts& facts) {
  if (std::optional<Judgement> judgement = not_run(facts, "host-bandwidth")) return *judgement;
  const Readings own = readings_of(facts, "host-bandwidth");
  // The host's memory may be at fault as well.
  if (std::optional<Judgement> judgement = wrong_words(own, "from a copy to the host and back"))
    return *judgement;
  const double to_host = own.number(reading::kToHostGbps).value_or(0);
  const double to_gpu = own.number(reading::kToGpuGbps).value_or(0);
  return speed(facts, to_host < to_gpu ? "copies to the host" : "copies from the host",
               std::min(to_host, to_gpu), {pcie_line_rate(facts), 0.2, 0.35, limit::kHostSpeed});
}

Judgement peer_copies(const GpuFacts& facts) {
  const std::vector<int>& ring = facts.all.ring;
  const auto place = static_cast<std::size_t>(std::ranges::find(ring, facts.gpu.index) - ring.begin());
  if (place == ring.size())
    return skip(facts.all.survey.node.gpus.size() == 1
                    ? "there is only one GPU"
                    : "it takes two GPUs that are idle, well and not under MIG");
  const Readings copies = Readings(facts.all.peers).under("peer-copies");
  const Readings own = copies.under(static_cast<int>(place));
  if (!own.number(reading::kWrong)) {
    const bool stopped_here = copies.number(reading::kReceiver).value_or(0) == static_cast<double>(place);
    const Judgement unreached = skip("the probe got no further than another GPU");
    return stopped_here ? cut_short(facts.all.peers, "peer-copies", true).value_or(unreached) : unreached;
  }
  const std::string from = fmt::format("from GPU {}", ring[(place + ring.size() - 1) % ring.size()]);
  if (std::optional<Judgement> judgement = wrong_words(own, "in a copy " + from)) {
    judgement->finding.notes = {
        "either GPU or their link may be at fault; so may the IOMMU, or a PCIe switch with ACS on"};
    return judgement->advising("", Blame::undetermined);
  }
  if (facts.load == nullptr) return skip("the GPU was not loaded");
  Judgement judgement =
      speed(facts, "copies " + from, own.number(reading::kGbps).value_or(0), {{}, 0, 0, limit::kPeerSpeed});
  if (judgement.status == pass)
    judgement.detail += own.number(reading::kDirect) == 1 ? ", direct" : ", through the host";
  return judgement;
}

Judgement cases(const GpuFacts& facts) {
  if (facts.load == nullptr || facts.load->cases.empty())
    return skip(not_run(facts, "context").value_or(passed("the load did not end well")).detail);
  for (const auto& [name, problem] : facts.load->cases) {
    if (!problem.empty())
      return found(fail, kCaseFailed, fmt::format("the fixed variant of `{}` {}", name, problem))
          .advising(fmt::format("see it whole with `gpudiag run {} --fixed-only --device {}`", name,
                                facts.gpu.index));
  }
  return passed(words::counted(facts.load->cases.size(), "case") + " gave right values");
}

}  // namespace gpudiag::health
