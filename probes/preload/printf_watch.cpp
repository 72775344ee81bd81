#include "preload/printf_watch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>

#include <utility>

#include "contract/live_folder.h"
#include "preload/library_output.h"
#include "preload/loader.h"
#include "preload/tap.h"
#include "recorder/loaded_module.h"

namespace gpudiag::preload {
namespace {

constinit std::atomic<std::uint64_t> driver_begin = 0;
constinit std::atomic<std::uint64_t> driver_end = 0;
constinit std::atomic<std::size_t> capacity = 0;
constinit std::atomic<void (*)(int)> on_full = nullptr;
constinit thread_local std::size_t lines_printed = 0;

bool is_the_drivers(const void* caller) {
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  return address < driver_end && address >= driver_begin;
}

using Print = int(std::FILE*, const char*, std::va_list);
using Flush = int(std::FILE*);
using Close = int(void*);  // A FILE, but `next` keeps one function for each type.

template <typename Function>
Function* next(const char* name) {
  static constinit std::atomic<Function*> known = nullptr;
  if (known == nullptr) known = reinterpret_cast<Function*>(next_symbol(name));
  return known;
}

// A later lookup would free the text of `dlerror`, perhaps just as the program prints it.
[[gnu::constructor]] void look_up_early() {
  next<Print>("vfprintf");
  next<Flush>("fflush");
  next<Close>("fclose");
}

}  // namespace

void watch_printf(std::size_t fifo_bytes, void (*full)(int lines)) {
  const recorder::LoadedModule driver =
      recorder::module_holding(reinterpret_cast<std::uintptr_t>(driver_symbol("cuInit")));
  if (driver.name == nullptr) return;
  on_full = full;
  capacity = fifo_bytes / live::kPrintfRecordBytes;
  driver_begin = driver.bounds.begin;
  driver_end = driver.bounds.end;
}

// By their symbols, since the C library's headers may define these names inline.
[[gnu::visibility("default")]] int print(std::FILE* stream, const char* format,
                                         std::va_list values) asm("vfprintf");
[[gnu::visibility("default")]] int flush(std::FILE* stream) asm("fflush");
[[gnu::visibility("default")]] int close_stream(std::FILE* stream) asm("fclose");

int print_for(const void* caller, std::FILE* stream, const char* format, std::va_list values) {
  if (is_the_drivers(caller) && stream == stderr) take_driver_error(format, values);
  return next<Print>("vfprintf")(stream, format, values);
}

int print(std::FILE* stream, const char* format, std::va_list values) {
  if (is_the_drivers(__builtin_return_address(0)) && stream == stdout) {
    std::array<char, 256> text{};  // The ends of lines that lie beyond it are missed, which raises no alarm.
    std::va_list copy;
    va_copy(copy, values);
    static_cast<void>(std::vsnprintf(text.data(), text.size(), format, copy));
    va_end(copy);
    lines_printed += static_cast<std::size_t>(std::ranges::count(text, '\n'));
  }
  return print_for(__builtin_return_address(0), stream, format, values);
}

int close_stream(std::FILE* stream) {
  int result = 0;
  const auto close = [&] { result = next<Close>("fclose")(stream); };
  close_file(stream, std::cref(close));
  return result;
}

// More lines than records say nothing, since one record may hold several.
int flush(std::FILE* stream) {
  if (is_the_drivers(__builtin_return_address(0)) && stream == stdout &&
      std::exchange(lines_printed, 0) == capacity && capacity != 0)
    on_full.load()(static_cast<int>(capacity));
  return next<Flush>("fflush")(stream);
}

}  // namespace gpudiag::preload
