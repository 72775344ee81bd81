#include "run/case_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "gpudiag/commands.h"
#include "rules/codes.h"

namespace gpudiag {
namespace {

std::vector<Variant> faulty_and_fixed(std::string cure) {
  return {{"faulty", Variant::Role::faulty, ""}, {"fixed", Variant::Role::fixed, std::move(cure)}};
}

}  // namespace

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases = {
      {"missing-interface",
       "a Fortran kernel called without an interface reads floats as a descriptor",
       true,
       {code::kIllegalAddress, "saxpy", 4, {157, 1, 1}, {256, 1, 1}, 160000},
       faulty_and_fixed("with real descriptors (in Fortran, the kernel in a module)")},
      {"coef-table",
       "a later Newton iteration reads past a table that is too short",
       true,
       {code::kIllegalAddress, "newton_temperature", 3, {1, 1, 1}, {128, 1, 1}, 800},
       {{"faulty", Variant::Role::faulty, ""},
        {"one-iteration", Variant::Role::control, "with the same short table, one iteration does not fail"},
        {"fixed", Variant::Role::fixed, "with both ranges in the table"}}},
      {"printf-overflow",
       "device printf silently loses lines once its FIFO is full",
       false,
       {code::kPrintfOverflow, "print_indices", 2, {48, 3, 1}, {72, 1, 1}},
       faulty_and_fixed("with a FIFO that is large enough")},
      {"offset-copy",
       "a section of an array is indexed as the whole, and the values are silently wrong",
       false,
       {code::kWrongResult, "copy_planes", 3, {32, 1499, 1}, {256, 1, 1}, std::nullopt, 32400},
       faulty_and_fixed("with the section's true lower bound")},
  };
  return cases;
}

Result<std::vector<Case>> select_cases(const std::vector<Case>& from, std::span<const std::string> names,
                                       bool fixed_only) {
  std::vector<std::string> known = {"all"};
  for (const Case& each : from) known.push_back(each.name);
  std::vector<Case> selected;
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) == known.end()) {
      const std::string hint = did_you_mean(name, known);
      return Error{
          fmt::format("there is no case `{}`{}", name, hint.empty() ? "; `gpudiag list` names them" : hint)};
    }
    for (const Case& each : from) {
      const bool is_new = std::ranges::find(selected, each.name, &Case::name) == selected.end();
      if (is_new && (name == "all" || name == each.name)) selected.push_back(each);
    }
  }
  if (!fixed_only) return selected;
  for (Case& each : selected) {
    each.raises_xid = false;
    std::erase_if(each.variants, [](const Variant& variant) { return variant.role != Variant::Role::fixed; });
  }
  return selected;
}

}  // namespace gpudiag
