#include "read/symbols/inline_chain.h"

#include <dwarf.h>

#include <filesystem>
#include <utility>

#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

std::string function_name(Dwarf_Die& scope) {
  Dwarf_Attribute attribute{};
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
    const char* text = dwarf_formstring(dwarf_attr_integrate(&scope, name, &attribute));
    if (text != nullptr) return std::string_view(text) == "operator()" ? text : bare_name(demangle(text));
  }
  return {};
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

}  // namespace

SourceFrame frame_at(const char* file, std::uint64_t line) {
  if (file == nullptr || line == 0) return {};
  return {.file = std::filesystem::path(file).lexically_normal(), .line = static_cast<std::uint32_t>(line)};
}

Stack inline_chain(Dwarf_Die& unit, Dwarf_Addr address, SourceFrame innermost) {
  std::vector<Dwarf_Die> functions;
  find_functions(unit, address, 0, functions);
  Stack stack = {std::move(innermost)};
  for (Dwarf_Die& function : functions) {
    stack.back().function = function_name(function);
    if (dwarf_tag(&function) == DW_TAG_subprogram) break;
    stack.push_back(caller_of(unit, function));
  }
  return stack;
}

}  // namespace gpudiag
