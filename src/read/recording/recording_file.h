// The sections of a recording, with every offset checked.
#pragma once

#include <string_view>
#include <vector>

#include "contract/recording_format.h"
#include "gpudiag/recording.h"
#include "gpudiag/result.h"

namespace gpudiag {

class RecordingFile {
 public:
  // The sections that an older version lacks are empty.
  static Result<RecordingFile> open(std::string_view bytes);

  // The entries in use, as far as the file holds them.
  [[nodiscard]] std::string_view section(std::size_t index) const {
    return slice(bytes, header.sections[index].offset, used_bytes(index));
  }
  [[nodiscard]] bool is_whole(std::size_t index) const { return section(index).size() == used_bytes(index); }

  template <typename Entry>
  [[nodiscard]] std::vector<Entry> entries(format::SectionIndex index) const {
    const std::size_t step = header.sections[index].entry_bytes;
    std::vector<Entry> all;
    for (std::string_view rest = section(index); rest.size() >= step; rest.remove_prefix(step))
      all.push_back(load<Entry>(rest));
    return all;
  }

  [[nodiscard]] std::string_view text(format::TextRef reference) const;
  // Empty for 0, and for a number that it does not have.
  [[nodiscard]] ReturnAddresses site(std::uint32_t number) const;

  std::string_view bytes;
  format::Header header;

 private:
  [[nodiscard]] std::uint64_t used_bytes(std::size_t index) const;
};

ReturnAddresses site_of(const format::Frames& frames);

}  // namespace gpudiag
