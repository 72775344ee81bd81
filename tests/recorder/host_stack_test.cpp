#include "recorder/host_stack.h"

#include <execinfo.h>

#include <random>

#include "support/command.h"

namespace gpudiag::test {
namespace {

// Goes down by a random way, through frames of several sizes, and compares the walk with glibc's.
class Maze {
 public:
  [[gnu::noinline]] void descend(int depth) {
    if (depth == 0) {
      compare();
      return;
    }
    const auto way = random_() % 3;
    if (way == 0) descend(depth - 1);
    if (way == 1) through_a_large_frame(depth - 1);
    if (way == 2) descend(depth - 1);  // Another return address, in a frame of the same size.
  }

 private:
  [[gnu::noinline]] void through_a_large_frame(int depth) {
    std::array<volatile char, 200> filler{};
    descend(depth + filler[0]);
  }

  [[gnu::noinline]] void compare() {
    format::Frames walked{};
    stack_->walk(walked, random_() % 4);
    std::array<void*, std::tuple_size_v<format::Frames> + 1> unwound{};
    backtrace(unwound.data(), unwound.size());
    // A sanitizer adds a frame of its own to glibc's answer.
    const std::size_t first = unwound[1] == __builtin_return_address(0) ? 1 : 2;
    // A walk that had to unwind begins a few frames further in.
    const auto* caller = std::ranges::find(walked, reinterpret_cast<std::uintptr_t>(unwound.at(first)));
    ASSERT_LT(caller - walked.begin(), 6);
    for (std::size_t i = first; caller != walked.end(); ++i)
      ASSERT_EQ(*caller++, reinterpret_cast<std::uintptr_t>(unwound.at(i)));
  }

  ScratchFolder folder_ = scratch();
  std::unique_ptr<recorder::Ring> ring_ = recorder::Ring::create(folder_.path().c_str());
  std::unique_ptr<recorder::HostStack> stack_ = std::make_unique<recorder::HostStack>(*ring_);
  std::mt19937 random_{7};  // NOLINT(cert-msc51-cpp)
};

TEST(HostStack, agrees_with_a_real_unwinding_whatever_it_has_cached) {
  Maze maze;
  for (int i = 0; i < 20000 && !HasFailure(); ++i) maze.descend(i % 2 == 0 ? i % 5 : i % 300);
}

}  // namespace
}  // namespace gpudiag::test
