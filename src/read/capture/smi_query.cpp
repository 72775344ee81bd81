#include "read/capture/smi_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/pattern.h"
#include "base/words.h"
#include "contract/reading_names.h"
#include "knowledge/nvml_errors.h"

namespace gpudiag {
namespace {

// With its unit, as in "16x" or "-2 C".
const Pattern kAmount = R"(^(?P<number>-?\d{1,18})(?:\.\d+)?(?:x| C| MiB| %)?$)";
const Pattern kRelease = R"(^(?P<major>\d{1,4})\.(?P<minor>\d{1,4}))";
const Pattern kReasonsName = "clocks_throttle_reason";

using Meanings = std::map<std::string, int>;  // Of a field's words, in lower case.

// A number, or NVML's error, or neither where the capture lacks the field.
struct Value {
  std::optional<long long> number;
  std::optional<int> error;
};

// Turns one GPU's fields into its readings.
class GpuTranslator {
 public:
  GpuTranslator(const SmiFields& fields, int index, Capture& capture) : index_(index), capture_(capture) {
    for (const auto& [path, value] : fields) {
      std::string name = path;
      kReasonsName.replace_all(name, "clocks_event_reason");  // Since driver 535.
      fields_[name] = value;
    }
  }

  void translate() {
    put_identity();
    put_memory();
    put_clocks_and_heat();
    put_links();
    put_recovery();
    // Any field may say that the whole GPU is out of reach.
    for (const auto& [path, value] : fields_) {
      const std::optional<int> error = nvml_error_in(value);
      if (error == nvml::kGpuLost || error == nvml::kResetRequired) put(reading::kSample, {.error = error});
    }
    put_text(reading::kStep, reading::kDone);
  }

 private:
  // A section that a GPU lacks may be one field, as "Remapped Rows : N/A".
  [[nodiscard]] std::optional<std::string> text_at(std::string path) const {
    if (fields_.contains(path)) return fields_.at(path);
    while (path.find('/') != std::string::npos) {
      path.resize(path.rfind('/'));
      if (fields_.contains(path) && nvml_error_in(fields_.at(path))) return fields_.at(path);
    }
    return std::nullopt;
  }

  Value at(const std::string& path, const Meanings& meanings = {}) {
    const std::optional<std::string> text = text_at(path);
    if (!text) return {};
    if (const auto meant = meanings.find(words::lower(*text)); meant != meanings.end())
      return {meant->second};
    if (const std::optional<int> error = nvml_error_in(*text)) return {.error = error};
    if (meanings.contains("*")) return {meanings.at("*")};
    const std::optional<long long> number = words::to_number<long long>(kAmount.capture(*text, "number"));
    if (!number && capture_.gap.empty())
      capture_.gap = fmt::format("the capture has `{:.60}` for `{}` of GPU {}, which gpudiag cannot read",
                                 *text, path, index_);
    return {number};
  }

  Value flag_at(const std::string& path) {
    return at(path, {{"yes", 1},
                     {"no", 0},
                     {"true", 1},
                     {"false", 0},
                     {"enabled", 1},
                     {"disabled", 0},
                     {"active", 1},
                     {"not active", 0}});
  }

  // Of those parts that this GPU has. A part that failed hides no other's count, but makes a zero unsure.
  static Value sum_of(const std::vector<Value>& parts) {
    Value sum;
    for (const Value& part : parts) {
      if (part.number) sum.number = sum.number.value_or(0) + *part.number;
      if (part.error && sum.error.value_or(nvml::kNotSupported) == nvml::kNotSupported)
        sum.error = part.error;
    }
    if (sum.number == 0 && sum.error.value_or(nvml::kNotSupported) != nvml::kNotSupported) sum.number.reset();
    return sum;
  }

  static Value times(Value value, long long factor) {
    constexpr long long kMost = 1LL << 40U;
    if (value.number) value.number = std::clamp(*value.number, -kMost, kMost) * factor;
    return value;
  }

  void put_text(const char* name, const std::string& text) {
    capture_.nvml.readings[fmt::format("{}.{}", index_, name)] = text;
  }

  void put(const char* name, const Value& value) {
    if (value.number) {
      put_text(name, std::to_string(*value.number));
    } else if (value.error) {
      put_text(name, fmt::format("!{}", *value.error));
    }
  }

  void put_identity() {
    for (const auto& [name, path] : {std::pair(reading::kName, "product_name"),
                                     {reading::kUuid, "uuid"},
                                     {reading::kSerial, "serial"},
                                     {reading::kVbios, "vbios_version"},
                                     {reading::kPartNumber, "board_part_number"},
                                     {reading::kGspFirmware, "gsp_firmware_version"}}) {
      if (const std::optional<std::string> text = text_at(path))
        nvml_error_in(*text) ? put(name, {.error = nvml_error_in(*text)}) : put_text(name, *text);
    }
    // nvidia-smi gives the domain eight digits, and the kernel four.
    const std::string address = text_at("id").value_or("");
    put_text(reading::kPciAddress,
             address.starts_with("0000") && address.find(':') == 8 ? address.substr(4) : address);
    put(reading::kPersistence, flag_at("persistence_mode"));
    put(reading::kMig, flag_at("mig_mode/current_mig"));
    put(reading::kChipToChip, flag_at("c2c_mode"));
    put(reading::kVirtualisation,
        at("gpu_virtualization_mode/virtualization_mode",
           {{"pass-through", nvml::kPassedThrough}, {"vgpu", nvml::kVirtualGpu}, {"*", 0}}));
    put(reading::kMemoryTotal, times(at("fb_memory_usage/total"), 1LL << 20U));
  }

  // Before Ampere they are single and double bits. Later, SRAM's uncorrectable errors became two counts.
  void put_errors(const std::string& since, const char* corrected, const char* uncorrected) {
    const auto count = [&](const char* part) { return at(fmt::format("ecc_errors/{}/{}", since, part)); };
    put(corrected, sum_of({count("single_bit/total"), count("sram_correctable"), count("dram_correctable")}));
    put(uncorrected,
        sum_of({count("double_bit/total"), count("sram_uncorrectable"), count("sram_uncorrectable_parity"),
                count("sram_uncorrectable_secded"), count("dram_uncorrectable")}));
  }

  void put_memory() {
    put(reading::kEccMode, flag_at("ecc_mode/current_ecc"));
    put_errors("volatile", reading::kEccCorrected, reading::kEccUncorrected);
    put_errors("aggregate", reading::kEccCorrectedLifetime, reading::kEccUncorrectedLifetime);
    put(reading::kSramThresholdExceeded, flag_at("ecc_errors/aggregate/sram_threshold_exceeded"));
    put(reading::kUnrepairable, flag_at("ecc_errors/unrepairable_memory"));
    put(reading::kUnitRepairPending,
        sum_of({flag_at("ecc_errors/channel_repair_pending"), flag_at("ecc_errors/tpc_repair_pending")}));
    put(reading::kRetiredPages, sum_of({at("retired_pages/multiple_single_bit_retirement/retired_count"),
                                        at("retired_pages/double_bit_retirement/retired_count")}));
    put(reading::kRemappedRows,
        sum_of({at("remapped_rows/remapped_row_corr"), at("remapped_rows/remapped_row_unc")}));
    put(reading::kRemappedRowsUncorrected, at("remapped_rows/remapped_row_unc"));
    put(reading::kRemapFailed, flag_at("remapped_rows/remapped_row_failure"));
    put(reading::kRepairPending,
        sum_of({flag_at("remapped_rows/remapped_row_pending"), flag_at("retired_pages/pending_blacklist"),
                flag_at("retired_pages/pending_retirement")}));
  }

  void put_clocks_and_heat() {
    std::vector<Value> reasons;
    for (const auto& [reason, bit] : {std::pair("gpu_idle", 0x1),
                                      {"hw_slowdown", 0x8},
                                      {"sw_thermal_slowdown", 0x20},
                                      {"hw_thermal_slowdown", 0x40},
                                      {"hw_power_brake_slowdown", 0x80}})
      reasons.push_back(
          times(flag_at(fmt::format("clocks_event_reasons/clocks_event_reason_{}", reason)), bit));
    put(reading::kClockReasons, sum_of(reasons));
    for (const auto& [name, field] : {std::pair(reading::kTemperature, "gpu_temp"),
                                      {reading::kTemperatureSlowdown, "gpu_temp_slow_threshold"},
                                      {reading::kTemperatureMax, "gpu_temp_max_gpu_threshold"},
                                      {reading::kMargin, "gpu_temp_tlimit"},
                                      {reading::kMarginSlowdown, "gpu_temp_slow_tlimit_threshold"},
                                      {reading::kMarginMax, "gpu_temp_max_gpu_tlimit_threshold"},
                                      {reading::kMemoryTemperature, "memory_temp"},
                                      {reading::kMemoryTemperatureMax, "gpu_temp_max_mem_threshold"}})
      put(name, at(fmt::format("temperature/{}", field)));
  }

  void put_links() {
    put(reading::kPcieMaxGeneration, at("pci/pci_gpu_link_info/pcie_gen/max_link_gen"));
    put(reading::kPcieMaxWidth, at("pci/pci_gpu_link_info/link_widths/max_link_width"));
    put(reading::kPcieReplays, at("pci/replay_counter"));

    std::vector<Value> links;
    for (const auto& [path, value] : fields_) {
      if (path.starts_with("nvlink/")) links.push_back(flag_at(path));
    }
    put(reading::kNvlinksUp, sum_of(links));

    put(reading::kFabricState, at("fabric/state", {{"not supported", 0},
                                                   {"not started", 1},
                                                   {"in progress", 2},
                                                   {"completed", nvml::kFabricCompleted}}));
    // Whatever is not success is the text of NVML's error.
    const std::string status = words::lower(text_at("fabric/status").value_or("success"));
    if (status != "success" && status != "nvml_success")
      put(reading::kFabricStatus, {nvml_error_in(status).value_or(nvml::kUnknown)});
    put(reading::kFabricHealth,
        at("fabric/health/summary", {{"healthy", 1}, {"unhealthy", 2}, {"limited capacity", 3}}));
    // As NVML's `healthMask` has them.
    put(reading::kFabricHealthMask,
        sum_of({at("fabric/health/bandwidth", {{"full", 0}, {"degraded", 1}}),
                times(flag_at("fabric/health/route_recovery_in_progress"), 1U << 2U),
                times(flag_at("fabric/health/route_unhealthy"), 1U << 4U),
                times(flag_at("fabric/health/access_timeout_recovery"), 1U << 6U),
                times(at("fabric/health/partition_assigned", {{"true", 1}, {"false", 2}}), 1U << 12U),
                times(at("fabric/health/incorrect_configuration", {{"none", 0}, {"false", 0}, {"*", 2}}),
                      1U << 8U)}));
  }

  // Drivers before 570 give two flags in place of the action.
  void put_recovery() {
    constexpr int kDrainAndReset = 4;
    const Value action = at("gpu_recovery_action", {{"none", 0},
                                                    {"reset", 1},
                                                    {"gpu reset", 1},
                                                    {"reboot", 2},
                                                    {"node reboot", 2},
                                                    {"drain p2p", 3},
                                                    {"drain and reset", kDrainAndReset},
                                                    {"recover imex domain", 5}});
    const Value reset = flag_at("gpu_reset_status/reset_required");
    put(reading::kRecoveryAction, action.error || !action.number ? reset : action);
    if (action.error && !reset.number) put(reading::kRecoveryAction, action);
    if (flag_at("gpu_reset_status/drain_and_reset_recommended").number == 1)
      put(reading::kRecoveryAction, {kDrainAndReset});
  }

  SmiFields fields_;
  int index_;
  Capture& capture_;
};

// From "Fri Aug 21 11:01:42 2026".
std::optional<double> time_in(const std::string& timestamp) {
  std::tm parts{};
  if (strptime(timestamp.c_str(), "%a %b %d %H:%M:%S %Y", &parts) == nullptr) return std::nullopt;
  return static_cast<double>(timegm(&parts));
}

// A section that has the first of such a pair has the second too, further down.
constexpr auto kPairedFields = std::to_array<std::pair<const char*, const char*>>({
    {"ecc_mode/current_ecc", "ecc_errors"},
    {"ecc_errors/volatile/sram_correctable", "ecc_errors/volatile/dram_uncorrectable"},
    {"ecc_errors/volatile/sram_correctable", "ecc_errors/aggregate/dram_uncorrectable"},
    {"ecc_errors/volatile/single_bit", "ecc_errors/volatile/double_bit"},
    {"remapped_rows/remapped_row_corr", "remapped_rows/remapped_row_failure"},
    {"clocks_event_reasons/clocks_event_reason_gpu_idle",
     "clocks_event_reasons/clocks_event_reason_hw_slowdown"},
});

// nvidia-smi prints the same sections for every GPU, so one that lacks some has been cut or trimmed.
std::string what_a_gpu_lacks(const std::vector<SmiFields>& gpus) {
  const auto is_lacking = [&](const SmiFields& gpu) {
    const auto lacks_a_section = [&](const char* section) {
      const auto has_it = [&](const SmiFields& other) { return fields_under(other, section) != 0; };
      return !has_it(gpu) && std::ranges::any_of(gpus, has_it);
    };
    const auto lacks_a_field = [&](const auto& pair) {
      return fields_under(gpu, pair.first) != 0 && fields_under(gpu, pair.second) == 0;
    };
    return std::ranges::any_of(std::array{"clocks_", "ecc_errors", "remapped_rows", "temperature", "fabric"},
                               lacks_a_section) ||
           std::ranges::any_of(kPairedFields, lacks_a_field);
  };
  const auto lacking = std::ranges::find_if(gpus, is_lacking);
  if (lacking == gpus.end()) return {};
  return "the capture is cut off, or leaves out a part of the GPU at " + field_of(*lacking, "id");
}

}  // namespace

std::string field_of(const SmiFields& fields, const std::string& name) {
  return fields.contains(name) ? fields.at(name) : "";
}

std::ptrdiff_t fields_under(const SmiFields& gpu, std::string_view section) {
  return std::ranges::count_if(gpu, [&](const auto& field) { return field.first.starts_with(section); });
}

bool speaks_of_health(const SmiFields& gpu) {
  return std::ranges::any_of(gpu, [](const auto& field) {
    static const Pattern of_health =
        "^(?:ecc_errors|retired_pages|remapped_rows|clocks_|temperature|fabric|gpu_re|other)";
    return of_health.occurs_in(field.first);
  });
}

std::optional<int> nvml_error_in(std::string_view value) {
  static const Meanings errors = {{"n/a", nvml::kNotSupported},
                                  {"not supported", nvml::kNotSupported},
                                  {"requested functionality has been deprecated", nvml::kNotSupported},
                                  {"function not found", nvml::kFunctionNotFound},
                                  {"insufficient permissions", nvml::kNoPermission},
                                  {"corrupted inforom", nvml::kCorruptInforom},
                                  {"gpu is lost", nvml::kGpuLost},
                                  {"gpu requires reset", nvml::kResetRequired},
                                  {"unknown error", nvml::kUnknown},
                                  {"err!", nvml::kUnknown}};
  if (value.starts_with('[') && value.ends_with(']')) value = value.substr(1, value.size() - 2);
  const auto found = errors.find(words::lower(value));
  return found == errors.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Capture> capture_of(const SmiQuery& query) {
  Capture capture;
  capture.has_health = std::ranges::any_of(query.gpus, speaks_of_health);
  if (query.damage.empty() && !capture.has_health) return std::nullopt;
  capture.time = time_in(field_of(query.node, "timestamp"));
  capture.gap = query.damage.empty() ? what_a_gpu_lacks(query.gpus) : query.damage;
  const auto attached = words::to_number<std::size_t>(field_of(query.node, "attached_gpus"));
  capture.lacks_numbers = attached != query.gpus.size();
  // Without a GPU's name, it is a few lines that someone has picked, and stands for no more than those.
  const auto has_a_name = [](const SmiFields& gpu) { return gpu.contains("product_name"); };
  if (capture.gap.empty() && !attached && std::ranges::any_of(query.gpus, has_a_name))
    capture.gap = "the capture lacks its beginning, which says how many GPUs the node has";
  if (capture.gap.empty() && attached > query.gpus.size())
    capture.gap = fmt::format("the capture holds only {} of the node's {}", query.gpus.size(),
                              words::counted(*attached, "GPU"));
  if (const std::optional<Match> cuda = kRelease.find(field_of(query.node, "cuda_version")))
    capture.cuda = {std::stoi((*cuda)["major"]), std::stoi((*cuda)["minor"])};
  capture.nvml.outcome.exit_status = 0;
  const std::string driver = field_of(query.node, "driver_version");
  capture.nvml.readings = {{reading::kStep, reading::kDone},
                           {reading::kCount, std::to_string(query.gpus.size())},
                           {reading::kDriverVersion, driver.substr(0, driver.find(' '))}};
  for (std::size_t index = 0; index < query.gpus.size(); ++index)
    GpuTranslator(query.gpus[index], static_cast<int>(index), capture).translate();
  return capture;
}

}  // namespace gpudiag
