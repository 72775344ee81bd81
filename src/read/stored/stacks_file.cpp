#include "read/stored/stacks_file.h"

#include "contract/live_folder.h"
#include "read/stored/evidence_json.h"

namespace gpudiag {

struct StacksFile {
  std::vector<Whereabouts> stacks;
};

void fields(auto& field, Is<StacksFile> auto& file) { field("stacks", file.stacks); }

void write_stacks(const fs::path& live_folder, int pid, const std::vector<Whereabouts>& stacks) {
  static_cast<void>(
      write_evidence_file(live_folder / fmt::format("{}.0.{}", pid, live::kStacks), StacksFile{stacks}));
}

std::vector<Whereabouts> read_stacks(const fs::path& file) {
  Result<StacksFile> read = read_evidence_file<StacksFile>(file);
  return read ? std::move(read->stacks) : std::vector<Whereabouts>();
}

}  // namespace gpudiag
