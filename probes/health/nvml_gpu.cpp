#include "health/nvml_gpu.h"

#include <algorithm>
#include <array>
#include <map>
#include <thread>
#include <vector>

#include "contract/reading_names.h"
#include "health/readings.h"

// Reads `value`, which the NVML function that follows fills in.
#define READ(name, value, ...) read(name, value, [&] { return NVML_CALL(__VA_ARGS__); })

namespace gpudiag {
namespace {

using namespace std::chrono_literals;
using Text = std::array<char, 128>;
constexpr unsigned kTextRoom = Text().size() - 1;

constexpr unsigned long long kHardwareSlowdowns = nvmlClocksThrottleReasonHwSlowdown |
                                                  nvmlClocksThrottleReasonHwThermalSlowdown |
                                                  nvmlClocksThrottleReasonHwPowerBrakeSlowdown;

std::string text_of(const Text& text) { return text.data(); }
std::string text_of(auto number) { return std::to_string(number); }

unsigned long long number_in(const nvmlFieldValue_t& field) {
  const bool wide = field.valueType == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG ||
                    field.valueType == NVML_VALUE_TYPE_UNSIGNED_LONG;
  return wide ? field.value.ullVal : field.value.uiVal;
}

// Asked with no room, NVML says how many there are.
nvmlReturn_t as_count(nvmlReturn_t result) {
  return result == NVML_ERROR_INSUFFICIENT_SIZE ? NVML_SUCCESS : result;
}

// Drivers have a call under its newer name, its older one, or both. The header declares only one of them
// cleanly.
template <typename... Arguments>
nvmlReturn_t call_either(const char* newer, const char* older, Arguments... arguments) {
  const nvmlReturn_t result = call_nvml<nvmlReturn_t (*)(Arguments...)>(newer, arguments...);
  return result == NVML_ERROR_FUNCTION_NOT_FOUND
             ? call_nvml<nvmlReturn_t (*)(Arguments...)>(older, arguments...)
             : result;
}

nvmlReturn_t count_processes(nvmlDevice_t device, unsigned& count) {
  std::array<nvmlProcessInfo_t, 16> processes{};
  count = processes.size();
  return as_count(call_either("nvmlDeviceGetComputeRunningProcesses_v3",
                              "nvmlDeviceGetComputeRunningProcesses_v2", device, &count, processes.data()));
}

nvmlReturn_t get_temperature(nvmlDevice_t device, unsigned& celsius) {
  nvmlTemperature_t reading{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
  const nvmlReturn_t result = NVML_CALL(nvmlDeviceGetTemperatureV, device, &reading);
  celsius = static_cast<unsigned>(std::max(reading.temperature, 0));
  if (result != NVML_ERROR_FUNCTION_NOT_FOUND) return result;
  return call_nvml<nvmlReturn_t (*)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned*)>(
      "nvmlDeviceGetTemperature", device, NVML_TEMPERATURE_GPU, &celsius);
}

nvmlReturn_t get_clock_reasons(nvmlDevice_t device, unsigned long long& reasons) {
  return call_either("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons",
                     device, &reasons);
}

nvmlReturn_t get_fabric(nvmlDevice_t device, nvmlGpuFabricInfoV_t& fabric) {
  nvmlReturn_t result = NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  // Drivers before 580 know only the second, which begins alike.
  for (const unsigned version : {nvmlGpuFabricInfo_v3, nvmlGpuFabricInfo_v2}) {
    fabric.version = version;
    if (result == NVML_ERROR_ARGUMENT_VERSION_MISMATCH)
      result = NVML_CALL(nvmlDeviceGetGpuFabricInfoV, device, &fabric);
  }
  if (result != NVML_ERROR_FUNCTION_NOT_FOUND) return result;
  nvmlGpuFabricInfo_t first{};
  result = call_nvml<nvmlReturn_t (*)(nvmlDevice_t, nvmlGpuFabricInfo_t*)>("nvmlDeviceGetGpuFabricInfo",
                                                                           device, &first);
  fabric.state = first.state;
  fabric.status = first.status;
  return result;
}

}  // namespace

template <typename Value, typename Call>
bool NvmlGpu::read(const std::string& name, const Value& value, Call call) {
  say(prefix_ + reading::kStep, name);
  const nvmlReturn_t result = call();
  say(prefix_ + name, result == NVML_SUCCESS ? text_of(value) : "!" + std::to_string(result));
  return result == NVML_SUCCESS;
}

void NvmlGpu::read_field(const std::string& name, unsigned id) {
  unsigned long long value = 0;
  read(name, value, [&] {
    nvmlFieldValue_t field{.fieldId = id};
    const nvmlReturn_t result = NVML_CALL(nvmlDeviceGetFieldValues, device_, 1, &field);
    value = number_in(field);
    return result != NVML_SUCCESS ? result : field.nvmlReturn;
  });
}

bool NvmlGpu::open() { return READ(reading::kHandle, index_, nvmlDeviceGetHandleByIndex, index_, &device_); }

void NvmlGpu::read_identity() {
  Text text{};
  READ(reading::kUuid, text, nvmlDeviceGetUUID, device_, text.data(), kTextRoom);
  read(reading::kPciAddress, text, [&] {
    nvmlPciInfo_t pci{};
    const nvmlReturn_t result = NVML_CALL(nvmlDeviceGetPciInfo, device_, &pci);
    std::ranges::copy(pci.busIdLegacy, text.begin());
    return result;
  });
  READ(reading::kName, text, nvmlDeviceGetName, device_, text.data(), kTextRoom);
  READ(reading::kSerial, text, nvmlDeviceGetSerial, device_, text.data(), kTextRoom);
  READ(reading::kPartNumber, text, nvmlDeviceGetBoardPartNumber, device_, text.data(), kTextRoom);
  READ(reading::kVbios, text, nvmlDeviceGetVbiosVersion, device_, text.data(), kTextRoom);
  READ(reading::kGspFirmware, text, nvmlDeviceGetGspFirmwareVersion, device_, text.data());
  unsigned minor = 0;
  READ(reading::kMinor, minor, nvmlDeviceGetMinorNumber, device_, &minor);
}

void NvmlGpu::read_use() {
  unsigned count = 0;
  read(reading::kProcesses, count, [&] { return count_processes(device_, count); });
  nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
  if (READ(reading::kMemoryUsed, memory.used, nvmlDeviceGetMemoryInfo_v2, device_, &memory))
    say(prefix_ + reading::kMemoryTotal, memory.total);
  nvmlUtilization_t use{};
  READ(reading::kUtilisation, use.gpu, nvmlDeviceGetUtilizationRates, device_, &use);

  unsigned mig = 0;
  unsigned pending = 0;
  unsigned most = 0;
  if (!READ(reading::kMig, mig, nvmlDeviceGetMigMode, device_, &mig, &pending) || mig == 0) return;
  NVML_CALL(nvmlDeviceGetMaxMigDeviceCount, device_, &most);
  for (unsigned index = 0; index < most; ++index) {
    nvmlDevice_t instance = nullptr;
    Text uuid{};
    if (NVML_CALL(nvmlDeviceGetMigDeviceHandleByIndex, device_, index, &instance) == NVML_SUCCESS &&
        NVML_CALL(nvmlDeviceGetUUID, instance, uuid.data(), kTextRoom) == NVML_SUCCESS)
      read(text_of(uuid) + "." + reading::kProcesses, count,
           [&] { return count_processes(instance, count); });
  }
}

void NvmlGpu::read_memory_errors() {
  nvmlEnableState_t mode{};
  nvmlEnableState_t pending{};
  READ(reading::kEccMode, mode, nvmlDeviceGetEccMode, device_, &mode, &pending);
  unsigned long long count = 0;
  const auto read_count = [&](const char* name, nvmlMemoryErrorType_t type, nvmlEccCounterType_t since) {
    READ(name, count, nvmlDeviceGetTotalEccErrors, device_, type, since, &count);
  };
  read_count(reading::kEccUncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC);
  read_count(reading::kEccCorrected, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC);
  read_count(reading::kEccUncorrectedLifetime, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC);
  read_count(reading::kEccCorrectedLifetime, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC);
}

void NvmlGpu::read_memory_repairs() {
  nvmlEccSramErrorStatus_t sram{.version = nvmlEccSramErrorStatus_v1};
  READ(reading::kSramThresholdExceeded, sram.bThresholdExceeded, nvmlDeviceGetSramEccErrorStatus, device_,
       &sram);
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (READ(reading::kRemapFailed, failed, nvmlDeviceGetRemappedRows, device_, &corrected, &uncorrected,
           &pending, &failed)) {
    say(prefix_ + reading::kRemappedRows, corrected + uncorrected);
    say(prefix_ + reading::kRepairPending, pending);
    return;
  }
  unsigned pages = 0;
  const bool retires = read(reading::kRetiredPages, pages, [&] {
    nvmlReturn_t result = NVML_SUCCESS;
    for (const auto cause : {NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS,
                             NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR}) {
      std::array<unsigned long long, 256> addresses{};
      unsigned count = addresses.size();
      result = as_count(NVML_CALL(nvmlDeviceGetRetiredPages, device_, cause, &count, addresses.data()));
      pages += result == NVML_SUCCESS ? count : 0;
    }
    return result;
  });
  nvmlEnableState_t waiting{};
  if (retires)
    READ(reading::kRepairPending, waiting, nvmlDeviceGetRetiredPagesPendingStatus, device_, &waiting);
}

void NvmlGpu::read_clocks_and_heat() {
  unsigned long long lasting = ~0ULL;
  // A change of clocks shows as a slowdown for a moment.
  read(reading::kClockReasons, lasting, [&] {
    nvmlReturn_t result = NVML_SUCCESS;
    for (int look = 0; look < 4 && (lasting & kHardwareSlowdowns) != 0; ++look) {
      if (look != 0) std::this_thread::sleep_for(50ms);
      unsigned long long reasons = 0;
      result = get_clock_reasons(device_, reasons);
      lasting &= reasons;
    }
    return result;
  });
  unsigned celsius = 0;
  read(reading::kTemperature, celsius, [&] { return get_temperature(device_, celsius); });
  READ(reading::kTemperatureSlowdown, celsius, nvmlDeviceGetTemperatureThreshold, device_,
       NVML_TEMPERATURE_THRESHOLD_SLOWDOWN, &celsius);
  READ(reading::kTemperatureMax, celsius, nvmlDeviceGetTemperatureThreshold, device_,
       NVML_TEMPERATURE_THRESHOLD_GPU_MAX, &celsius);
  READ(reading::kMemoryTemperatureMax, celsius, nvmlDeviceGetTemperatureThreshold, device_,
       NVML_TEMPERATURE_THRESHOLD_MEM_MAX, &celsius);
  read_field(reading::kMemoryTemperature, NVML_FI_DEV_MEMORY_TEMP);
}

void NvmlGpu::read_pcie() {
  unsigned value = 0;
  READ(reading::kPcieMaxGeneration, value, nvmlDeviceGetMaxPcieLinkGeneration, device_, &value);
  READ(reading::kPcieMaxWidth, value, nvmlDeviceGetMaxPcieLinkWidth, device_, &value);
  READ(reading::kPcieReplays, value, nvmlDeviceGetPcieReplayCounter, device_, &value);
}

void NvmlGpu::read_nvlinks() {
  std::vector<nvmlFieldValue_t> counters;
  unsigned links = 0;
  unsigned up = 0;
  const bool has_links = read(reading::kNvlinksUp, up, [&] {
    for (; links < NVML_NVLINK_MAX_LINKS; ++links) {
      nvmlEnableState_t state{};
      const nvmlReturn_t result = NVML_CALL(nvmlDeviceGetNvLinkState, device_, links, &state);
      if (result != NVML_SUCCESS) return links == 0 ? result : NVML_SUCCESS;
      if (state != NVML_FEATURE_ENABLED) continue;
      ++up;
      counters.push_back({.fieldId = NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY, .scopeId = links});
      counters.push_back({.fieldId = NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, .scopeId = links});
    }
    return NVML_SUCCESS;
  });
  if (has_links) say(prefix_ + reading::kNvlinks, links);
  if (counters.empty()) return;

  // Each generation of NVLink has counters of its own, and refuses the others.
  for (const unsigned id : std::to_array<unsigned>(
           {NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL}))
    counters.push_back({.fieldId = id});
  unsigned long long errors = 0;
  read(reading::kNvlinkErrors, errors, [&] {
    const nvmlReturn_t result =
        NVML_CALL(nvmlDeviceGetFieldValues, device_, static_cast<int>(counters.size()), counters.data());
    std::erase_if(counters, [](const nvmlFieldValue_t& field) { return field.nvmlReturn != NVML_SUCCESS; });
    if (counters.size() > 2)
      std::erase_if(counters, [](const nvmlFieldValue_t& field) {
        return field.fieldId < NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY;
      });
    for (const nvmlFieldValue_t& field : counters) errors += number_in(field);
    return result == NVML_SUCCESS && counters.empty() ? NVML_ERROR_NOT_SUPPORTED : result;
  });
}

void NvmlGpu::read_fabric() {
  nvmlGpuFabricInfoV_t fabric{};
  if (!read(reading::kFabricState, fabric.state, [&] { return get_fabric(device_, fabric); })) return;
  say(prefix_ + reading::kFabricStatus, static_cast<int>(fabric.status));
  say(prefix_ + reading::kFabricHealth, fabric.healthSummary);
}

void NvmlGpu::read_all() {
  if (open()) {
    read_identity();
    read_use();
    read_field(reading::kRecoveryAction, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
    read_memory_errors();
    read_memory_repairs();
    read_clocks_and_heat();
    read_pcie();
    read_nvlinks();
    read_fabric();
  }
  say(prefix_ + reading::kStep, reading::kDone);
}

void NvmlGpu::watch(const std::atomic<bool>& stop) {
  if (!open()) return;
  std::map<std::string, unsigned> most;
  std::map<std::string, unsigned> counts;
  say(prefix_ + reading::kStep, reading::kSample);
  for (; !stop; std::this_thread::sleep_for(25ms)) {
    unsigned value = 0;
    const auto keep = [&](const char* name, nvmlReturn_t result) {
      if (result == NVML_ERROR_GPU_IS_LOST) say(prefix_ + reading::kSample, "!" + std::to_string(result));
      if (result == NVML_SUCCESS && (!most.contains(name) || value > most[name]))
        say(prefix_ + name, most[name] = value);
    };
    keep(reading::kPcieGeneration, NVML_CALL(nvmlDeviceGetCurrPcieLinkGeneration, device_, &value));
    keep(reading::kPcieWidth, NVML_CALL(nvmlDeviceGetCurrPcieLinkWidth, device_, &value));
    keep(reading::kTemperature, get_temperature(device_, value));
    keep(reading::kProcesses, count_processes(device_, value));
    unsigned long long reasons = 0;
    if (get_clock_reasons(device_, reasons) != NVML_SUCCESS) continue;
    ++counts[reading::kSamples];
    counts[reading::kHardwareSlowdowns] += (reasons & kHardwareSlowdowns) != 0 ? 1 : 0;
    counts[reading::kThermalSlowdowns] += (reasons & nvmlClocksEventReasonSwThermalSlowdown) != 0 ? 1 : 0;
  }
  for (const auto& [name, count] : counts) say(prefix_ + name, count);
  read_field(reading::kRecoveryAction, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
  read_memory_errors();
  read_memory_repairs();
  read_pcie();
  read_nvlinks();
  READ(reading::kInforom, 0, nvmlDeviceValidateInforom,
       device_);  // It reads the flash, which is too slow for `passive`.
  say(prefix_ + reading::kStep, reading::kDone);
}

}  // namespace gpudiag
