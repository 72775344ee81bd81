// dump-fuzz SEED RUNS DUMP...: damages real dumps, and takes each from its bytes to text under ASan and
// UBSan. A sanitizer's report, a large allocation or a run of ten seconds ends it, with the run's number.
#include <elf.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <map>
#include <random>
#include <span>

#include "base/bytes.h"
#include "base/files.h"
#include "diagnose/process/dump_rules.h"
#include "read/dump/reader.h"
#include "render/finding_text.h"

// NOLINTBEGIN(readability-identifier-naming): the sanitizers look for these names.
extern "C" const char* __asan_default_options() { return "max_allocation_size_mb=256:handle_abort=1"; }
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1"; }
namespace {
std::uint64_t run_seed = 0;
}
extern "C" void __asan_on_error() {
  std::cerr << "to repeat this run alone, give the seed " << run_seed << " and 1 run\n";
}
// NOLINTEND(readability-identifier-naming)

namespace gpudiag {
namespace {

class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return limit == 0 ? 0 : random_() % limit; }

  void damage(std::span<char> dump) {
    // Several changes in one place get further than the same number spread out.
    const std::span<char> place = part_of(dump);
    for (std::size_t left = 1 + below(12); left > 0; --left) change(below(4) == 0 ? part_of(dump) : place);
  }

 private:
  // The header, the table of sections, or one section, and so on inside a cubin. Each kind of section is as
  // likely as any other, or registers would take nearly all the damage.
  std::span<char> part_of(std::span<char> elf) {
    const std::string_view bytes(elf.data(), elf.size());
    const auto header = load<Elf64_Ehdr>(bytes);
    const std::string_view table = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    std::map<std::uint32_t, std::vector<std::size_t>> by_type;
    for (std::size_t i = 0; i < table.size() / sizeof(Elf64_Shdr); ++i)
      by_type[load_at<Elf64_Shdr>(table, i).sh_type].push_back(i);
    if (by_type.empty() || below(30) == 0) return elf.first(std::min(elf.size(), sizeof header));

    const auto& indices =
        std::next(by_type.begin(), static_cast<std::ptrdiff_t>(below(by_type.size())))->second;
    const std::size_t index = indices[below(indices.size())];
    if (below(4) == 0) return elf.subspan(header.e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
    const auto section = load_at<Elf64_Shdr>(table, index);
    const std::string_view held = slice(bytes, section.sh_offset, section.sh_size);
    if (held.empty() || held.size() == elf.size()) return elf;
    const std::span<char> inner = elf.subspan(section.sh_offset, held.size());
    if (held.starts_with(ELFMAG)) return part_of(inner);
    return header.e_type == ET_CORE && below(2) == 0 ? part_of(elf) : inner;
  }

  void change(std::span<char> place) {
    const std::array<std::uint64_t, 8> values = {0,          1,         ~0UL,           ~0UL >> 1U,
                                                 1UL << 31U, below(64), below(1 << 20), random_()};
    const std::size_t width = std::size_t{1} << below(4);
    if (place.size() < width) return;
    char* at = &place[below(place.size() / width) * width];
    if (below(3) == 0) {
      *at = static_cast<char>(*at ^ 1 << below(8));
    } else {
      std::memcpy(at, &values.at(below(values.size())), width);
    }
  }

  std::mt19937_64 random_;
};

bool finds_a_line(std::string_view bytes) {
  const Result<Dump> dump = read_dump(bytes);
  if (!dump) return false;
  const Finding finding = judge_dump({.dump = *dump});
  Page page(false);
  put_finding(page, finding, "error", Ink::red);
  return !finding.source.empty();
}

int fuzz(std::span<char*> arguments) {
  std::vector<MappedFile> dumps;
  for (const char* path : arguments.subspan(2)) dumps.push_back(std::move(*MappedFile::open(path)));
  const std::uint64_t runs = std::stoull(arguments[1]);
  std::uint64_t lines = 0;
  static_cast<void>(std::signal(SIGALRM, [](int /*number*/) { std::abort(); }));
  for (std::uint64_t run = 0; run < runs; ++run) {
    alarm(10);
    Mutator mutator(run_seed = std::stoull(arguments[0]) + run);
    std::string_view whole = dumps[mutator.below(dumps.size())].bytes();
    if (mutator.below(8) == 0) whole = whole.substr(0, mutator.below(whole.size()));
    std::vector<char> bytes(whole.begin(), whole.end());  // Of the exact size, so that ASan guards its end.
    mutator.damage(bytes);
    lines += finds_a_line({bytes.data(), bytes.size()}) ? 1U : 0U;
  }
  std::cout << lines << " of " << runs << " damaged dumps still gave a source line\n";
  return lines > runs / 4 ? 0 : 1;  // Otherwise the damage is too heavy to reach the deeper code.
}

}  // namespace
}  // namespace gpudiag

int main(int argc, char** argv) try {
  if (argc > 3) return gpudiag::fuzz(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  std::cerr << "usage: dump-fuzz SEED RUNS DUMP...\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "seed " << run_seed << ": " << error.what() << '\n';
  return 1;
}
