// The decoder against nvdisasm, on every instruction of encodings.cu, for every GPU that the toolkit
// supports.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <regex>

#include "base/bytes.h"
#include "read/sass/arithmetic.h"
#include "read/sass/fault_path.h"
#include "read/sass/opcodes.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

using namespace sass;
using Texts = std::vector<std::string>;

struct Listed {
  std::string text;  // As nvdisasm prints it.
  Texts name;        // "LDG", "E", "64"
  Texts operands;
  std::string guard;
  std::string bytes;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> target;
  Registers written;

  [[nodiscard]] bool has(const char* modifier) const { return std::ranges::count(name, modifier) != 0; }
};

Texts split(std::string_view text, std::string_view separator) {
  Texts parts;
  for (std::size_t end = 0; !text.empty();
       text.remove_prefix(std::min(end + separator.size(), text.size()))) {
    end = std::min(text.find(separator), text.size());
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string replaced(const std::string& text, const char* pattern, const char* by) {
  static std::map<const char*, std::regex> compiled;
  return std::regex_replace(text, compiled.try_emplace(pattern, pattern).first->second, by);
}

Listed parse_instruction(const std::string& line) {
  const std::size_t start = line.find_first_not_of(' ', line.find("*/") + 2);
  Listed listed{.text = line.substr(start, line.find(';') - start),
                .offset = std::stoull(line.substr(line.find("/*") + 2), nullptr, 16)};
  std::string rest = replaced(listed.text, R"(\.reuse| +$)", "");
  const auto take_word = [&] {
    std::string word = rest.substr(0, rest.find(' '));
    rest.erase(0, word.size() + 1);
    return word;
  };
  listed.guard = rest.starts_with('@') ? take_word().substr(1) : "PT";
  listed.name = split(take_word(), ".");
  listed.operands = split(rest, ", ");
  return listed;
}

bool is_instruction(const std::string& line) {
  return line.starts_with("        /*") && line.find(';') != std::string::npos;
}

// The table of live ranges has a column a register, under two rows of digits. ^ and x mark a write.
void add_written_registers(const std::string& table, std::vector<Listed>& all) {
  std::vector<Texts> heading;
  auto listed = all.begin();
  for (const std::string& line : split(table, "\n")) {
    const std::size_t start = line.find("// |");
    if (start == std::string::npos) continue;
    const Texts cells = split(line.substr(start + 4), "|");
    if (cells[0].find("GPR") != std::string::npos) heading.clear();
    if (heading.empty() || heading.back()[0].find('#') == std::string::npos) heading.push_back(cells);
    if (!is_instruction(line)) continue;
    // The table leaves out the padding behind each function.
    listed = std::ranges::find(listed, all.end(), parse_instruction(line).offset, &Listed::offset);
    ASSERT_NE(listed, all.end());
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      const std::string kind = replaced(heading[0][cell], " ", "");
      for (std::size_t at = 0; (at = cells[cell].find_first_of("^x", at)) != std::string::npos; ++at) {
        const std::size_t number =
            std::stoul(std::string{heading[heading.size() - 2][cell][at], heading.back()[cell][at]});
        if (kind == "GPR") listed->written.general.set(number);
        if (kind == "UGPR") listed->written.uniform.set(number);
        if (kind == "PRED") listed->written.predicates.set(number);
        if (kind == "UPRED") listed->written.predicates.set(kFirstUniformPredicate + number);
      }
    }
    ++listed;
  }
}

std::vector<Listed> disassemble(int architecture) {
  const ScratchFolder folder = scratch();
  const std::string cubin = folder.path() / "encodings.cubin";
  const Ran compiled = run_command({NVCC, "-cubin", fmt::format("-arch=sm_{}", architecture),
                                    fs::path(TESTS_DIR) / "sass/encodings.cu", "-o", cubin});
  EXPECT_EQ(compiled.status, 0) << compiled.err;

  std::vector<Listed> all;
  std::map<std::string, std::size_t> labels;
  for (const std::string& line : split(run_command({NVDISASM, "-c", "-hex", cubin}).out, "\n")) {
    if (line.ends_with(':')) labels[line.substr(0, line.size() - 1)] = all.size();
    if (is_instruction(line)) all.push_back(parse_instruction(line));
    if (const std::size_t hex = line.find("/* 0x"); hex != std::string::npos) {
      const std::uint64_t word = std::stoull(line.substr(hex + 3), nullptr, 16);
      all.back().bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
    }
  }
  for (Listed& listed : all) {
    const auto label = labels.find(replaced(listed.text, R"(.*`\((.*)\).*)", "$1"));
    if (label != labels.end() && label->second < all.size()) listed.target = all[label->second].offset;
  }
  add_written_registers(run_command({NVDISASM, "-c", "-plr", "-lrm", "narrow", cubin}).out, all);
  return all;
}

std::string register_name(const char* file, unsigned number) {
  return file + (number == kZeroRegister ? "Z" : std::to_string(number));
}

std::string spelled(Predicate predicate) {
  if (predicate.number >= kFirstUniformPredicate)
    return fmt::format("{}UP{}", predicate.negated ? "!" : "", predicate.number - kFirstUniformPredicate);
  return fmt::format("{}P{}", predicate.negated ? "!" : "",
                     predicate.number == kTruePredicate ? "T" : std::to_string(predicate.number));
}

std::string spelled(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::general:
      return register_name("R", operand.value);
    case Operand::Kind::uniform:
      return register_name("UR", operand.value);
    case Operand::Kind::constant:
      return fmt::format("c[0x0][{:#x}]", operand.value);
    case Operand::Kind::immediate:
      return fmt::format("{:#x}", operand.value);
    case Operand::Kind::special:
      break;
  }
  if (operand.value - 0x21 < 3) return std::string("SR_TID.") + "XYZ"[operand.value - 0x21];
  return operand.value - 0x25 < 3 ? std::string("SR_CTAID.") + "XYZ"[operand.value - 0x25] : "SR";
}

// The same spelling as above: immediates unsigned, and no name for a special register that is not followed.
std::string normal(const std::string& operand) {
  if (operand.starts_with("-0x"))
    return fmt::format("{:#x}", static_cast<std::uint32_t>(std::stoll(operand, nullptr, 16)));
  if (operand.starts_with("SR") && !operand.starts_with("SR_TID.") && !operand.starts_with("SR_CTAID."))
    return "SR";
  return replaced(replaced(operand, R"(\[U?RZ\])", "[0x0]"), R"(\.64$)", "");
}

std::string address_text(const MemoryOperation& operation) {
  Texts terms;
  if (operation.base != kZeroRegister)
    terms.push_back(register_name("R", operation.base) +
                    (operation.scale > 1 ? fmt::format(".X{}", operation.scale) : ""));
  if (operation.uniform != kZeroRegister) terms.push_back(register_name("UR", operation.uniform));
  if (operation.offset != 0) terms.push_back(fmt::format("{:#x}", operation.offset));
  return fmt::format("[{}]", terms.empty() ? "RZ" : fmt::to_string(fmt::join(terms, "+")));
}

void check_memory(const Listed& listed, const std::optional<MemoryOperation>& operation) {
  using enum AccessKind;
  using enum MemorySpace;
  static const std::map<std::string, std::pair<AccessKind, MemorySpace>> kinds = {
      {"LD", {read, generic}},     {"LDG", {read, global}},     {"LDS", {read, shared}},
      {"LDL", {read, local}},      {"LDGSTS", {read, global}},  {"ST", {write, generic}},
      {"STG", {write, global}},    {"STS", {write, shared}},    {"STL", {write, local}},
      {"ATOM", {atomic, generic}}, {"ATOMG", {atomic, global}}, {"ATOMS", {atomic, shared}},
      {"RED", {atomic, global}},   {"REDG", {atomic, global}}};
  ASSERT_EQ(operation.has_value(), kinds.contains(listed.name[0]));
  if (!operation) return;
  EXPECT_EQ(std::pair(operation->kind, operation->space), kinds.at(listed.name[0]));

  const std::string address = replaced(listed.text, R"(.*(\[.*\]).*)", "$1");
  EXPECT_EQ(address_text(*operation), replaced(address, R"(\.64|\.U32|\.reuse)", ""));
  if (operation->base != kZeroRegister) {
    EXPECT_EQ(operation->wide_base, listed.has("E") && address.find(".U32") == std::string::npos);
  }
  std::uint32_t size = 4;
  for (const auto& [modifier, bytes] : std::map<const char*, std::uint32_t>{
           {"U8", 1}, {"S8", 1}, {"U16", 2}, {"S16", 2}, {"64", 8}, {"S64", 8}, {"F64", 8}, {"128", 16}}) {
    if (listed.has(modifier)) size = bytes;
  }
  EXPECT_EQ(operation->size, size);
}

void check_flow(const Listed& listed, const Instruction& instruction) {
  using enum Flow::Kind;
  static const std::map<std::string, Flow::Kind> kinds = {
      {"BRA", branch},          {"CALL", call}, {"EXIT", exit},    {"BSSY", diverge}, {"BSYNC", reconverge},
      {"WARPSYNC", reconverge}, {"BPT", trap},  {"RET", anywhere}, {"BRX", anywhere}};
  const Flow flow = instruction.flow();
  if (flow.kind != anywhere) {
    EXPECT_EQ(flow.kind, kinds.contains(listed.name[0]) ? kinds.at(listed.name[0]) : next);
  }
  if (flow.distance) {
    EXPECT_EQ(listed.offset + kInstructionBytes + static_cast<std::uint64_t>(*flow.distance), listed.target);
  }
  if (flow.kind == branch) {
    EXPECT_EQ(flow.plain, listed.operands.size() == 1 && !listed.has("DIV") && !listed.has("CONV"));
  }
  EXPECT_EQ(spelled(instruction.guard()), replaced(listed.guard, "U", ""));
}

void check_move_by_halves(const Listed& listed, const Arithmetic& decoded) {
  const auto half = [](std::uint32_t bits) {
    const int exponent = static_cast<int>(bits >> 10U & 0x1fU);
    const double size = std::ldexp((bits & 0x3ffU) + (exponent == 0 ? 0 : 0x400), std::max(exponent, 1) - 25);
    return (bits & 0x8000U) != 0 ? -size : size;
  };
  EXPECT_EQ(decoded.kind, Arithmetic::Kind::move);
  EXPECT_THAT(listed.operands,
              ElementsAre(spelled(decoded.destination), "-RZ", "RZ", testing::_, testing::_));
  EXPECT_EQ(half(decoded.operands.at(0).value >> 16U), std::stod(listed.operands.at(3)));
  EXPECT_EQ(half(decoded.operands.at(0).value), std::stod(listed.operands.at(4)));
}

void check_arithmetic(const Listed& listed, const Arithmetic& decoded) {
  using enum Arithmetic::Kind;
  Texts values;
  Texts predicates;
  for (const std::string& operand : listed.operands)
    (replaced(operand, "^!?U?P.*", "").empty() ? predicates : values)
        .push_back(replaced(normal(operand), "UPT", "PT"));
  Texts ours;
  if (decoded.kind != compare) ours.push_back(spelled(decoded.destination));
  for (const Operand& operand : decoded.operands) ours.push_back(spelled(operand));
  if (decoded.kind == shift_add || decoded.kind == shift_add_high)
    ours.push_back(fmt::format("{:#x}", decoded.shift));
  if (decoded.kind == logic) ours.push_back(fmt::format("{:#x}", decoded.table));
  EXPECT_EQ(ours, values);
  EXPECT_EQ(decoded.words, listed.has("128") ? 4 : 1U + (listed.has("64") || listed.has("WIDE") ? 1 : 0));

  ours.clear();
  if (decoded.carry_out != kTruePredicate) {
    EXPECT_EQ(spelled(Predicate{decoded.carry_out}), predicates.at(0));
  }
  EXPECT_EQ(listed.has("X"), !decoded.carries_in.empty());
  for (const Predicate carry : decoded.carries_in) ours.push_back(spelled(carry));
  if (decoded.kind == select || decoded.kind == compare) ours.push_back(spelled(decoded.condition));
  EXPECT_EQ(ours,
            Texts(predicates.end() - std::min(std::ssize(ours), std::ssize(predicates)), predicates.end()));

  const Texts relations = {"F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"};
  if (decoded.kind == compare) {
    EXPECT_EQ(fmt::format("ISETP.{}{}.AND", relations.at(decoded.table), decoded.is_signed ? "" : ".U32"),
              fmt::to_string(fmt::join(listed.name, ".")));
  } else if (decoded.kind == funnel_shift) {
    EXPECT_EQ(fmt::format("SHF.{}.{}{}{}", decoded.rightwards ? 'R' : 'L', decoded.is_signed ? 'S' : 'U',
                          decoded.shift == 32 ? 32 : 64, decoded.upper_half ? ".HI" : ""),
              replaced(fmt::to_string(fmt::join(listed.name, ".")), "^U", ""));
  } else if (decoded.kind == multiply_wide) {
    EXPECT_EQ(decoded.is_signed, !listed.has("U32"));
  } else {
    EXPECT_EQ(decoded.kind == shift_add_high, listed.has("HI"));
  }
}

class Decoder : public testing::TestWithParam<int> {};

TEST_P(Decoder, agrees_with_nvdisasm) {
  if (!is_known_architecture(GetParam())) GTEST_SKIP() << "gpudiag claims nothing of this GPU's code";
  std::size_t accesses = 0;
  std::size_t calculations = 0;
  for (const Listed& listed : disassemble(GetParam())) {
    SCOPED_TRACE(listed.text);
    const Instruction instruction(listed.bytes, GetParam());
    check_memory(listed, instruction.memory());
    check_flow(listed, instruction);
    accesses += instruction.memory() ? 1U : 0U;
    if (const std::optional<Arithmetic> arithmetic = decode_arithmetic(instruction)) {
      (listed.name[0] == "HFMA2" ? check_move_by_halves : check_arithmetic)(listed, *arithmetic);
      ++calculations;
    }
    Registers written = instruction.may_write();
    written |= listed.written;
    EXPECT_EQ(written.general, instruction.may_write().general);
    EXPECT_EQ(written.uniform, instruction.may_write().uniform);
    EXPECT_EQ(written.predicates, instruction.may_write().predicates);
  }
  EXPECT_GT(accesses, 200U);
  EXPECT_GT(calculations, 700U);
}

INSTANTIATE_TEST_SUITE_P(Sm, Decoder, testing::Values(SUPPORTED_GPUS), testing::PrintToStringParamName());

TEST(UnknownEncoding, is_no_access_and_may_write_anything) {
  const Instruction unknown(std::string(kInstructionBytes, '\xff'), 90);
  EXPECT_FALSE(unknown.memory());
  EXPECT_FALSE(decode_arithmetic(unknown));
  EXPECT_TRUE(unknown.may_write().general.all());
}

}  // namespace
}  // namespace gpudiag::test
