// The recorder as a `Listener`.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "recorder/python_ending.h"
#include "recorder/recorder.h"

namespace gpudiag::recorder {

void Recorder::locked(const auto& work) noexcept {
  if (frozen_) return;
  const int saved_errno = errno;
  try {
    const std::scoped_lock guard(lock_);
    work();
  } catch (const std::exception&) {
    stop();
  }
  errno = saved_errno;
}

std::uint32_t Recorder::communicator_made(const EventMask& mask) noexcept {
  std::uint32_t number = 0;
  locked([&] { number = collectives_.add_communicator(mask); });
  return number;
}

void Recorder::name_communicator(std::uint32_t communicator, const CommunicatorFacts& facts) noexcept {
  locked([&] { collectives_.name_communicator(communicator, facts); });
}

void Recorder::communicator_gone(std::uint32_t communicator) noexcept {
  locked([&] { collectives_.forget_communicator(communicator); });
}

std::uint64_t Recorder::collective_called(std::uint32_t communicator, const CollectiveCall& call) noexcept {
  std::uint64_t ticket = 0;
  locked([&] {
    format::Frames site{};
    walk_stack(site);
    ticket = collectives_.add_call(communicator, call, site);
  });
  return ticket;
}

void Recorder::collective_queued(std::uint64_t ticket, const char* kind, int peer) noexcept {
  locked([&] { collectives_.mark_queued(ticket, kind, peer); });
}

void Recorder::channel_started(std::uint64_t ticket) noexcept { collectives_.channel_started(ticket); }

void Recorder::channel_ended(std::uint64_t ticket) noexcept { collectives_.channel_ended(ticket); }

void Recorder::collective_captured() noexcept {
  locked([&] { collectives_.call_captured(); });
}

[[gnu::hot, gnu::flatten]] void Recorder::tensor_made(std::uint64_t address, std::uint64_t bytes,
                                                      int device) noexcept {
  locked([&] {
    // The backward pass has no Python frame, and its own frames have no lines.
    format::Frames site{};
    const bool has_frames = python_stack_.is_python() ? python_stack_.walk(site) : walk_stack(site);
    tensors_.add({.address = address,
                  .bytes = bytes,
                  .site = ring_->intern_site(site),
                  .device = static_cast<std::uint8_t>(device)},
                 has_frames && python_stack_.is_python() && !python_stack_.whole().in_a_layer());
    ledger_.allocated(site);
  });
}

[[gnu::hot, gnu::flatten]] void Recorder::tensor_freed(std::uint64_t address) noexcept {
  locked([&] { tensors_.free(address); });
}

void Recorder::tensor_refused(std::uint64_t bytes, const PoolTotals& totals) noexcept {
  unsigned long long context = 0;
  driver_.context_id(nullptr, &context);
  note_shortage({.asked_bytes = bytes,
                 .live_bytes = totals.live_bytes,
                 .pool_bytes = totals.pool_bytes,
                 .by_the_pool = 1},
                static_cast<std::uint32_t>(context), totals.device);
}

void Recorder::product_overran(const ProductCall& product) noexcept {
  locked([&] {
    format::Event event{.kind = format::EventKind::kProduct};
    describe_product(product, event);
    event.time_unix_ns = unix_ns();
    walk_stack(event.frames);
    refusals_.add(event);
  });
}

format::Pool Recorder::pool_of_caller() noexcept {
  format::Pool pool = format::Pool::kNone;
  locked([&] {
    // PyTorch's pool calls CUDA itself. CuPy's is further out, behind a runtime that is linked in.
    std::array<std::uint64_t, 4> innermost{};
    pool = host_stack_.walk(innermost);
    format::Frames frames{};
    if (pool == format::Pool::kNone) pool = host_stack_.walk(frames);
  });
  return pool;
}

void Recorder::record_product(const ProductCall& product) {
  format::Event& event = ring_->claim(format::kEvents);
  event.kind = format::EventKind::kProduct;
  describe_product(product, event);
  ring_->publish(format::kEvents, event);
}

void Recorder::describe_product(const ProductCall& product, format::Event& event) {
  event.call = ring_->intern_constant(product.routine);
  event.launch = ring_->header().launches;
  static_assert(sizeof product.matrices <= sizeof event.arguments);
  std::memcpy(event.arguments.data(), product.matrices.data(), sizeof product.matrices);
}

void Recorder::note_shortage(format::Shortage shortage, std::uint32_t context, int device) noexcept {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (driver_.memory_info(&free_bytes, &total_bytes) == CUDA_SUCCESS) {
    shortage.free_bytes = free_bytes;
    shortage.total_bytes = total_bytes;
  }
  bool must_ask = false;
  locked([&] {
    // A thread without Python's frames, as the backward pass has, hands its error to the one that called it.
    const bool is_the_main_threads = !walk_stack(shortage.frames) || syscall(SYS_gettid) == getpid();
    shortage_was_thrown_ = shortage.by_the_pool != 0 && is_the_main_threads && python_stack_.is_python();
    must_ask = shortage_was_thrown_ && !std::exchange(has_asked_python_, true);
    ledger_.refused(shortage, {context, device, tensors_.step()});
  });
  if (must_ask) ask_how_python_ends(note_pythons_ending, this);
}

void Recorder::note_pythons_ending(void* recorder, format::ShortageSequel ending) {
  auto& self = *static_cast<Recorder*>(recorder);
  self.locked([&] {
    if (self.shortage_was_thrown_) self.ledger_.add_sequel(ending);
  });
}

}  // namespace gpudiag::recorder
