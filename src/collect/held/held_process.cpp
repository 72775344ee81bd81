#include "collect/held/held_process.h"

#include <fmt/format.h>
#include <poll.h>

#include "base/bytes.h"
#include "base/installation.h"
#include "base/words.h"
#include "knowledge/cuda_errors.h"

namespace gpudiag {
namespace {

using lending::Ask;
using lending::Sharing;

constexpr int kMostWaiting = 64;
// The process answers from its memory at once, unless its thread is stuck in the driver.
constexpr std::chrono::milliseconds kLongestAnswer = std::chrono::seconds(5);

void limit_waits(const Descriptor& socket, std::chrono::milliseconds limit) {
  const timeval time{limit.count() / 1000, limit.count() % 1000 * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time);
}

Error reader_refused(int error) {
  constexpr int kOutOfMemory = 2;
  constexpr int kUnavailable = 46;
  if (error == kOutOfMemory) return {"the GPU had no room for the second context that reads it"};
  if (error == kUnavailable)
    return {"the GPU is exclusive to one process, and a second is needed to read it"};
  return {"a second process was refused it with " + cuda_error_text(error)};
}

}  // namespace

Descriptor listen_for_held_processes(const fs::path& live_folder) {
  const std::optional<sockaddr_un> address = lending::socket_in(live_folder.string());
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool listens =
      listener && address &&
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) == 0 &&
      listen(listener.get(), kMostWaiting) == 0;
  return listens ? std::move(listener) : Descriptor();
}

HeldProcess::HeldProcess(Descriptor socket, lending::Hello hello, std::chrono::milliseconds longest_hold)
    : socket_(std::move(socket)), hello_(hello), longest_hold_(longest_hold) {}

std::optional<HeldProcess> HeldProcess::accept(const Descriptor& listener,
                                               std::chrono::milliseconds longest_hold) {
  Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) return std::nullopt;
  limit_waits(socket, std::min(longest_hold, kLongestAnswer));
  const std::optional<lending::Message> hello = lending::receive_message(socket);
  if (!hello) return std::nullopt;
  return HeldProcess(std::move(socket), load<lending::Hello>(hello->bytes), longest_hold);
}

Error HeldProcess::too_late() const {
  return {fmt::format("the process went on or ended first; `--hold` keeps it for longer than {:g} s",
                      std::chrono::duration<double>(longest_hold_).count())};
}

bool HeldProcess::has_gone_on() const {
  pollfd state{socket_.get(), POLLRDHUP, 0};
  return poll(&state, 1, 0) > 0;
}

Result<lending::Message> HeldProcess::exchange(lending::Request request, std::string_view name) {
  if (!lending::send_message(socket_, std::string(lending::bytes_of(request)).append(name)))
    return too_late();
  std::optional<lending::Message> answer = lending::receive_message(socket_);
  if (answer) return std::move(*answer);
  if (has_gone_on()) return too_late();
  shutdown(socket_.get(), SHUT_RDWR);  // A late answer would be taken for that of the next question.
  return Error{"the process did not answer while it was held"};
}

Result<std::string> HeldProcess::ask(lending::Request request, std::string_view name) {
  Result<lending::Message> answer = exchange(request, name);
  if (!answer) return answer.error();
  return std::move(answer->bytes);
}

Result<std::vector<std::string>> HeldProcess::ask_for_list(lending::Request request, std::string_view name) {
  Result<lending::Message> first = exchange(request, name);
  if (!first) return first.error();
  std::vector<std::string> list;
  for (std::optional<lending::Message> next = std::move(*first); next;
       next = lending::receive_message(socket_)) {
    if (next->bytes.empty()) return list;
    list.push_back(std::move(next->bytes));
  }
  return too_late();
}

const std::map<std::uint64_t, lending::Block>& HeldProcess::blocks() {
  if (blocks_) return *blocks_;
  std::map<std::uint64_t, lending::Block>& all = blocks_.emplace();
  const Result<std::string> listing = ask({Ask::kBlocks});
  for (std::size_t i = 0; listing && i < listing->size() / sizeof(lending::Block); ++i) {
    const auto block = load_at<lending::Block>(*listing, i);
    all[block.address] = block;
  }
  return all;
}

const lending::Block* HeldProcess::block_at(std::uint64_t address) {
  const auto next = blocks().upper_bound(address);
  if (next == blocks().begin()) return nullptr;
  const lending::Block& block = std::prev(next)->second;
  return address - block.address < block.bytes ? &block : nullptr;
}

Result<std::string> HeldProcess::read(std::uint64_t address, std::uint64_t bytes) {
  std::string all;
  while (all.size() < bytes) {
    const std::uint64_t next = address + all.size();
    const lending::Block* block = block_at(next);
    if (block == nullptr)
      return has_gone_on() ? too_late() : Error{"it lies in no allocation that is still live"};
    Result<std::string> part =
        read_within(*block, next, std::min(bytes - all.size(), block->address + block->bytes - next));
    if (has_gone_on()) return too_late();  // Then its work may have changed what was read.
    if (!part) return part;
    all = all.empty() ? std::move(*part) : std::move(all) + *part;
  }
  return all;
}

Result<std::string> HeldProcess::read_within(const lending::Block& block, std::uint64_t address,
                                             std::uint64_t bytes) {
  if (is_at_a_fault() && block.sharing == Sharing::kNotAtAll)
    return Error{
        "managed memory, and that of `cudaMallocAsync`, cannot be shared with the process that reads it"};
  if (is_at_a_fault() && block.sharing != Sharing::kOnTheHost) return read_by_reader(block, address, bytes);
  Result<std::string> answer = ask({Ask::kBytes, address, bytes});
  if (answer && answer->size() != bytes) return Error{"the driver refused to copy it"};
  return answer;
}

void HeldProcess::start_reader(const lending::GpuId& gpu) {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  to_reader_ = Descriptor(ends[0]);
  const Descriptor its_end(ends[1]);
  limit_waits(to_reader_, longest_hold_);
  reader_ = std::make_unique<BackgroundChild>(
      Child{.command = {installation::memory_reader()},
            .environment = {{"CUDA_VISIBLE_DEVICES", words::gpu_uuid(gpu)},
                            {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION", std::nullopt},
                            {"CUDA_INJECTION64_PATH", std::nullopt}},
            .output_file = "/dev/null",
            .error_file = "/dev/null",
            .input = its_end.get()});
}

Result<std::string> HeldProcess::read_by_reader(const lending::Block& block, std::uint64_t address,
                                                std::uint64_t bytes) {
  Descriptor descriptor;
  if (block.sharing == Sharing::kByDescriptor && opened_block_ != block.address) {
    Result<lending::Message> answer = exchange({Ask::kDescriptor, block.address});
    if (!answer) return answer.error();
    if (!answer->descriptor) return Error{"the program mapped it in a way that another process cannot share"};
    descriptor = std::move(answer->descriptor);
  }
  if (!reader_) start_reader(block.gpu);
  const lending::Reading reading{block, address - block.address, bytes};
  const Error silent{"the process that reads it did not answer"};
  if (!lending::send_message(to_reader_, lending::bytes_of(reading), descriptor.get())) return silent;
  const std::optional<lending::Message> result = lending::receive_message(to_reader_);
  if (!result) return silent;
  if (const int error = load<int>(result->bytes); error != 0) return reader_refused(error);
  opened_block_ = block.address;
  std::optional<lending::Message> answer = lending::receive_message(to_reader_);
  if (!answer) return silent;
  return std::move(answer->bytes);
}

}  // namespace gpudiag
