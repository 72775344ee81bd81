// Reads the text of `nvidia-smi -q`, and of an `nvidia-smi nvlink --status` after it, as a bug report has
// them. It goes by the headings, since pasting often loses the indentation.
#pragma once

#include "read/capture/smi_query.h"

namespace gpudiag {

class SmiText {
 public:
  // Whether this line begins a query other than the one that is being read.
  [[nodiscard]] bool is_outdated_by(std::string_view line) const;

  // A header that counts GPUs has come, and no GPU after it.
  [[nodiscard]] bool has_a_bare_header() const;
  // No field of a GPU has followed the header yet.
  [[nodiscard]] bool has_only_begun() const { return query_.gpus.empty() || !has_a_field_; }

  // `line` has no blanks at its ends. Returns whether it is a field, or begins a GPU.
  bool take(std::string_view line);

  // The query so far. What has been read of the next one stays.
  SmiQuery finish();

 private:
  bool take_gpu(const std::string& address);
  void take_heading(const std::string& heading);
  void take_field(const std::string& label, std::string_view value);
  bool take_link(std::string_view line);
  void forget_cut_links();

  SmiQuery query_;
  SmiFields next_node_;  // From the last header on, until a GPU follows it.
  std::optional<std::size_t> open_gpu_;
  std::optional<std::size_t> linked_gpu_;
  bool has_a_field_ = false;  // Of the last GPU.
  std::string heading_;
  std::string period_;  // "volatile" or "aggregate".
};

}  // namespace gpudiag
