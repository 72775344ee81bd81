#include "symbols/host_symbols.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include "symbols/inline_chain.h"
#include "symbols/source_text.h"

namespace gpudiag {
namespace {

using Session = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

// libdwfl's standard search would also ask a debuginfod server, if the environment names one.
int no_separate_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,  // NOLINT
                           GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = no_separate_debug_file};

Stack frames_at(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  // For code without debug information, libdwfl answers with the unit before it.
  if (unit == nullptr || dwarf_haspc(unit, address - bias) != 1) return {};
  int line = 0;
  const char* file =
      dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
  Stack stack = inline_chain(*unit, address - bias, frame_at(file, static_cast<std::uint64_t>(line)));
  std::erase_if(stack, [](const SourceFrame& each) { return !each.line; });
  return stack;
}

std::set<std::uint64_t> return_addresses(const Recording& recording) {
  std::set<std::uint64_t> all;
  const auto add = [&](const ReturnAddresses& site) { all.insert(site.begin(), site.end()); };
  for (const Launch& launch : recording.launches) add(launch.site);
  for (const Call& call : recording.calls) add(call.site);
  for (const Allocation& allocation : recording.allocations) {
    add(allocation.site);
    add(allocation.free_site);
  }
  return all;
}

Dwfl_Module* open_module(Dwfl* session, const HostModule& recorded) {
  if (type_of(recorded.path) != fs::file_type::regular) return nullptr;
  Dwfl_Module* module = dwfl_report_elf(session, "", recorded.path.c_str(), -1, recorded.load_bias, true);
  dwfl_report_end(session, nullptr, nullptr);
  GElf_Addr address = 0;
  if (module == nullptr || dwfl_module_getelf(module, &address) == nullptr) return nullptr;
  const unsigned char* id = nullptr;
  const int length = std::max(dwfl_module_build_id(module, &id, &address), 0);
  return std::ranges::equal(std::span(id, static_cast<std::size_t>(length)), recorded.build_id) ? module
                                                                                                : nullptr;
}

}  // namespace

CallSites resolve_call_sites(const Recording& recording) {
  const std::set<std::uint64_t> addresses = return_addresses(recording);
  CallSites sites;
  for (const HostModule& recorded : recording.modules) {
    const Session session(dwfl_begin(&kCallbacks), dwfl_end);
    Dwfl_Module* module = session ? open_module(session.get(), recorded) : nullptr;
    if (module == nullptr) continue;
    for (auto at = addresses.lower_bound(recorded.begin); at != addresses.end() && *at < recorded.end; ++at) {
      Stack stack = frames_at(module, *at - 1);  // A return address may belong to the line after the call.
      std::erase_if(stack, is_library_source);
      add_source_text(stack);
      if (!stack.empty()) sites[*at] = std::move(stack);
    }
  }
  return sites;
}

}  // namespace gpudiag
