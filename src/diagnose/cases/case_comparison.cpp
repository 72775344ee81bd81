#include "diagnose/cases/case_comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/words.h"
#include "diagnose/log/log_findings.h"
#include "diagnose/process/process_rules.h"
#include "knowledge/codes.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::string_view kCompareGpus =
    "run the case again, and on another GPU (`--device`); keep the evidence with `--evidence DIR`";

// How a step differed from what is known, and what that suggests about the node.
struct Difference {
  Status status = Status::fail;
  std::string detail;
  std::string suggests;
  std::string help{kCompareGpus};
  Blame blame = Blame::undetermined;
  std::string code = code::kCaseFailed;
};

using Differs = std::optional<Difference>;

std::string finding_text(const Finding& finding) {
  return fmt::format("{}: {}", finding.code, finding.message);
}

std::string launch_text(std::string_view kernel, std::uint64_t launch, const Dim3& grid, const Dim3& block) {
  return fmt::format("launch {}, `{}`, grid {}, block {}", launch, kernel, words::dim(grid),
                     words::dim(block));
}

Difference lacking(const ProcessEvidence& evidence, std::string detail) {
  std::vector<std::string> reasons;
  reasons.reserve(evidence.gaps.size());
  for (const Gap& gap : evidence.gaps) reasons.push_back(gap.why);
  return {.status = Status::unknown,
          .detail = std::move(detail),
          .suggests = fmt::to_string(fmt::join(reasons, "; ")),
          .help = "put that right and run the case again; this says nothing against the GPU",
          .code = code::kIncomplete};
}

// A process that did not get to its end shows nothing of the case, whichever variant it was.
Differs cut_short(const ProcessEvidence& evidence) {
  if (!evidence.outcome) return lacking(evidence, "how the program ended is not on record");
  const Outcome& outcome = *evidence.outcome;
  Difference difference{.detail = "the program " + words::ending(outcome)};
  switch (outcome.ending) {
    case Outcome::Ending::exited:
      return std::nullopt;
    case Outcome::Ending::interrupted:
      return Difference{Status::unknown, difference.detail, "", "", Blame::undetermined, code::kIncomplete};
    case Outcome::Ending::not_started:
      return Difference{Status::unknown,
                        difference.detail,
                        "the installation is incomplete",
                        "install gpudiag again, and move its folder only as a whole",
                        Blame::environment,
                        code::kIncomplete};
    case Outcome::Ending::timed_out:
      difference.suggests = "the case takes about a second, so the GPU may be hung, or busy with other work";
      difference.help = "see what the GPU is doing with `nvidia-smi`; if it is only slow, raise `--timeout`";
      break;
    case Outcome::Ending::signalled:
      difference.suggests =
          outcome.signal == SIGKILL || outcome.signal == SIGTERM
              ? "something outside ended it: a person, a scheduler or the out-of-memory killer"
              : "the program does not crash on a sound node, so suspect the driver's installation";
      break;
  }
  if (outcome.abandoned_pid) {
    difference.suggests =
        fmt::format("process {} cannot be killed, so it is stuck in the kernel, likely in the driver",
                    *outcome.abandoned_pid);
    difference.help = "run `nvidia-bug-report.sh` before any reboot";
  }
  return difference;
}

// The node kept the case from running, or failed under it.
Differs node_intervened(const KnownAnswer& answer, const std::vector<Finding>& findings) {
  if (findings.empty()) return std::nullopt;
  const Finding& root = findings[0];
  if (!answer.cause.empty() && root.cause == answer.cause) return std::nullopt;
  const bool busy = code::kOutOfMemory == root.code;
  if (!busy && code::kIncomplete != root.code && root.blame != Blame::environment &&
      root.blame != Blame::hardware)
    return std::nullopt;
  return Difference{root.blame == Blame::hardware ? Status::fail : Status::unknown,
                    root.message,
                    "this is not the fault that the case raises on purpose",
                    root.help.empty() ? "" : root.help.back(),
                    busy ? Blame::environment : root.blame,
                    busy ? std::string(code::kDeviceUnavailable) : root.code};
}

bool has_checks(const ProcessEvidence& evidence) {
  return !evidence.value_checks.empty() || !evidence.line_checks.empty();
}

Differs compare_failure(const KnownAnswer& answer, const ProcessEvidence& evidence,
                        const std::vector<Finding>& findings) {
  const bool succeeded = evidence.outcome && evidence.outcome->succeeded();
  const bool as_known = !findings.empty() && findings[0].code == answer.code;
  const bool proven_right = findings.empty() && succeeded && has_checks(evidence);
  if (!as_known && !proven_right && !evidence.gaps.empty())
    return lacking(evidence, "the failure could not be diagnosed");
  if (findings.empty() && succeeded) {
    return Difference{
        .detail = fmt::format("the faulty variant did not fail; `{}` was expected", answer.code),
        .suggests = "this GPU or driver lets the bug pass, so it may hide such bugs in other programs too"};
  }
  if (!as_known) {
    return Difference{
        .detail = fmt::format("`{}` was expected, but {}", answer.code,
                              findings.empty() ? "the program failed with no GPU fault on record"
                                               : "the finding is " + finding_text(findings[0])),
        .suggests = "this GPU or driver reports the bug in another way, or has a fault of its own"};
  }
  const std::optional<Mismatch>& mismatch = findings[0].mismatch;
  if (answer.shift_bytes && (!mismatch || mismatch->shift_bytes != answer.shift_bytes)) {
    return Difference{
        .detail =
            fmt::format("a shift of {} bytes was expected, but {}", *answer.shift_bytes, findings[0].message),
        .suggests = "the bug alone does not explain these values, so the GPU may have corrupted some"};
  }
  return std::nullopt;
}

// Of a failure that is no one launch's: a sanitizer counts none, and a leak has none.
Differs compare_place(const KnownAnswer& answer, const Finding& finding) {
  if (bare_name(finding.kernel.value_or(Kernel()).name) == answer.kernel && !finding.source.empty())
    return std::nullopt;
  return Difference{
      .detail = "the guilty line was not named, in: " + finding.message,
      .suggests = "the program failed as it should, so it is gpudiag's reading that is at fault"};
}

std::string guilty_text(const KnownAnswer& answer) {
  if (answer.launch != 0)
    return fmt::format("launch {}, `{}`, is the guilty one", answer.launch, answer.kernel);
  return answer.kernel.empty() ? "the guilty line is named"
                               : fmt::format("the guilty line of `{}` is named", answer.kernel);
}

Differs compare_attribution(const KnownAnswer& answer, const ProcessEvidence& evidence,
                            const Finding& finding) {
  if (answer.launch == 0) return compare_place(answer, finding);
  const std::string known = launch_text(answer.kernel, answer.launch, answer.grid, answer.block);
  Difference difference{
      .suggests =
          "the GPU failed as it should, so suspect CUPTI or the order of work under this driver; do not "
          "trust gpudiag's attribution on this node"};
  if (!finding.kernel) {
    if (!evidence.gaps.empty()) return lacking(evidence, "no single launch could be named");
    difference.detail = "no single launch was named; the guilty one is " + known;
    return difference;
  }
  const Kernel& kernel = *finding.kernel;
  if (kernel.name.empty() && !evidence.gaps.empty())
    return lacking(evidence, "the kernel's name is not on record");
  const std::string named = launch_text(bare_name(kernel.name), kernel.launch.value_or(0),
                                        kernel.grid.value_or(Dim3{}), kernel.block.value_or(Dim3{}));
  if (named != known) {
    difference.detail = fmt::format("{} was named, but the guilty one is {}", named, known);
    return difference;
  }
  // If the host is held up between two launches, the fault arrives in time for the second to return it.
  const std::optional<SurfacedAt>& surfaced = finding.surfaced_at;
  if (answer.surfaced_bytes && surfaced && surfaced->bytes != answer.surfaced_bytes &&
      !surfaced->call.starts_with("cuLaunch")) {
    difference.detail = fmt::format("the error surfaced in `{}`, not in {}", surfaced->call,
                                    words::sized(*answer.surfaced_bytes, "copy"));
    return difference;
  }
  return std::nullopt;
}

// The launch that CUPTI named and the one in the dump must agree. A warp that had exited leaves no shape.
Differs compare_dump(const Kernel& traced, const Finding& dumped) {
  const auto shape = [](const Kernel& kernel) {
    return fmt::format("`{}`, grid {}, block {}", bare_name(kernel.name),
                       words::dim(kernel.grid.value_or(Dim3{})), words::dim(kernel.block.value_or(Dim3{})));
  };
  const std::optional<Kernel>& kernel = dumped.kernel;
  if (kernel && kernel->name == traced.name && (!kernel->grid || shape(*kernel) == shape(traced)))
    return std::nullopt;
  return Difference{.detail = fmt::format("CUPTI named {}, but the dump {}", shape(traced),
                                          kernel ? "has " + shape(*kernel) : "names no kernel"),
                    .suggests =
                        "two runs of one program failed in different places, so the GPU or its driver is "
                        "unsteady, or one of the two attributions is wrong"};
}

// The dump run's finding, with what only the traced run knows for certain.
Finding both_runs(const Finding& traced, Finding dumped) {
  Kernel& kernel = dumped.kernel.value();
  kernel.launch = traced.kernel.value().launch;
  kernel.launch_count = traced.kernel->launch_count;
  kernel.launched_from = traced.kernel->launched_from;
  dumped.candidates.clear();
  dumped.preceding = traced.preceding;
  dumped.surfaced_at = traced.surfaced_at;
  dumped.notes.push_back(traced.notes.back());
  return dumped;
}

Differs compare_results(const ProcessEvidence& evidence, const std::vector<Finding>& findings) {
  if (!findings.empty()) {
    return Difference{.detail = finding_text(findings[0]),
                      .suggests = "this variant works on a sound node, so suspect the GPU or its driver"};
  }
  if (evidence.outcome && !evidence.outcome->succeeded()) {
    return Difference{
        .detail = "the program " + words::ending(*evidence.outcome),
        .suggests = "this variant works on a sound node, so suspect the driver or its installation"};
  }
  if (has_checks(evidence)) return std::nullopt;
  return lacking(evidence, "the program left no results to check");
}

// The case prints what its first wait, its copy and a call that the tap does not see have returned.
Differs compare_survival(const KnownAnswer& answer, const ProcessEvidence& evidence,
                         const std::vector<Finding>& findings) {
  Difference difference{
      .suggests = "on this node a process does not outlive a dump as it should",
      .help =
          "give `exec` the option `--on-fault abort` here, or `--mode trace` to let a program see its error"};
  const std::vector<std::string> expected = {"the wait gave error 710", "the copy gave error 710",
                                             "the context has ended"};
  if (!evidence.witnessed.survived_error) {
    difference.detail = evidence.dump ? "the program was aborted at its fault" : "the driver wrote no dump";
  } else if (evidence.output != expected) {
    difference.detail =
        fmt::format("after the fault, the program said: {}", fmt::join(evidence.output, "; "));
  } else if (!evidence.dump || !evidence.dump->whole || findings.empty() || findings[0].code != answer.code) {
    difference.detail = "the dump does not show the fault";
  } else if (!evidence.outcome || evidence.outcome->signal != SIGABRT) {
    difference.detail = "the program did not end by SIGABRT";
  } else {
    return compare_attribution(answer, evidence, findings[0]);
  }
  return difference;
}

std::string results_text(const ProcessEvidence& evidence) {
  std::vector<std::string> parts;
  parts.reserve(evidence.value_checks.size() + evidence.line_checks.size());
  for (const ValueCheck& check : evidence.value_checks) {
    parts.push_back(fmt::format("all {} values of `{}` are right", words::number(check.count), check.name));
  }
  for (const LineCheck& check : evidence.line_checks) {
    parts.push_back(fmt::format("all {} lines arrive exactly once", words::number(check.expected)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

class Comparer {
 public:
  explicit Comparer(const Case& each)
      : case_(each), comparison_{{.name = each.name, .summary = each.summary}} {}

  void compare_variant(const Variant& variant, const VariantEvidence& evidence) {
    CaseResult& result = comparison_.result;
    if (evidence.outcome) {
      result.seconds = std::round((result.seconds.value_or(0) + evidence.outcome->seconds) * 1000) / 1000;
    }
    if (variant.kind == Variant::Kind::dump) {
      compare_dump_run(variant, evidence);
      return;
    }
    std::vector<Finding> findings =
        evidence.sanitizer ? findings_of_sanitizer(*evidence.sanitizer) : std::vector<Finding>();
    if (findings.empty()) findings = find_failures(evidence);
    result.findings.insert(result.findings.end(), findings.begin(), findings.end());

    const bool survives = variant.kind == Variant::Kind::survived;
    Differs differs = survives && evidence.outcome && evidence.outcome->signal == SIGABRT
                          ? std::nullopt
                          : cut_short(evidence);
    if (!differs) differs = node_intervened(case_.answer, findings);
    if (survives) {
      add_step({variant.name, Status::pass, "the dump is whole, and the program lives to see its own error",
                evidence.output},
               differs ? differs : compare_survival(case_.answer, evidence, findings), evidence);
      return;
    }
    if (variant.kind != Variant::Kind::faulty) {
      if (!differs) differs = compare_results(evidence, findings);
      add_step({variant.name, Status::pass, variant.purpose + ": " + results_text(evidence), evidence.output},
               differs, evidence);
      return;
    }

    const KnownAnswer& answer = case_.answer;
    if (!differs) differs = compare_failure(answer, evidence, findings);
    add_step({variant.name, Status::pass, fmt::format("fails in the known way, with `{}`", answer.code)},
             differs, evidence);
    if (differs) {
      skip("attribution", "there was no known failure to attribute");
    } else {
      add_step({"attribution", Status::pass, guilty_text(answer)},
               compare_attribution(answer, evidence, findings[0]), evidence);
      attributed_ = result.status == Status::pass;
    }
  }

  void skip(const std::string& step, const std::string& why) {
    comparison_.result.steps.push_back({step, Status::skipped, why});
  }

  CaseComparison finish() {
    CaseResult& result = comparison_.result;
    const auto skipped = [](const Step& step) { return step.status == Status::skipped; };
    if (std::ranges::all_of(result.steps, skipped)) {
      result.status = Status::skipped;
    } else if (result.status == Status::pass && std::ranges::any_of(result.steps, skipped)) {
      result.status = Status::unknown;
    } else if (result.status == Status::pass &&
               std::ranges::count(result.steps, Status::warn, &Step::status) != 0) {
      result.status = Status::warn;
    }
    return std::move(comparison_);
  }

 private:
  void compare_dump_run(const Variant& variant, const ProcessEvidence& evidence) {
    if (!attributed_) {
      skip(variant.name, "there was no attribution to compare it with");
      return;
    }
    // The driver aborts the program once the dump is written.
    const bool aborted = evidence.outcome && evidence.outcome->ending == Outcome::Ending::signalled &&
                         evidence.outcome->signal == SIGABRT;
    Differs differs = aborted ? std::nullopt : cut_short(evidence);
    if (!differs && !evidence.dump && evidence.outcome && evidence.outcome->succeeded()) {
      differs = Difference{.detail = "with dumps on, the faulty variant did not fail",
                           .suggests = "this driver loses errors while dumps are on"};
    }
    if (differs) {
      add_step({variant.name}, differs, evidence);
      return;
    }

    Finding& attributed = comparison_.result.findings.at(0);
    const Finding dumped = evidence.dump ? find_failures(evidence).at(0) : Finding();
    if (!evidence.dump || !attributed.kernel || (!evidence.dump->whole && !dumped.kernel)) {
      const std::string why = evidence.gaps.empty() ? "the driver wrote no dump" : evidence.gaps[0].why;
      add_step({variant.name, Status::warn, why + ", so the line, the thread and the address are not known"},
               {}, evidence);
      return;
    }
    differs = compare_dump(*attributed.kernel, dumped);
    const bool shaped = dumped.kernel && dumped.kernel->grid;
    add_step({variant.name, Status::pass,
              shaped ? "the core dump agrees in kernel and shape"
                     : "the core dump agrees in kernel, and holds no shape"},
             differs, evidence);
    if (differs) {
      comparison_.result.findings.push_back(dumped);
    } else {
      attributed = both_runs(attributed, dumped);
    }
  }

  void add_step(Step passed, const Differs& differs, const ProcessEvidence& evidence) {
    CaseResult& result = comparison_.result;
    if (!differs) {
      result.steps.push_back(std::move(passed));
      return;
    }
    result.steps.push_back({passed.name, differs->status, differs->detail, evidence.error_tail});
    if (result.status == Status::fail || result.status == differs->status) return;
    result.status = differs->status;
    Finding problem{
        .code = differs->code,
        .blame = differs->blame,
        .message = fmt::format("case `{}`, step `{}`: {}", case_.name, passed.name, differs->detail),
        .case_name = case_.name,
        .step = passed.name};
    if (!differs->suggests.empty()) problem.notes.push_back(differs->suggests);
    if (!differs->help.empty()) problem.help.push_back(differs->help);
    comparison_.problem = std::move(problem);
  }

  const Case& case_;
  CaseComparison comparison_;
  bool attributed_ = false;
};

}  // namespace

CaseComparison compare_case(const Case& each, const CaseEvidence& evidence) {
  Comparer comparer(each);
  for (std::size_t i = 0; i < each.variants.size(); ++i) {
    if (const std::optional<VariantEvidence>& process = evidence.at(i)) {
      comparer.compare_variant(each.variants[i], *process);
    } else {
      comparer.skip(each.variants[i].name, "did not run");
    }
  }
  return comparer.finish();
}

}  // namespace gpudiag
