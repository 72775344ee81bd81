#include "symbols/host_symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include "symbols/signature.h"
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

std::string function_name(Dwarf_Die& scope) {
  Dwarf_Attribute attribute{};
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
    const char* text = dwarf_formstring(dwarf_attr_integrate(&scope, name, &attribute));
    if (text != nullptr) return bare_name(demangle(text));
  }
  return {};
}

SourceFrame frame_at(const char* file, Dwarf_Word line) {
  if (file == nullptr || line == 0) return {};
  return {.file = fs::path(file).lexically_normal(), .line = static_cast<std::uint32_t>(line)};
}

// Where the inlined function `scope` was called from.
SourceFrame caller_of(Dwarf_Die& unit, Dwarf_Die& scope) {
  Dwarf_Attribute attribute{};
  Dwarf_Files* files = nullptr;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  if (dwarf_formudata(dwarf_attr(&scope, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&scope, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  return frame_at(dwarf_filesrc(files, file, nullptr, nullptr), line);
}

// Lists the functions that hold `address`, the innermost first. dwarf_getscopes would miss a lambda, whose
// entry stands inside a function that does not hold its code.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr address, int depth, std::vector<Dwarf_Die>& found) {
  constexpr int kDeepest = 256;
  Dwarf_Die child{};
  for (int end = dwarf_child(&parent, &child); end == 0 && depth < kDeepest;
       end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool holds =
        (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&child, address) == 1;
    const bool below =
        (holds || tag != DW_TAG_inlined_subroutine) && find_functions(child, address, depth + 1, found);
    if (holds) found.push_back(child);
    if (holds || below) return true;
  }
  return false;
}

Stack frames_at(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  // For code without debug information, libdwfl answers with the unit before it.
  if (unit == nullptr || dwarf_haspc(unit, address - bias) != 1) return {};
  int line = 0;
  const char* file =
      dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
  SourceFrame frame = frame_at(file, static_cast<Dwarf_Word>(line));

  std::vector<Dwarf_Die> functions;
  find_functions(*unit, address - bias, 0, functions);
  Stack stack;
  for (Dwarf_Die& function : functions) {
    frame.function = function_name(function);
    if (dwarf_tag(&function) == DW_TAG_subprogram) break;
    stack.push_back(std::exchange(frame, caller_of(*unit, function)));
  }
  stack.push_back(frame);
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
