#include "diagnose/fleet/newest.h"

#include <algorithm>
#include <set>

#include "base/words.h"
#include "diagnose/fleet/host_names.h"
#include "diagnose/fleet/node_digest.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// What the newer checks of one host have spoken of.
class Newer {
 public:
  void add(const NodeDigest& node) {
    judged_[""] |= node.judged;
    for (const GpuDigest& gpu : node.gpus) judged_[gpu.uuid] |= gpu.judged;
    if (!node.sees_all_gpus || present_) return;
    present_.emplace();
    for (const GpuDigest& gpu : node.gpus) present_->insert(gpu.uuid);
  }

  // Leaves in `node` only what they have not. Returns whether that is anything.
  bool outdate(NodeDigest& node) const {
    std::erase_if(node.findings, [&](const Finding& finding) {
      return node.status == Status::unknown || covers(finding.gpu, finding.check);
    });
    for (Finding& finding : node.findings)
      finding.notes.push_back("this is from " + node.time + ", and no newer report has that check");
    node.status = Status::pass;
    for (const Finding& finding : node.findings)
      node.status = worse_of(node.status, node.strict ? Status::fail : status_of(finding));
    node.driver.clear();
    node.is_check = node.sees_all_gpus = false;

    bool tells = !node.findings.empty();
    std::erase_if(node.gpus, [&](const GpuDigest& gpu) { return gpu.uuid.empty() || is_gone(gpu.uuid); });
    for (GpuDigest& gpu : node.gpus) {
      if (judged_.contains(gpu.uuid)) gpu = {.uuid = gpu.uuid, .model = gpu.model, .speeds = gpu.speeds};
      tells |= !judged_.contains(gpu.uuid);
      for (std::size_t i = 0; i < kSpeeds.size(); ++i) {
        if (covers(gpu.uuid, kSpeeds.at(i).check)) gpu.speeds.at(i).reset();
        tells |= gpu.speeds.at(i).has_value();
      }
    }
    return tells;
  }

 private:
  [[nodiscard]] bool is_gone(const std::string& gpu) const {
    return !gpu.empty() && present_ && !present_->contains(gpu);
  }

  [[nodiscard]] bool covers(const std::string& gpu, std::string_view check) const {
    const CheckSet one = check_set(check);
    return one.none() || is_gone(gpu) || (judged_.contains(gpu) && (judged_.at(gpu) & one).any());
  }

  std::map<std::string, CheckSet> judged_;  // By GPU, and for the node as a whole under "".
  std::optional<std::set<std::string>> present_;
};

// Of one host's reports on one subject, the one that counts most comes last.
struct Age {
  std::string_view host;
  std::string_view subject;
  bool is_from_the_past = false;
  std::string_view time;

  auto operator<=>(const Age&) const = default;
};

void keep_newest(std::vector<NodeDigest>& nodes, double now) {
  constexpr double kClockSlack = 900;
  const std::string latest = words::utc(now + kClockSlack);
  // Of equal times, the later name of the file wins.
  std::ranges::stable_sort(nodes, {}, [&](const NodeDigest& node) {
    return Age{node.host, node.subject, node.time <= latest, node.time};
  });
  std::vector<NodeDigest> kept;
  Newer newer;
  std::ranges::reverse(nodes);
  for (NodeDigest& node : nodes) {
    const bool is_newest =
        kept.empty() || kept.back().host != node.host || kept.back().subject != node.subject;
    if (is_newest) newer = {};
    const Newer before = newer;
    newer.add(node);
    if (is_newest && node.time > latest) {
      node.findings.push_back({.code = code::kNodeDiffers,
                               .blame = Blame::environment,
                               .message = "the report is dated in the future",
                               .warning = true,
                               .help = {"set the node's clock, and remove that report"}});
      if (node.status == Status::pass) node.status = Status::warn;
    }
    if (is_newest || (node.is_check && before.outdate(node))) kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  nodes = std::move(kept);
}

}  // namespace

void choose_newest_reports(const Evidence& evidence, Diagnosis& diagnosis) {
  const Question& question = evidence.question;
  diagnosis.nodes = evidence.nodes;
  if (diagnosis.is_fleet) unify_host_names(diagnosis);
  const auto is_too_old = [&](const NodeDigest& node) {
    return question.since && words::from_utc(node.time) < question.since;
  };
  for (const NodeDigest& node : diagnosis.nodes) {
    if (is_too_old(node)) diagnosis.outdated_hosts.push_back(node.host);
  }
  std::erase_if(diagnosis.nodes, is_too_old);
  keep_newest(diagnosis.nodes, question.now);
}

}  // namespace gpudiag
