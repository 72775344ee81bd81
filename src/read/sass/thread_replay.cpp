#include "read/sass/thread_replay.h"

#include "read/sass/loaded_values.h"

namespace gpudiag::sass {
namespace {

ThreadAccess faulting_access(Replay& replay, const FaultScene& scene, const MemoryOperation& operation) {
  const ThreadAccess::Ran ran = replay.ran();
  ThreadAccess access = replay.address(operation, scene.fault);
  access.thread = scene.thread->thread;
  access.ran = ran;
  return access;
}

}  // namespace

ReplayedAccess replay_access(const Code& code, std::size_t fault, const MemoryOperation& operation,
                             const FaultPath& path, const StoppedThread& thread, const Constants& constants) {
  const FaultScene scene{&code, fault, &path, &thread, &constants};
  Replay replay(scene);
  ThreadAccess access = faulting_access(replay, scene, operation);
  if (replay.contradicted()) {
    // This thread did not come this way, or an instruction was misread. Only what was kept counts then.
    Replay kept_only(scene, false);
    return {faulting_access(kept_only, scene, operation)};
  }
  if (access.ran != ThreadAccess::Ran::no && !replay.sources().loads.empty())
    access.loaded = loaded_values(scene, operation, access);
  return {access, replay.sources().constants};
}

}  // namespace gpudiag::sass
