#include "preload/lender.h"

#include "contract/live_folder.h"
#include "preload/own_calls.h"
#include "preload/waiting.h"

namespace gpudiag::preload {
namespace {

using lending::Ask;
using lending::Moment;
using lending::send_message;

bool send_list(const Descriptor& socket, const std::vector<std::string>& messages) {
  const auto send_one = [&](const std::string& message) { return send_message(socket, message); };
  return std::ranges::all_of(messages, send_one) && send_message(socket, {});
}

Descriptor connect_to_gpudiag(const std::string& folder) {
  const std::optional<sockaddr_un> address = lending::socket_in(folder);
  // So that a full queue of callers refuses this one, and does not keep it waiting.
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool connected =
      socket && address &&
      connect(socket.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) == 0;
  return connected && fcntl(socket.get(), F_SETFL, 0) == 0 ? std::move(socket) : Descriptor();
}

}  // namespace

// The thread that answers may be stuck in the driver when the hold is over, so it shares this.
struct Lender::Visit {
  Lender* lender;
  Descriptor socket;
  Moment moment;
  CUcontext context = nullptr;
  std::atomic<bool> is_over = false;
};

Lender::Lender(std::string folder, std::chrono::milliseconds longest_hold, bool for_a_capture)
    : folder_(std::move(folder)),
      longest_hold_(longest_hold),
      book_(for_a_capture ? std::make_unique<LaunchBook>(shelf_) : nullptr) {}

bool Lender::wants_context_of(const recorder::DriverCall& call) const {
  return book_ || std::holds_alternative<recorder::AllocationRequest>(call.request);
}

void Lender::before(const recorder::DriverCall& call) {
  if (!book_ || call.launch() == nullptr || !book_->enter(call, *call.launch())) return;
  // After an earlier fault, the memory is not as this launch would have found it.
  if (const OwnCalls own; DRIVER(cuCtxSynchronize)() != CUDA_SUCCESS) return;
  const std::scoped_lock guard(holding_);
  hold(Moment::kBeforeLaunch);
}

void Lender::after(const recorder::DriverCall& call) {
  if (!book_ && call.launch() != nullptr) return;
  const recorder::Request request = call.request_with_outputs();
  shares_.follow(call, request);
  if (!book_) return;
  shelf_.follow(call, request);
  book_->follow(call);
}

void Lender::hold_at_fault() {
  const std::scoped_lock guard(holding_);
  if (!std::exchange(was_held_at_fault_, true)) hold(Moment::kAtFault);
}

void Lender::hold(Moment moment) {
  const auto visit = std::make_shared<Visit>(this, connect_to_gpudiag(folder_), moment);
  if (!visit->socket || !send_message(visit->socket, lending::bytes_of(lending::Hello{getpid(), moment})))
    return;
  if (moment == Moment::kBeforeLaunch) DRIVER(cuCtxGetCurrent)(&visit->context);
  live::leave_marker(folder_.c_str(), static_cast<int>(moment), live::kHeld);

  const auto serve = [](void* data) -> void* {
    const std::unique_ptr<std::shared_ptr<Visit>> share(static_cast<std::shared_ptr<Visit>*>(data));
    Visit& own_visit = **share;
    try {
      for (std::optional<lending::Message> question;
           (question = lending::receive_message(own_visit.socket)) &&
           own_visit.lender->answer(own_visit, question->bytes);) {
      }
    } catch (const std::exception&) {
      shutdown(own_visit.socket.get(), SHUT_RDWR);
    }
    own_visit.is_over = true;
    return nullptr;
  };
  auto share = std::make_unique<std::shared_ptr<Visit>>(visit);
  if (!start_thread(serve, share.get())) return;
  std::ignore = share.release();
  pollfd hung_up{visit->socket.get(), POLLRDHUP, 0};
  comes_true(longest_hold_, [&] { return visit->is_over || poll(&hung_up, 1, 0) > 0; });
  shutdown(visit->socket.get(), SHUT_RDWR);  // By this, gpudiag learns that what it read later is stale.
}

bool Lender::answer(const Visit& visit, std::string_view question) {
  const auto request = load<lending::Request>(question);
  const Descriptor& socket = visit.socket;
  switch (request.ask) {
    case Ask::kBlocks:
      return send_message(socket, shares_.listing());
    case Ask::kDescriptor:
      return send_message(socket, {}, export_mapping(request.address).get());
    case Ask::kBytes:
      return send_message(socket, read(visit, request));
    case Ask::kLaunches:
      return book_ && send_list(socket, book_->launches_of(slice(question, sizeof request)));
    case Ask::kImage:
      return send_message(socket, shelf_.image(request.address));
    case Ask::kLookUp:
      if (const OwnCalls own; DRIVER(cuCtxSetCurrent)(visit.context) == CUDA_SUCCESS)
        shelf_.look_up_variable(request.address, std::string(slice(question, sizeof request)));
      return send_message(socket, {});
    case Ask::kVariables:
      return send_list(socket, shelf_.variables(request.address));
  }
  return false;
}

std::string Lender::read(const Visit& visit, const lending::Request& request) {
  if (shares_.is_on_the_host(request.address, request.bytes))
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the host's memory.
    return {reinterpret_cast<const char*>(request.address), request.bytes};
  if (visit.moment == Moment::kAtFault) return {};
  const OwnCalls own;
  std::string bytes(request.bytes, '\0');
  const bool copied = DRIVER(cuCtxSetCurrent)(visit.context) == CUDA_SUCCESS &&
                      DRIVER(cuMemcpyDtoH)(bytes.data(), request.address, bytes.size()) == CUDA_SUCCESS;
  return copied ? bytes : std::string();
}

}  // namespace gpudiag::preload
