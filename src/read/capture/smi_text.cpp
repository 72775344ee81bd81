#include "read/capture/smi_text.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/pattern.h"
#include "base/words.h"
#include "knowledge/nvml_errors.h"

namespace gpudiag {
namespace {

struct Label {
  std::string_view heading;  // The last one above it. Empty where the label is enough.
  std::string_view label;
  std::string_view path;  // "{}" stands for the period.
};

// clang-format off
constexpr auto kLabels = std::to_array<Label>({
    {"", "product name", "product_name"},
    {"", "serial number", "serial"},
    {"", "gpu uuid", "uuid"},
    {"", "vbios version", "vbios_version"},
    {"", "board part number", "board_part_number"},
    {"", "gsp firmware version", "gsp_firmware_version"},
    {"", "persistence mode", "persistence_mode"},
    {"mig mode", "current", "mig_mode/current_mig"},
    {"", "gpu c2c mode", "c2c_mode"},
    {"", "virtualization mode", "gpu_virtualization_mode/virtualization_mode"},
    {"fb memory usage", "total", "fb_memory_usage/total"},
    {"", "gpu recovery action", "gpu_recovery_action"},
    {"", "reset required", "gpu_reset_status/reset_required"},
    {"", "drain and reset recommended", "gpu_reset_status/drain_and_reset_recommended"},
    {"pcie generation", "max", "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
    {"link width", "max", "pci/pci_gpu_link_info/link_widths/max_link_width"},
    {"", "replays since reset", "pci/replay_counter"},
    {"clocks reasons", "idle", "clocks_event_reasons/clocks_event_reason_gpu_idle"},
    {"clocks reasons", "hw slowdown", "clocks_event_reasons/clocks_event_reason_hw_slowdown"},
    {"clocks reasons", "hw thermal slowdown", "clocks_event_reasons/clocks_event_reason_hw_thermal_slowdown"},
    {"clocks reasons", "hw power brake slowdown", "clocks_event_reasons/clocks_event_reason_hw_power_brake_slowdown"},
    {"clocks reasons", "sw thermal slowdown", "clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown"},
    {"", "clocks event reasons", "clocks_event_reasons"},
    {"", "clocks throttle reasons", "clocks_event_reasons"},
    {"ecc mode", "current", "ecc_mode/current_ecc"},
    {"", "ecc errors", "ecc_errors"},
    {"single bit", "total", "ecc_errors/{}/single_bit/total"},
    {"double bit", "total", "ecc_errors/{}/double_bit/total"},
    {"", "sram correctable", "ecc_errors/{}/sram_correctable"},
    {"", "sram uncorrectable", "ecc_errors/{}/sram_uncorrectable"},
    {"", "sram uncorrectable parity", "ecc_errors/{}/sram_uncorrectable_parity"},
    {"", "sram uncorrectable sec-ded", "ecc_errors/{}/sram_uncorrectable_secded"},
    {"", "dram correctable", "ecc_errors/{}/dram_correctable"},
    {"", "dram uncorrectable", "ecc_errors/{}/dram_uncorrectable"},
    {"", "sram threshold exceeded", "ecc_errors/aggregate/sram_threshold_exceeded"},
    {"", "channel repair pending", "ecc_errors/channel_repair_pending"},
    {"", "tpc repair pending", "ecc_errors/tpc_repair_pending"},
    {"", "unrepairable memory", "ecc_errors/unrepairable_memory"},
    {"", "retired pages", "retired_pages"},
    {"retired pages", "single bit ecc", "retired_pages/multiple_single_bit_retirement/retired_count"},
    {"retired pages", "double bit ecc", "retired_pages/double_bit_retirement/retired_count"},
    {"retired pages", "pending page blacklist", "retired_pages/pending_blacklist"},
    {"retired pages", "pending", "retired_pages/pending_retirement"},
    {"", "remapped rows", "remapped_rows"},
    {"remapped rows", "correctable error", "remapped_rows/remapped_row_corr"},
    {"remapped rows", "uncorrectable error", "remapped_rows/remapped_row_unc"},
    {"remapped rows", "pending", "remapped_rows/remapped_row_pending"},
    {"", "remapping failure occurred", "remapped_rows/remapped_row_failure"},
    {"", "gpu current temp", "temperature/gpu_temp"},
    {"", "gpu slowdown temp", "temperature/gpu_temp_slow_threshold"},
    {"", "gpu max operating temp", "temperature/gpu_temp_max_gpu_threshold"},
    {"", "gpu current t.limit temp", "temperature/gpu_temp_tlimit"},
    {"", "gpu t.limit temp", "temperature/gpu_temp_tlimit"},
    {"", "gpu slowdown t.limit temp", "temperature/gpu_temp_slow_tlimit_threshold"},
    {"", "gpu max operating t.limit temp", "temperature/gpu_temp_max_gpu_tlimit_threshold"},
    {"", "memory current temp", "temperature/memory_temp"},
    {"", "memory max operating temp", "temperature/gpu_temp_max_mem_threshold"},
    {"", "fabric", "fabric"},
    {"fabric", "state", "fabric/state"},
    {"fabric", "status", "fabric/status"},
    {"health", "summary", "fabric/health/summary"},
    {"health", "bandwidth", "fabric/health/bandwidth"},
    {"health", "route recovery in progress", "fabric/health/route_recovery_in_progress"},
    {"health", "route unhealthy", "fabric/health/route_unhealthy"},
    {"health", "access timeout recovery", "fabric/health/access_timeout_recovery"},
    {"health", "partition assigned", "fabric/health/partition_assigned"},
    {"health", "incorrect configuration", "fabric/health/incorrect_configuration"},
});
// clang-format on

constexpr std::size_t kLongestLine = 300;
const Pattern kGpuLine = R"(^GPU (?P<address>[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d)$)";
const Pattern kLinksOfAGpu = R"(^GPU (?P<index>\d{1,3}): .*\(UUID: GPU-)";
const Pattern kLinkState =
    R"(^Link (?P<link>\d\d?): (?:[\d.]+ GB/s|<sleep>|(?P<down><inactive>))$|all links are in[aA]ctive)";

// A query of all sections runs from a GPU's name to its processes. That of only some has no name.
bool is_trimmed(const SmiFields& gpu) {
  return gpu.contains("product_name") &&
         (!gpu.contains("processes") || fields_under(gpu, "ecc_errors") == 0 ||
          fields_under(gpu, "remapped_rows") + fields_under(gpu, "retired_pages") == 0);
}

// The start of some values would be read as another value, and a bad one.
bool is_cut_short(std::string_view path, std::string_view value) {
  if (path.starts_with("temperature/"))
    return value.find_first_not_of("-0123456789.") == std::string_view::npos;
  const std::string start = words::lower(value);
  const auto begins = [&](std::string_view whole) { return whole.starts_with(start) && whole != start; };
  return path.starts_with("fabric/") &&
         std::ranges::any_of(std::array{"success", "nvml_success", "n/a", "none", "false"}, begins);
}

std::ptrdiff_t links_of(const SmiFields& gpu) { return fields_under(gpu, "nvlink/"); }

}  // namespace

bool SmiText::is_outdated_by(std::string_view line) const {
  return !query_.gpus.empty() && !next_node_.empty() && kGpuLine.occurs_in(line);
}

bool SmiText::has_a_bare_header() const {
  return next_node_.contains("timestamp") && words::to_number<int>(field_of(next_node_, "attached_gpus")) > 0;
}

bool SmiText::take(std::string_view line) {
  if (line.size() > kLongestLine) return false;
  if (line.starts_with("GPU ")) {
    if (const std::optional<Match> gpu = kGpuLine.find(line)) return take_gpu((*gpu)["address"]);
  }
  if (take_link(line)) return true;
  const std::size_t colon = line.find(": ");
  if (colon == std::string_view::npos) {
    if (!line.empty()) take_heading(words::lower(line));
    return false;
  }
  std::string label = words::lower(words::trimmed(line.substr(0, colon)));
  // Since driver 610, a limit's label ends so.
  if (constexpr std::string_view kEnd = " specification"; label.ends_with(kEnd))
    label.resize(label.size() - kEnd.size());
  const std::string_view value = words::trimmed(line.substr(colon + 1));
  static const SmiFields of_the_node = {
      {"timestamp", "timestamp"},        {"driver version", "driver_version"},
      {"kmd version", "driver_version"}, {"cuda umd version", "cuda_version"},
      {"cuda version", "cuda_version"},  {"attached gpus", "attached_gpus"}};
  if (label == "attached gpus") open_gpu_.reset();
  if (!open_gpu_ && of_the_node.contains(label)) {
    next_node_[of_the_node.at(label)] = value;
    return true;
  }
  if (!open_gpu_) return false;
  take_field(label, value);
  return true;
}

bool SmiText::take_gpu(const std::string& address) {
  if (!next_node_.empty()) query_.node = std::exchange(next_node_, {});
  const auto has_it = [&](const SmiFields& gpu) { return gpu.at("id") == address; };
  open_gpu_.reset();
  // Other commands list the GPUs again.
  if (std::ranges::any_of(query_.gpus, has_it) || query_.gpus.size() == SmiQuery::kMostGpus) return false;
  open_gpu_ = query_.gpus.size();
  has_a_field_ = false;
  query_.gpus.push_back({{"id", address}});
  return true;
}

void SmiText::take_heading(const std::string& heading) {
  if (heading.find("nvsmi log") != std::string::npos) {
    open_gpu_.reset();
    next_node_.clear();
  }
  if (heading == "processes") take_field(heading, "");
  if (heading == "volatile" || heading == "aggregate") period_ = heading;
  // What stands between the lines of a capture, such as another program's output, is no heading.
  const bool is_of_reasons = heading == "clocks event reasons" || heading == "clocks throttle reasons";
  const bool is_known = std::ranges::count(kLabels, heading, &Label::heading) != 0;
  static const Pattern of_a_heading = R"(^[a-z][a-z\d ]+$)";
  if (is_of_reasons || is_known || of_a_heading.occurs_in(heading))
    heading_ = is_of_reasons ? "clocks reasons" : heading;
}

void SmiText::take_field(const std::string& label, std::string_view value) {
  if (!open_gpu_) return;
  SmiFields& gpu = query_.gpus.at(*open_gpu_);
  has_a_field_ = true;
  if (label == "processes") {
    gpu[label] = "";
    open_gpu_.reset();
  }
  if (label == "product name" && gpu.contains("product_name")) return;  // A vGPU's licence has one too.
  for (const Label& known : kLabels) {
    if (known.label != label || !(known.heading.empty() || known.heading == heading_)) continue;
    std::string path(known.path);
    if (const std::size_t place = path.find("{}"); place != std::string::npos)
      path.replace(place, 2, period_);
    if (!is_cut_short(path, value)) gpu[path] = value;
    return;
  }
  const std::optional<int> error = nvml_error_in(value);
  if (error == nvml::kGpuLost || error == nvml::kResetRequired) gpu["other"] = value;
}

bool SmiText::take_link(std::string_view line) {
  if (const std::optional<Match> gpu = line.starts_with("GPU ") ? kLinksOfAGpu.find(line) : std::nullopt) {
    // A query of some of the GPUs does not say which they are.
    const bool has_all = query_.node.contains("attached_gpus") &&
                         query_.node.at("attached_gpus") == std::to_string(query_.gpus.size());
    linked_gpu_ = words::to_number<std::size_t>((*gpu)["index"]);
    if (!has_all || linked_gpu_ >= query_.gpus.size()) linked_gpu_.reset();
    return true;
  }
  const std::optional<Match> link = linked_gpu_ ? kLinkState.find(line) : std::nullopt;
  if (!link || !linked_gpu_) return false;
  const bool is_up = !(*link)["link"].empty() && (*link)["down"].empty();
  query_.gpus.at(*linked_gpu_)["nvlink/" + (*link)["link"]] = is_up ? "Active" : "Not Active";
  return true;
}

// A link that is down has its line too. So a list has lost its end if its last GPU has fewer lines than
// another of that model. One that ends with the first of several may have, and nothing shows it.
void SmiText::forget_cut_links() {
  auto gpus = std::views::reverse(query_.gpus);
  const auto last = std::ranges::find_if(gpus, links_of);
  if (last == gpus.end()) return;
  if (const bool are_all_down = last->contains("nvlink/"); are_all_down) return;
  const auto has_more = [&](const SmiFields& gpu) {
    return field_of(gpu, "product_name") == field_of(*last, "product_name") &&
           links_of(gpu) > links_of(*last);
  };
  const bool is_short = std::ranges::any_of(gpus, has_more);
  if (is_short) query_.damage = "the capture is cut off in its list of NVLinks";
  if (is_short || (gpus.size() > 1 && std::ranges::count_if(gpus, links_of) == 1))
    std::erase_if(*last, [](const auto& field) { return field.first.starts_with("nvlink/"); });
}

SmiQuery SmiText::finish() {
  forget_cut_links();
  const bool is_only_a_header = query_.gpus.empty() && has_a_bare_header();
  if (is_only_a_header) query_.node = std::exchange(next_node_, {});
  const bool ends_early = !query_.gpus.empty() && (is_trimmed(query_.gpus.back()) || !has_a_field_);
  // Without a header or a reading of health, it is a few lines that a script has picked.
  if (is_only_a_header || (ends_early && (query_.node.contains("timestamp") ||
                                          std::ranges::any_of(query_.gpus, speaks_of_health))))
    query_.damage = "the capture is cut off, or leaves out a part";
  open_gpu_.reset();
  linked_gpu_.reset();
  return std::exchange(query_, {});
}

}  // namespace gpudiag
