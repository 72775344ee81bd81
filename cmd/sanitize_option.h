// `--sanitize CHECK`, which `exec` and `run` share.
#pragma once

#include <CLI/CLI.hpp>

#include "gpudiag/commands.h"

namespace gpudiag::cmd {

// It takes the checks up to `last`.
inline CLI::Option* add_sanitize_option(CLI::App& parser, std::optional<Sanitize>& chosen, Sanitize last,
                                        const std::string& description) {
  std::vector<std::string> checks = {"memory", "race", "sync", "uninit"};  // In the order of `Sanitize`.
  checks.resize(static_cast<std::size_t>(last) + 1);
  const auto choose = [&chosen, checks](const std::string& name) {
    chosen = static_cast<Sanitize>(std::ranges::find(checks, name) - checks.begin());
  };
  return parser.add_option_function<std::string>("--sanitize", choose, description)
      ->check(CLI::IsMember(checks).description(""))
      ->type_name("CHECK");
}

}  // namespace gpudiag::cmd
