// How expected failures are returned. An exception means a bug in gpudiag.
#pragma once

#include <string>
#include <utility>
#include <variant>

namespace gpudiag {

struct Error {
  std::string message;  // The fact, then the next step. Lower case, no full stop.
};

// A value, or the reason why there is none.
template <typename T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace gpudiag
