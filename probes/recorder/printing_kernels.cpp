#include "recorder/printing_kernels.h"

#include <elf.h>

#include <cstdint>
#include <map>
#include <set>

#include "base/bytes.h"

// libelf would do this, but the recorder brings no libraries of its own into the host program.
namespace gpudiag::recorder {
namespace {

constexpr Elf64_Word kCallGraphSection = SHT_LOPROC + 1;  // .nv.callgraph

struct CallEdge {
  std::uint32_t caller;  // Both are indices of symbols.
  std::uint32_t callee;
};

std::string_view contents(std::string_view cubin, const Elf64_Shdr& section) {
  return slice(cubin, section.sh_offset, section.sh_size);
}

std::vector<std::string_view> callers_of_printf(std::string_view edges, std::string_view symbols,
                                                std::string_view names) {
  const auto name_of = [&](std::uint32_t symbol) {
    return text_at(names, load_at<Elf64_Sym>(symbols, symbol).st_name);
  };
  std::multimap<std::uint32_t, std::uint32_t> callers;
  std::vector<std::uint32_t> pending;
  for (std::size_t i = 0; i < edges.size() / sizeof(CallEdge); ++i) {
    const auto edge = load_at<CallEdge>(edges, i);
    callers.emplace(edge.callee, edge.caller);
    if (name_of(edge.callee) == "vprintf") pending.push_back(edge.caller);
  }

  std::set<std::uint32_t> seen;
  std::vector<std::string_view> found;
  while (!pending.empty()) {
    const std::uint32_t function = pending.back();
    pending.pop_back();
    if (!seen.insert(function).second) continue;
    found.push_back(name_of(function));
    for (auto [edge, end] = callers.equal_range(function); edge != end; ++edge)
      pending.push_back(edge->second);
  }
  return found;
}

}  // namespace

std::vector<std::string_view> printing_functions(std::string_view cubin) {
  const auto header = load_at<Elf64_Ehdr>(cubin, 0);
  if (!cubin.starts_with(ELFMAG) || header.e_machine != EM_CUDA) return {};
  const std::string_view sections = slice(cubin, header.e_shoff);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const auto graph = load_at<Elf64_Shdr>(sections, i);
    if (graph.sh_type != kCallGraphSection) continue;
    const auto symbols = load_at<Elf64_Shdr>(sections, graph.sh_link);
    const auto names = load_at<Elf64_Shdr>(sections, symbols.sh_link);
    return callers_of_printf(contents(cubin, graph), contents(cubin, symbols), contents(cubin, names));
  }
  return {};
}

}  // namespace gpudiag::recorder
