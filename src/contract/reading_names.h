// The names of the readings that the health probes write and the checks read. Saved evidence holds them, so a
// name never changes.
#pragma once

namespace gpudiag::reading {

// Of every probe: what it is doing, which is `kDone` at its end.
inline constexpr const char* kStep = "step";
inline constexpr const char* kDone = "done";

// Of the node, from NVML.
inline constexpr const char* kStart = "start";
inline constexpr const char* kCount = "count";
inline constexpr const char* kDriverVersion = "driver_version";

// Of each GPU, from NVML, under its index.
inline constexpr const char* kHandle = "handle";
inline constexpr const char* kUuid = "uuid";
inline constexpr const char* kPciAddress = "pci_address";
inline constexpr const char* kName = "name";
inline constexpr const char* kSerial = "serial";
inline constexpr const char* kPartNumber = "part_number";
inline constexpr const char* kVbios = "vbios";
inline constexpr const char* kGspFirmware = "gsp_firmware";
inline constexpr const char* kMinor = "minor";
inline constexpr const char* kProcesses = "processes";
inline constexpr const char* kMemoryUsed = "memory_used";
inline constexpr const char* kMemoryTotal = "memory_total";
inline constexpr const char* kUtilisation = "utilisation";
inline constexpr const char* kMig = "mig";
inline constexpr const char* kRecoveryAction = "recovery_action";
inline constexpr const char* kEccMode = "ecc_mode";
inline constexpr const char* kEccUncorrected = "ecc_uncorrected";
inline constexpr const char* kEccCorrected = "ecc_corrected";
inline constexpr const char* kEccUncorrectedLifetime = "ecc_uncorrected_lifetime";
inline constexpr const char* kEccCorrectedLifetime = "ecc_corrected_lifetime";
inline constexpr const char* kSramThresholdExceeded = "sram_threshold_exceeded";
inline constexpr const char* kRemapFailed = "remap_failed";
inline constexpr const char* kRemappedRows = "remapped_rows";
inline constexpr const char* kRepairPending = "repair_pending";
inline constexpr const char* kRetiredPages = "retired_pages";
inline constexpr const char* kClockReasons = "clock_reasons";
inline constexpr const char* kTemperature = "temperature";
inline constexpr const char* kTemperatureSlowdown = "temperature_slowdown";
inline constexpr const char* kTemperatureMax = "temperature_max";
inline constexpr const char* kMemoryTemperature = "memory_temperature";
inline constexpr const char* kMemoryTemperatureMax = "memory_temperature_max";
inline constexpr const char* kPcieMaxGeneration = "pcie_max_generation";
inline constexpr const char* kPcieMaxWidth = "pcie_max_width";
inline constexpr const char* kPcieReplays = "pcie_replays";
inline constexpr const char* kNvlinks = "nvlinks";
inline constexpr const char* kNvlinksUp = "nvlinks_up";
inline constexpr const char* kNvlinkErrors = "nvlink_errors";
inline constexpr const char* kFabricState = "fabric_state";
inline constexpr const char* kFabricStatus = "fabric_status";
inline constexpr const char* kFabricHealth = "fabric_health";

// Those that only the watch during a load adds.
inline constexpr const char* kSample = "sample";
inline constexpr const char* kSamples = "samples";
inline constexpr const char* kHardwareSlowdowns = "hardware_slowdowns";
inline constexpr const char* kThermalSlowdowns = "thermal_slowdowns";
inline constexpr const char* kPcieGeneration = "pcie_generation";
inline constexpr const char* kPcieWidth = "pcie_width";
inline constexpr const char* kInforom = "inforom";

// Of the load probe.
inline constexpr const char* kError = "error";
inline constexpr const char* kInUse = "in_use";

// Of each load, under the name of its check.
inline constexpr const char* kFreeBytes = "free_bytes";
inline constexpr const char* kSms = "sms";
inline constexpr const char* kSmsCovered = "sms_covered";
inline constexpr const char* kKinds = "kinds";
inline constexpr const char* kWrong = "wrong";
inline constexpr const char* kWrongSms = "wrong_sms";
inline constexpr const char* kWrongKind = "wrong_kind";
inline constexpr const char* kWrongAddress = "wrong_address";
inline constexpr const char* kWrongBits = "wrong_bits";
inline constexpr const char* kBusySeconds = "busy_seconds";
inline constexpr const char* kTurns = "turns";
inline constexpr const char* kBytes = "bytes";
inline constexpr const char* kGbps = "gbps";
inline constexpr const char* kMemcpyGbps = "memcpy_gbps";
inline constexpr const char* kPeakGbps = "peak_gbps";
inline constexpr const char* kToHostGbps = "to_host_gbps";
inline constexpr const char* kToGpuGbps = "to_gpu_gbps";
inline constexpr const char* kReceiver = "receiver";
inline constexpr const char* kDirect = "direct";

}  // namespace gpudiag::reading
