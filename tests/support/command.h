// Runs gpudiag as a user does, and gives tests folders and files.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/scratch_folder.h"
#include "collect/child/supervisor.h"
#include "gpudiag/report.h"

namespace gpudiag::test {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Fails the test with the reason, where there is no value.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

template <typename T>
std::string why_not(const Result<T>& result) {
  return result ? "it succeeded" : result.error().message;
}

inline ScratchFolder scratch() { return must(ScratchFolder::create()); }
inline std::string read(const fs::path& path) { return std::string(must(MappedFile::open(path)).bytes()); }
void write(const fs::path& path, std::string_view bytes);
void write_script(const fs::path& path, const std::string& body);

struct Ran {
  int status = 0;  // 128 + N for a signal.
  std::string out;
  std::string err;

  // Standard output as a report, which must also be valid against the schema.
  [[nodiscard]] Report report() const;
};

Ran run_command(std::vector<std::string> command, EnvironmentChanges environment = {});
Ran gpudiag(std::vector<std::string> arguments, EnvironmentChanges environment = {});

// A copy of gpudiag and its files, whose GPU programs a test can replace with scripts.
class Sandbox {
 public:
  Sandbox();

  [[nodiscard]] fs::path path() const { return folder_.path(); }
  [[nodiscard]] std::string program() const { return path() / "bin/gpudiag"; }
  void replace_case(const std::string& name, const std::string& script) const;
  void replace_load_probe(const std::string& script) const;

 private:
  ScratchFolder folder_;
};

}  // namespace gpudiag::test
