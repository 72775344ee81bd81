// nvidia-smi does not print its host's name. This follows what a loop over hosts prints above each answer.
#pragma once

#include <string>
#include <string_view>

namespace gpudiag {

class HostTitles {
 public:
  void take(std::string_view line);
  void end_answer() { host_.clear(); }
  // Two strings of JSON that follow each other.
  void take_key_and_value(std::string_view key, std::string_view value);
  // Lines that need be looked at only if an answer follows them.
  void pass_over(std::string_view lines);

  // Whose answer the latest line is in, by a tool such as Ansible or pssh. Empty if none has said.
  [[nodiscard]] const std::string& host() const { return host_in_json_.empty() ? host_ : host_in_json_; }
  // A word on the line above that may be a host's name, as in `== node07 ==`, or a list of them.
  [[nodiscard]] std::string title() const;

 private:
  void catch_up();

  std::string unread_;  // The end of what was passed over.
  std::string host_;
  std::string host_in_json_;  // Until its object ends.
  std::string line_above_;
  std::string latest_line_;
};

}  // namespace gpudiag
