#include "diagnose/fleet/host_names.h"

#include <set>

#include "base/host_list.h"

namespace gpudiag {
namespace {

std::vector<std::string*> names_in(Diagnosis& diagnosis) {
  std::vector<std::string*> names;
  names.reserve(diagnosis.nodes.size());
  for (NodeDigest& node : diagnosis.nodes) names.push_back(&node.host);
  for (std::vector<JobAccount>* accounts : {&diagnosis.parts, &diagnosis.jobs}) {
    for (JobAccount& account : *accounts) {
      if (account.program) names.push_back(&account.program->host);
      if (account.node) names.push_back(&account.node->host);
      for (ProcessResult& process : account.processes) names.push_back(&process.host);
      for (Finding& finding : account.findings) names.push_back(&finding.host);
    }
  }
  return names;
}

}  // namespace

void unify_host_names(Diagnosis& diagnosis) {
  const std::vector<std::string*> names = names_in(diagnosis);
  std::map<std::string, std::set<std::string>> spellings;
  for (const std::string* name : names) spellings[std::string(short_host(*name))].insert(*name);
  for (std::string* name : names) {
    const std::string shortened(short_host(*name));
    const std::set<std::string>& all = spellings.at(shortened);
    if (all.size() == 2 && all.contains(shortened)) *name = shortened;
  }
}

}  // namespace gpudiag
