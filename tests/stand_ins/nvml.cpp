// A libnvidia-ml.so.1 with the stand-in driver's two GPUs. It announces STAND_IN_XID once, for
// STAND_IN_XID_GPU.
#include <nvml.h>
#include <unistd.h>

#include <array>
#include <string_view>
#include <utility>

#include "settings.h"

using stand_in::setting;

namespace {

constinit std::array<const char*, 2> uuids = {"GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0",
                                              "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1"};

nvmlDevice_t device_at(int index) {
  return reinterpret_cast<nvmlDevice_t>(&uuids.at(static_cast<std::size_t>(index)));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
nvmlReturn_t nvmlInit() { return static_cast<nvmlReturn_t>(setting("STAND_IN_NVML_ERROR", 0)); }
nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t*) { return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t, unsigned long long, nvmlEventSet_t) {
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount(unsigned* count) {
  *count = uuids.size();
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  *device = device_at(static_cast<int>(index));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned room) {
  uuid[std::string_view(*reinterpret_cast<const char**>(device)).copy(uuid, room - 1)] = '\0';
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait(nvmlEventSet_t, nvmlEventData_t* event, unsigned) {
  static bool told = setting("STAND_IN_XID", 0) == 0;
  if (std::exchange(told, true)) pause();
  event->device = device_at(setting("STAND_IN_XID_GPU", 0));
  event->eventData = static_cast<unsigned>(setting("STAND_IN_XID", 0));
  return NVML_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
