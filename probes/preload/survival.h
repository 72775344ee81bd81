// Lets a process live through a fault's dump, and then see the error that it would have seen without one.
//
// The driver is told not to abort, and to write into a pipe. It keeps the GPU stopped until the dump has been
// read, so the fault is known here before any work can go on, whatever has become of gpudiag or of the disk.
// Thread-safe.
#pragma once

#include <cuda.h>
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "contract/live_folder.h"

namespace gpudiag::preload {

class Survival {
 public:
  // These two stand around the first `cuInit`. The second says whether the driver took the settings.
  Survival(std::string folder, std::string dump_path, std::chrono::milliseconds longest_hold);
  bool confirm();

  // Around each call of the program's, the second only after a dump. Both wait while a fault is being dealt
  // with. The first returns whether the contexts have been ended, after which the driver's own answers are
  // true again.
  bool before_call() {
    if (!had_a_dump()) return false;
    wait_until_ended();
    return true;
  }
  CUresult after_call(CUresult result, bool was_ended, bool needs_a_context);

  // Of contexts that are not primary.
  void context_made(CUcontext context);
  void context_gone(CUcontext context);

  // The driver closes its dump before it lets the GPU go on. By `while_stopped` the dump has been saved.
  [[nodiscard]] bool is_the_pipe(const struct stat& file) const;
  // Returns whether anything had been written.
  bool close_dump(const std::function<void()>& close, const std::function<void()>& while_stopped);

  // As the process ends: a dump that is on its way is waited for.
  void settle() const;
  [[nodiscard]] bool had_a_dump() const { return stage_ != Stage::kQuiet; }

  void in_forked_child() { inlet_ = Descriptor(); }

 private:
  enum class Stage : std::uint8_t { kQuiet, kDumping, kSaved, kEnded };
  enum class Ending : std::uint8_t { kUnderWay, kDone, kFailed };

  void watch();
  std::string save_dump(bool to_the_file);
  [[gnu::cold, gnu::noinline]] void wait_until_ended() const;
  [[noreturn]] void abort_for(live::AbortReason reason) const;

  std::string folder_;
  std::string dump_path_;  // Where gpudiag expects it.
  std::chrono::milliseconds longest_stop_;
  std::string flags_;
  std::string pipe_path_;
  Descriptor outlet_;  // It stays open, or its number could come to name a file of the program's.
  Descriptor inlet_;   // Until a dump begins. Without a writer, a pipe reads as ended.
  ino_t pipe_inode_ = 0;
  std::atomic<bool> armed_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<Stage> stage_ = Stage::kQuiet;
  std::atomic<Ending> ending_ = Ending::kUnderWay;
  std::atomic<CUresult> error_ = CUDA_SUCCESS;
  std::mutex lock_;
  std::vector<CUcontext> contexts_;
};

// Ends the process by SIGABRT, whatever handler or mask it has.
[[noreturn]] void end_by_abort();

}  // namespace gpudiag::preload
