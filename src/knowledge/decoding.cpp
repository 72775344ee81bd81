#include "knowledge/decoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/words.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestCapture = 200;
const Pattern kArchitecture = R"((?P<major>\d{1,2}?)\.?(?P<minor>\d)[af]?$)";

using Table = std::map<std::string_view, std::string_view>;

std::string looked_up(const Table& table, const std::string& key, std::string_view otherwise) {
  return std::string(table.contains(key) ? table.at(key) : otherwise);
}

std::string cuda_version(const std::string& text) {
  const std::optional<int> number = words::to_number<int>(text);
  return number >= 1000 ? fmt::format("{}.{}", *number / 1000, *number % 1000 / 10) : text;
}

// cuDNN 9 gave the minor version another digit.
std::string cudnn_version(const std::string& text) {
  const std::optional<int> number = words::to_number<int>(text);
  if (!number || *number < 1000) return text;
  const int major = *number >= 90'000 ? 10'000 : 1000;
  return fmt::format("{}.{}.{}", *number / major, *number % major / 100, *number % 100);
}

std::string driver_for(const std::string& cuda) {
  static const Table branches = {
      {"10.0", "410"}, {"10.1", "418"}, {"10.2", "440"}, {"11.0", "450"}, {"11.1", "455"},
      {"11.2", "460"}, {"11.3", "465"}, {"11.4", "470"}, {"11.5", "495"}, {"11.6", "510"},
      {"11.7", "515"}, {"11.8", "520"}, {"12.0", "525"}, {"12.1", "530"}, {"12.2", "535"},
      {"12.3", "545"}, {"12.4", "550"}, {"12.5", "555"}, {"12.6", "560"}, {"12.7", "565"},
      {"12.8", "570"}, {"12.9", "575"}, {"13.0", "580"}, {"13.1", "590"}, {"13.2", "595"}};
  const std::string branch = looked_up(branches, cuda_version(cuda), "");
  return branch.empty() ? "a driver for CUDA " + cuda_version(cuda) : "driver " + branch + " or later";
}

// Since CUDA 11 the two count alike, but for one step.
std::string cuda_of_ptx(const std::string& isa) {
  const int number = architecture_in(isa);
  if (number < 70) return "a CUDA before 11";
  const int minor = number % 10 + (number >= 86 && number < 90 ? 1 : 0);
  return fmt::format("CUDA {}.{}", number / 10 + 4, minor);
}

// By the numbers of libibverbs' `ibv_wc_status`.
std::string infiniband_status(const std::string& status) {
  static const Table meanings = {{"1", "a message had the wrong length"},
                                 {"2", "the adapter found its queue in a bad state"},
                                 {"4", "the adapter could not reach this node's memory"},
                                 {"5", "the transfer was flushed after an earlier error"},
                                 {"9", "the peer found the request invalid"},
                                 {"10", "the peer's adapter could not reach its memory"},
                                 {"11", "the peer's adapter could not finish the transfer"},
                                 {"12", "the peer did not answer, though it was tried again and again"},
                                 {"13", "the peer was not ready to receive"}};
  return looked_up(meanings, status, "the transfer failed");
}

std::string decoded(std::string_view form, const std::string& text) {
  if (form == "cuda") return cuda_version(text);
  if (form == "cudnn") return cudnn_version(text);
  if (form == "driver") return driver_for(text);
  if (form == "ptx") return cuda_of_ptx(text);
  if (form == "toolkit") return toolkits_for(architecture_in(text));
  if (form == "lower") return words::lower(text);
  if (form == "ib") return infiniband_status(text);
  if (form == "seconds") return fmt::format("{} s", words::to_number<std::uint64_t>(text).value_or(0) / 1000);
  return text;
}

}  // namespace

std::string filled(std::string_view text, const Captures& captures) {
  std::string result;
  for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const std::size_t close = text.find('}');
    const std::vector<std::string_view> field = words::split(text.substr(open + 1, close - open - 1), ':');
    const auto capture = captures.find(std::string(field.at(0)));
    result += text.substr(0, open);
    if (capture != captures.end())
      result += decoded(field.size() > 1 ? field[1] : "", capture->second.substr(0, kLongestCapture));
    text.remove_prefix(close + 1);
  }
  result += text;
  return result.ends_with(": ") ? result.substr(0, result.size() - 2) : result;
}

int architecture_in(std::string_view name) {
  const Match match = kArchitecture.find(name).value_or(Match());
  return words::to_number<int>(match["major"] + match["minor"]).value_or(0);
}

std::string toolkits_for(int architecture) {
  static const std::map<int, std::string_view> releases = {
      {20, "8.0 or earlier"},  {21, "8.0 or earlier"},  {30, "10.2 or earlier"}, {32, "10.2 or earlier"},
      {35, "11.8 or earlier"}, {37, "11.8 or earlier"}, {50, "12.9 or earlier"}, {52, "12.9 or earlier"},
      {53, "12.9 or earlier"}, {60, "8.0 to 12.9"},     {61, "8.0 to 12.9"},     {62, "8.0 to 12.9"},
      {70, "9.0 to 12.9"},     {72, "10.0 to 12.9"},    {75, "10.0 or later"},   {80, "11.0 or later"},
      {86, "11.1 or later"},   {87, "11.4 or later"},   {88, "13.0 or later"},   {89, "11.8 or later"},
      {90, "11.8 or later"},   {100, "12.8 or later"},  {101, "12.8 or 12.9"},   {103, "12.9 or later"},
      {110, "13.0 or later"},  {120, "12.8 or later"},  {121, "12.9 or later"}};
  const auto found = releases.find(architecture);
  return found == releases.end() ? "another release of CUDA" : fmt::format("CUDA {}", found->second);
}

}  // namespace gpudiag
