// Attends to each process that is held: reads the indices behind its fault, and takes the capture.
#pragma once

#include "collect/held/held_process.h"
#include "collect/watch/collector.h"
#include "model/launch_capture.h"

namespace gpudiag {

class HeldVisits {
 public:
  HeldVisits(const Observation& observation, Keeping keeping, Job& job);

  // It takes as long as the reading does.
  void attend(ProcessTable& table);

  // When the program has ended. Says why there is no capture, where one was to be expected.
  void finish(bool has_failed);

 private:
  struct Taken {
    LaunchCapture capture;
    int pid = 0;
    std::uint64_t launch = 0;
  };

  void visit(std::optional<HeldProcess> held, Watched& process);
  [[nodiscard]] std::string why_nothing_to_capture(const HeldProcess& held, const ProcessEvidence& seen,
                                                   bool knows_the_launch) const;
  void capture(HeldProcess& held, const ProcessEvidence& seen, const std::optional<GuiltyLaunch>& guilty);
  Result<> add_diagnosis(ProcessEvidence seen);
  void give_up(const std::string& why);

  std::chrono::milliseconds longest_hold_;
  std::optional<CaptureOptions> wanted_;
  Keeping keeping_;
  Job& job_;
  Descriptor listener_;
  bool has_tried_ = false;
  std::optional<Taken> taken_;
};

}  // namespace gpudiag
