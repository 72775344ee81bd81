#include "knowledge/case_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "contract/live_folder.h"
#include "gpudiag/commands.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

using Kind = Variant::Kind;

Case silent(std::string name, std::string summary, KnownAnswer answer, std::string cure) {
  return {std::move(name),
          std::move(summary),
          false,
          std::move(answer),
          {{"faulty", Kind::faulty}, {"fixed", Kind::fixed, std::move(cure)}}};
}

Case faulting(std::string name, std::string summary, KnownAnswer answer, std::string cure,
              const std::vector<Variant>& controls = {}) {
  Case each = silent(std::move(name), std::move(summary), std::move(answer), std::move(cure));
  each.raises_xid = true;
  each.variants.insert(each.variants.begin() + 1, controls.begin(), controls.end());
  each.variants.insert(each.variants.begin() + 1, {"dump", Kind::dump});
  return each;
}

Case sanitized(Sanitize check, Case each) {
  each.sanitize = check;
  return each;
}

}  // namespace

std::string Case::why_of_no_use_on(const Node& node) const {
  if (!node.driver || !node.driver->cuda) return {};
  const Driver& driver = *node.driver;
  if (code::kOutOfMemory == answer.code && driver.cuda < Version{12, 3})
    return "a driver before 545 may not limit the size of a pool";
  if (std::ranges::count(variants, Kind::survived, &Variant::kind) == 0) return {};
  const bool is_proved = driver.cuda == Version{live::kProvedCuda / 1000, live::kProvedCuda % 1000 / 10} &&
                         live::may_be_proved(driver.version);
  const bool has_mps = node.selected_gpu() != nullptr && node.selected_gpu()->mps;
  return is_proved && !has_mps ? "" : "`exec` lets a process outlive a dump only on driver 580, without MPS";
}

const std::vector<Case>& all_cases() {
  using namespace code;
  static const std::vector<Case> cases = {
      faulting("missing-interface",
               "a Fortran kernel called without an interface reads floats as a descriptor",
               {kIllegalAddress, "saxpy", 4, {157, 1, 1}, {256, 1, 1}, 160000},
               "with real descriptors (in Fortran, the kernel in a module)"),
      faulting("coef-table", "a later Newton iteration reads past a table that is too short",
               {kIllegalAddress, "newton_temperature", 3, {1, 1, 1}, {128, 1, 1}, 800},
               "with both ranges in the table",
               {{"one-iteration", Kind::control, "with the same short table, one iteration does not fail"}}),
      silent("printf-overflow", "device printf silently loses lines once its FIFO is full",
             {kPrintfOverflow, "print_indices", 2, {48, 3, 1}, {72, 1, 1}},
             "with a FIFO that is large enough"),
      silent("offset-copy",
             "a section of an array is indexed as the whole, and the values are silently wrong",
             {kWrongResult, "copy_planes", 3, {32, 1499, 1}, {256, 1, 1}, std::nullopt, 32400},
             "with the section's true lower bound"),
      faulting("bad-index", "one entry of an index array was never filled in",
               {kIllegalAddress, "gather", 2, {157, 1, 1}, {256, 1, 1}, 160000}, "with every index valid"),
      faulting("offset-overflow", "a 32-bit offset into an array of over 2 GiB turns negative",
               {kIllegalAddress, "first_column", 3, {9, 1, 1}, {256, 1, 1}, 8196}, "with a 64-bit offset"),
      faulting("use-after-free", "a kernel reads a workspace that was already freed",
               {kIllegalAddress, "apply_weights", 5, {4, 1, 1}, {256, 1, 1}, 4096},
               "with the workspace kept until its last use"),
      faulting("unchecked-allocation", "an allocation fails unnoticed, and a kernel gets its null pointer",
               {kIllegalAddress, "accumulate", 2, {4, 1, 1}, {256, 1, 1}, 4096},
               "with the failure noticed and handled"),
      faulting("misaligned-vector", "a slice that is not 16-byte aligned is loaded as float4",
               {kMisalignedAddress, "sum_vectors", 2, {1, 1, 1}, {256, 1, 1}, 1024},
               "with scalar loads for a misaligned slice"),
      faulting("device-assert", "a label past the number of classes trips an assert",
               {kDeviceAssert, "count_labels", 2, {4, 1, 1}, {128, 1, 1}, 44},
               "with the true number of classes"),
      faulting("shared-overrun", "dynamic shared memory is sized in elements, not in bytes",
               {kIllegalAddress, "reverse", 2, {1, 1, 1}, {1024, 1, 1}, 8192}, "with the size in bytes"),
      // The driver calls this an illegal address. Only the dump shows that it is the stack.
      faulting("stack-overflow", "a recursion goes deeper than a thread's stack",
               {kIllegalAddress, "compress_path", 2, {1, 1, 1}, {1, 1, 1}, 512},
               "with a larger `cudaLimitStackSize`"),
      {"caught-fault",
       "a program catches its error after a dump, as it does under `exec`",
       true,
       {kDeviceAssert, "check_weights", 2, {4, 1, 1}, {128, 1, 1}},
       {{"faulty", Kind::survived}, {"fixed", Kind::fixed, "with every weight positive"}}},
      silent("memory-leak", "a workspace is allocated in each step, and never freed",
             {.code = kOutOfMemory, .cause = "pile-up"}, "with each workspace freed"),
      sanitized(Sanitize::race,
                silent("shared-race", "threads read shared memory without waiting for those that write it",
                       {kDataRace, "mirror"}, "with a barrier")),
      sanitized(Sanitize::uninit,
                silent("uninitialised-read", "a kernel adds to memory that nothing has set",
                       {kUninitialisedMemory, "add_to_totals"}, "with the totals set to 0")),
  };
  return cases;
}

Result<std::vector<Case>> select_cases(const std::vector<Case>& from, std::span<const std::string> names,
                                       bool fixed_only) {
  std::vector<std::string> known = {"all", std::string(kToolchainCase)};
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
    std::erase_if(each.variants, [](const Variant& variant) { return variant.kind != Variant::Kind::fixed; });
  }
  return selected;
}

}  // namespace gpudiag
