// What a launcher tells a process about its place in the job. Header only, because the recorder uses it too.
#pragma once

#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace gpudiag {

// Nothing for null, and for what is no such number.
template <typename Number>
std::optional<Number> number_in_variable(const char* value) {
  const std::string_view text = value != nullptr ? value : "";
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

template <typename Number>
std::optional<Number> number_in_environment(const char* name) {
  return number_in_variable<Number>(std::getenv(name));
}

struct Rank {
  std::optional<int> rank;
  std::optional<int> ranks;
};

// The innermost launcher comes first: torchrun may run under mpirun, and both under Slurm.
Rank rank_from_variables(const auto& value_of) {
  constexpr auto kVariables = std::to_array<std::array<const char*, 2>>({
      {"RANK", "WORLD_SIZE"},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},  // SLURM_NTASKS is also set where a batch script runs alone.
  });
  for (const auto& [rank_name, size_name] : kVariables) {
    const std::optional<int> rank = number_in_variable<int>(value_of(rank_name));
    if (rank < 0) continue;
    const std::optional<int> ranks = number_in_variable<int>(value_of(size_name));
    return {rank, ranks > rank ? ranks : std::nullopt};
  }
  return {};
}

inline Rank rank_from_launcher() {
  return rank_from_variables([](const char* name) { return std::getenv(name); });
}

}  // namespace gpudiag
