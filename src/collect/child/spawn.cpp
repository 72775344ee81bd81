#include "collect/child/spawn.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/words.h"

namespace gpudiag {
namespace {

std::vector<std::string> changed_environment(const EnvironmentChanges& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Spawned spawn(std::vector<std::string> command, const EnvironmentChanges& changes,
              const std::function<bool()>& prepare) {
  std::vector<std::string> environment = changed_environment(changes);
  const std::vector<char*> argument_pointers = pointers_to(command);
  const std::vector<char*> environment_pointers = pointers_to(environment);

  // An inherited SIG_IGN would have the kernel discard the child's status.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {.error = {errno, std::generic_category()}};
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);

  const pid_t pid = fork();
  if (pid < 0) return {.error = {errno, std::generic_category()}};
  if (pid == 0) {
    static_cast<void>(std::signal(SIGCHLD, inherited));
    if (prepare()) execvpe(argument_pointers[0], argument_pointers.data(), environment_pointers.data());
    const int error = errno;
    _exit(write(to_parent.get(), &error, sizeof error) < 0 ? 126 : 127);
  }

  to_parent = Descriptor();
  int error = 0;
  if (read(from_child.get(), &error, sizeof error) <= 0) return {pid};  // Closed by a successful exec.
  waitpid(pid, nullptr, 0);
  return {.error = {error, std::generic_category()}};
}

bool is_program(const std::string& name) {
  const auto runs = [](const fs::path& path) {
    return type_of(path) == fs::file_type::regular && access(path.c_str(), X_OK) == 0;
  };
  const char* path = std::getenv("PATH");
  if (name.find('/') != std::string::npos) return runs(name);
  return std::ranges::any_of(words::split(path != nullptr ? path : "", ':'),
                             [&](const fs::path& folder) { return runs(folder / name); });
}

Outcome outcome_of(int status) {
  if (WIFEXITED(status)) return {.exit_status = WEXITSTATUS(status)};
  return {.ending = Outcome::Ending::signalled, .signal = WTERMSIG(status)};
}

std::error_code replace_this_process(std::vector<std::string> command) {
  const std::vector<char*> pointers = pointers_to(command);
  execvp(pointers[0], pointers.data());
  return {errno, std::generic_category()};
}

}  // namespace gpudiag
