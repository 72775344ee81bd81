// Takes secrets out of text, and puts stand-ins in the place of names. It first learns from all the text
// there is, so that a name or a secret that one place gives away is also known where it stands bare.
#pragma once

#include <set>

#include "base/files.h"
#include "base/json_mapping.h"
#include "gpudiag/commands.h"

namespace gpudiag {

class Redactor {
 public:
  // It knows this machine's name and this user's from the start.
  static Result<Redactor> open(const RedactOptions& options);

  void learn_text(std::string_view text);
  void learn_log(std::string_view text);  // Also from its lines' prefixes.
  void learn_json(const OrderedJson& json, const std::string& key = "");

  std::string text(std::string_view text);
  void json(OrderedJson& json, const std::string& key = "");
  // For a binary file: what is private is overwritten, and nothing moves.
  std::string masked(std::string bytes);

  // For its owner alone. Without a path, nothing is saved.
  Result<> save_key() const;

 private:
  struct Span {
    std::size_t begin;
    std::size_t end;
    std::string kind;
  };

  void learn(const std::string& kind, const std::string& name);
  [[nodiscard]] std::vector<Span> spans_in(std::string_view text) const;
  std::string stand_in(const std::string& kind, const std::string& name);

  RedactOptions options_;
  std::string salt_;
  std::map<std::string, std::string> key_;                 // From each stand-in to its name.
  std::map<std::string, std::string, std::less<>> kinds_;  // Of each name.
  std::set<std::size_t, std::greater<>> lengths_;          // Of those names.
};

}  // namespace gpudiag
