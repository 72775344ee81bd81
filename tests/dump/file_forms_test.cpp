// The forms in which a dump arrives: compressed, from another driver, cut off, or no dump at all.
#include <cudacoredump.h>

#include "base/installation.h"
#include "support/dumps.h"

namespace gpudiag::test {
namespace {

std::string findings_in(std::string_view dump) {
  return render_json({.findings = explain_bytes(dump).report().findings});
}

// The dump as a driver with other rows would have written it.
std::string with_rows(std::string dump, const std::function<std::size_t(const Elf64_Shdr&)>& row_bytes) {
  change_sections(dump, [&](Elf64_Shdr& section) {
    if (section.sh_entsize < sizeof(std::uint64_t)) return;
    const std::string rows = dump.substr(section.sh_offset, section.sh_size);
    const std::size_t wanted = row_bytes(section);
    section.sh_offset = dump.size();
    for (std::size_t at = 0; at < rows.size(); at += section.sh_entsize) {
      std::string row = rows.substr(at, section.sh_entsize);
      row.resize(std::max(wanted, std::size_t{200}), '\0');
      dump += row.substr(0, wanted);
    }
    section.sh_size = dump.size() - section.sh_offset;
    section.sh_entsize = wanted;
  });
  return dump;
}

TEST(DumpFile, opens_compressed_as_it_is) {
  const ScratchFolder folder = scratch();
  write(folder.path() / "plain", plain_dump("inlined"));
  for (const char* packer : {"gzip", "xz", "zstd"}) {
    const std::string packed = run_command({"/usr/bin/env", packer, "-c", folder.path() / "plain"}).out;
    EXPECT_EQ(findings_in(packed), findings_in(plain_dump("inlined"))) << packer;
    const Ran cut = explain_bytes(packed.substr(0, packed.size() / 2));
    EXPECT_THAT(cut.out + cut.err, HasSubstr("cut off")) << packer;
  }
}

TEST(DumpFile, with_longer_or_shorter_rows_gives_the_same_finding) {
  const std::string dump = plain_dump("inlined");
  EXPECT_EQ(findings_in(with_rows(dump, [](const Elf64_Shdr& section) { return section.sh_entsize + 72; })),
            findings_in(dump));
  const std::map<std::uint32_t, std::size_t> old_rows = {
      {CUDBG_SHT_GRID_TABLE, offsetof(CudbgGridTableEntry, clusterDimX)},
      {CUDBG_SHT_SM_TABLE, 8},
      {CUDBG_SHT_CTA_TABLE, offsetof(CudbgCTATableEntry, clusterIdxX)},
      {CUDBG_SHT_WP_TABLE, offsetof(CudbgWarpTableEntry, numRegs)}};
  const auto older = [&](const Elf64_Shdr& section) {
    return old_rows.contains(section.sh_type) ? old_rows.at(section.sh_type) : section.sh_entsize;
  };
  EXPECT_EQ(findings_in(with_rows(dump, older)), findings_in(dump));
}

TEST(DumpFile, with_extended_section_numbering_gives_the_same_finding) {
  std::string dump = plain_dump("inlined");
  auto header = load<Elf64_Ehdr>(dump);
  overwrite(dump, header.e_shoff, Elf64_Shdr{.sh_size = header.e_shnum, .sh_link = header.e_shstrndx});
  header.e_shnum = 0;
  header.e_shstrndx = SHN_XINDEX;
  overwrite(dump, 0, header);
  EXPECT_EQ(findings_in(dump), findings_in(plain_dump("inlined")));
}

TEST(DumpFile, of_an_unknown_gpu_keeps_its_line_and_claims_no_access) {
  std::string dump = plain_dump("inlined");
  change_sections(dump, [&](const Elf64_Shdr& section) {
    if (section.sh_type == CUDBG_SHT_RELF_IMG)
      overwrite(dump, section.sh_offset + offsetof(Elf64_Ehdr, e_flags), std::uint32_t{0xc8c8});
  });
  const Finding finding = explain_bytes(dump).report().findings.at(0);
  EXPECT_EQ(finding.source.at(1).line, 12U);
  EXPECT_FALSE(finding.access);
  EXPECT_FALSE(finding.thread.value().index);
}

TEST(DumpFile, that_is_cut_off_anywhere_says_so_and_claims_nothing_untrue) {
  const std::string dump = plain_dump("inlined");
  int with_line = 0;
  for (std::size_t size = dump.size() - 1; size > sizeof(Elf64_Ehdr);
       size -= std::min(size, dump.size() / 60)) {
    SCOPED_TRACE(size);
    const Ran ran = explain_bytes(dump.substr(0, size));
    EXPECT_THAT(ran.status, testing::AnyOf(1, 3));
    const Finding finding = ran.report().findings.at(0);
    EXPECT_THAT(finding.notes, Contains(HasSubstr("cut off")));
    EXPECT_THAT(finding.code, testing::AnyOf("illegal-address", "incomplete"));
    EXPECT_EQ(finding.thread.value_or(Thread()).index.value_or(Dim3{3, 5, 0}), (Dim3{3, 5, 0}));
    if (finding.source.empty()) continue;
    EXPECT_EQ(finding.source.at(1).line, 12U);
    ++with_line;
  }
  EXPECT_GT(with_line, 10);  // The cubins take up most of the file, and come first.
}

TEST(DumpFile, that_is_another_elf_file_is_named_for_what_it_is) {
  const auto refusal = [](std::string_view bytes) {
    const Ran ran = explain_bytes(bytes);
    EXPECT_EQ(ran.status, 2);
    return ran.err;
  };
  std::string program = read(installation::node_probe());
  EXPECT_THAT(refusal(program), HasSubstr("a program or a shared library"));
  overwrite(program, offsetof(Elf64_Ehdr, e_type), std::uint16_t{ET_CORE});
  EXPECT_THAT(refusal(program), HasSubstr("a host process's core file"));
  EXPECT_THAT(refusal(read(TESTS_BUILD_DIR "/printing.cubin")), HasSubstr("a cubin"));
  EXPECT_THAT(refusal(program.substr(0, 20)), HasSubstr("cut off inside its header"));
}

}  // namespace
}  // namespace gpudiag::test
