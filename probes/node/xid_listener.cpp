// xid-listener: prints the Xids that NVML announces, a line of JSON each, until it is killed. This needs no
// root, unlike the kernel log. The first line says whether it is listening.
#include <cstdio>
#include <map>
#include <thread>

#include "model/json/common_fields.h"
#include "nvml_library.h"

namespace gpudiag {
namespace {

void say(const XidMessage& message) {
  fmt::print("{}", json_text(mapping::write(message), -1));
  static_cast<void>(std::fflush(stdout));
}

class Listener {
 public:
  // Returns only with the reason why it cannot listen.
  std::string run() {
    unsigned count = 0;
    nvmlEventSet_t events = nullptr;
    nvmlReturn_t result = NVML_CALL(nvmlInit);
    if (result == NVML_ERROR_LIBRARY_NOT_FOUND) return "NVML cannot be loaded";
    if (result == NVML_SUCCESS) result = NVML_CALL(nvmlDeviceGetCount, &count);
    if (result == NVML_SUCCESS) result = NVML_CALL(nvmlEventSetCreate, &events);
    if (result != NVML_SUCCESS)
      return fmt::format("NVML does not start (error {})", static_cast<int>(result));

    XidMessage ready;
    for (unsigned index = 0; index < count; ++index) {
      nvmlDevice_t device = nullptr;
      std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> uuid{};
      if (NVML_CALL(nvmlDeviceGetHandleByIndex, index, &device) == NVML_SUCCESS &&
          NVML_CALL(nvmlDeviceGetUUID, device, uuid.data(), static_cast<unsigned>(uuid.size())) ==
              NVML_SUCCESS &&
          NVML_CALL(nvmlDeviceRegisterEvents, device, std::uint64_t{nvmlEventTypeXidCriticalError}, events) ==
              NVML_SUCCESS) {
        ready.listening_to.push_back(uuids_[device] = uuid.data());
      }
    }
    if (uuids_.empty()) return "NVML announces no events for any GPU here";
    say(ready);
    for (;;) hear(events);
  }

 private:
  void hear(nvmlEventSet_t events) {
    constexpr unsigned kWaitMs = 60'000;
    constexpr std::size_t kMostKinds = 256;
    constexpr double kRepeatSeconds = 1;
    nvmlEventData_t event{};
    const nvmlReturn_t result = NVML_CALL(nvmlEventSetWait, events, &event, kWaitMs);
    if (result != NVML_SUCCESS) {
      if (result != NVML_ERROR_TIMEOUT) std::this_thread::sleep_for(std::chrono::seconds(1));
      return;
    }
    // One fault may raise thousands, and the output must not grow with them. The wait doubles each time.
    const Xid xid{static_cast<int>(event.eventData), uuids_[event.device], words::unix_seconds()};
    if (heard_.size() == kMostKinds && !heard_.contains({xid.gpu, xid.number})) return;
    auto& [next, wait] = heard_[{xid.gpu, xid.number}];
    if (xid.unix_seconds < next) return;
    wait = std::min(wait * 2 + kRepeatSeconds, 600.0);
    next = xid.unix_seconds + wait;
    say({.xid = xid});
  }

  std::map<nvmlDevice_t, std::string> uuids_;
  std::map<std::pair<std::string, int>, std::pair<double, double>> heard_;
};

}  // namespace
}  // namespace gpudiag

int main() {
  try {
    gpudiag::say({.error = gpudiag::Listener().run()});
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
  }
  return 1;
}
