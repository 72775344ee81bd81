// `explain` on the output of `nvidia-smi -q`. The two fixtures are an H100's, with driver 580.
#include <fmt/format.h>

#include <random>

#include "base/json_mapping.h"
#include "base/pattern.h"
#include "base/words.h"
#include "support/checks.h"
#include "support/exec.h"

namespace gpudiag::test {
namespace {

using enum Status;

// In the last place that has it.
std::string with_changed(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.rfind(from), from.size(), to);
}

// The real GPU, and a copy of it at another address.
std::string two_gpus(const std::string& form) {
  const std::string one = read(TESTS_DIR "/fixtures/captures/h100." + form);
  const std::size_t begin = one.find(form == "xml" ? "\t<gpu id" : "GPU 0000");
  const std::size_t end = form == "xml" ? one.find("</nvidia_smi_log>") : one.size();
  std::string second = one.substr(begin, end - begin);
  Pattern("00:06\\.0").replace_all(second, "4B:00.0");
  Pattern("a0a0").replace_all(second, "a1a1");
  const std::string head = one.substr(0, begin);
  return with_changed(head, form == "xml" ? ">1<" : ": 1", form == "xml" ? ">2<" : ": 2") +
         one.substr(begin, end - begin) + second + one.substr(end);
}

struct SmiField {
  std::string tag;
  std::string label;
  std::string value;
};

// Of the second GPU.
std::string with_field(const std::string& form, std::string text, const SmiField& field) {
  const std::string name = form == "xml" ? "<" + field.tag + ">" : "    " + field.label + "  ";
  const std::size_t place = text.find(name, text.find("4B:00.0"));
  const std::size_t begin = form == "xml" ? place + name.size() : text.find(": ", place) + 2;
  return text.replace(begin, text.find_first_of("<\n", begin) - begin, field.value);
}

std::string with_each_line(const std::string& text, const std::string& before,
                           const std::string& after = "\n") {
  std::string lines;
  for (const std::string_view line : words::split(text, '\n'))
    lines.append(before).append(line).append(after);
  return lines;
}

class Captured : public testing::TestWithParam<std::string> {
 protected:
  Report explained(const std::string& text, const std::string& name = "capture") {
    return gpudiag({"explain", "--json", save(name, text)}).report();
  }

  fs::path save(const fs::path& name, const std::string& text) {
    fs::create_directories((folder() / name).parent_path());
    write(folder() / name, text);
    return folder() / name;
  }

  static std::string well() { return two_gpus(GetParam()); }
  static std::string with(const SmiField& field) { return with_field(GetParam(), well(), field); }
  static std::string sick() { return with({"remapped_row_failure", "Remapping Failure Occurred", "Yes"}); }
  [[nodiscard]] fs::path folder() const { return folder_.path(); }

 private:
  ScratchFolder folder_ = scratch();
};

INSTANTIATE_TEST_SUITE_P(Form, Captured, testing::Values("txt", "xml"),
                         [](const auto& form) { return form.param; });

TEST_P(Captured, node_passes_when_well_and_skips_what_is_not_there) {
  const Report report = explained(well());
  EXPECT_EQ(report.verdict.status, pass);
  EXPECT_THAT(report.verdict.summary, HasSubstr("2 GPUs read from a capture"));
  EXPECT_EQ(report.node.value().driver.value().version, "580.178.04");
  const Gpu gpu = report.node.value().gpus.at(1);
  EXPECT_EQ(gpu.name, "NVIDIA H100 80GB HBM3");
  EXPECT_EQ(gpu.pci_address, "0000:4B:00.0");
  EXPECT_EQ(gpu.serial, "1650000000000");
  for (const char* check : {"ecc", "memory-repair", "recovery", "clocks", "temperature", "pcie-replays"})
    EXPECT_EQ(result_of(report, check, 1).status, pass) << check;
  for (const char* check : {"xids", "nvlink", "processes"})
    EXPECT_EQ(result_of(report, check, 1).detail, "the capture does not hold it") << check;
}

TEST_P(Captured, node_fails_for_one_field_on_that_gpu) {
  for (const auto& [field, check, status] : std::vector<std::tuple<SmiField, std::string, Status>>{
           {{"dram_uncorrectable", "DRAM Uncorrectable", "2"}, "ecc", fail},
           {{"sram_uncorrectable_secded", "SRAM Uncorrectable SEC-DED", "1"}, "ecc", fail},
           {{"dram_uncorrectable", "DRAM Uncorrectable", "Unknown Error"}, "ecc", warn},
           {{"remapped_row_failure", "Remapping Failure Occurred", "Yes"}, "memory-repair", fail},
           {{"remapped_row_unc", "Uncorrectable Error", "600"}, "memory-repair", fail},
           {{"unrepairable_memory", "Unrepairable Memory", "Yes"}, "memory-repair", fail},
           {{"tpc_repair_pending", "TPC Repair Pending", "Yes"}, "memory-repair", warn},
           {{"clocks_event_reason_hw_slowdown", "HW Slowdown", "Active"}, "clocks", fail},
           {{"gpu_temp_tlimit", "GPU T.Limit Temp", "-3 C"}, "temperature", fail},
           {{"gpu_recovery_action", "GPU Recovery Action", "Reset"}, "recovery", fail},
           {{"state", "State", "In Progress"}, "fabric", fail},
           {{"fan_speed", "Fan Speed", "GPU requires reset"}, "gpu-access", fail},
           {{"gpu_temp", "GPU Current Temp", "GPU is lost"}, "gpu-access", fail}}) {
    SCOPED_TRACE(field.label + " " + field.value);
    const Report report = explained(with(field));
    EXPECT_EQ(report.verdict.status, status);
    ASSERT_EQ(report.findings.size(), 1U);
    EXPECT_EQ(report.findings[0].check, check);
    EXPECT_THAT(report.findings[0].message, testing::StartsWith("GPU 1: "));
  }
}

TEST_P(Captured, fabric_is_judged_by_its_summary_and_by_each_flag) {
  const std::string joined =
      with_field(GetParam(), with({"state", "State", "Completed"}), {"status", "Status", "Success"});
  EXPECT_EQ(result_of(explained(joined), "fabric", 1).status, pass);
  for (const auto& [field, status] :
       std::vector<std::pair<SmiField, Status>>{{{"summary", "Summary", "Unhealthy"}, fail},
                                                {{"status", "Status", "Not Supported"}, fail},
                                                {{"route_unhealthy", "Route Unhealthy", "True"}, fail},
                                                {{"bandwidth", "Bandwidth", "Degraded"}, warn}})
    EXPECT_EQ(result_of(explained(with_field(GetParam(), joined, field)), "fabric", 1).status, status)
        << field.label;
}

TEST_P(Captured, text_as_people_save_it_gives_the_same_result) {
  std::string flat = sick();
  Pattern("(?m)^[ \\t]+").replace_all(flat, "");
  std::string squeezed = sick();
  Pattern("[ \\t]+").replace_all(squeezed, " ");
  std::string numbered;
  std::string timed;
  const std::string plain = sick();
  for (int i = 0; const std::string_view line : words::split(plain, '\n')) {
    numbered += fmt::format("{}:{}\n", ++i, line);
    timed += fmt::format("[{:g}] {}\n", 9.5 + i / 100.0, line);
  }
  const Report clean = explained(sick());
  for (const std::string& saved :
       {with_each_line(sick(), "", "\r\n"), with_each_line(sick(), "", "\n\n"),
        with_each_line(sick(), "\x1b[32m", "\x1b[0m\n"), with_each_line(sick(), "> "),
        with_each_line(sick(), "3: "), with_each_line(sick(), "2026-01-31T04:05:06.1234567Z "),
        "\xef\xbb\xbf" + sick(), "Our GPUs, as asked\n\n```\n" + sick() + "```\nThanks\n", flat, squeezed,
        numbered, timed, std::string(9 << 20, '\n') + sick()}) {
    const Report report = explained(saved);
    EXPECT_EQ(report.verdict.summary, clean.verdict.summary) << saved.substr(0, 80);
    EXPECT_EQ(result_of(report, "temperature", 1).value, result_of(clean, "temperature", 1).value);
  }
}

TEST_P(Captured, node_never_passes_where_the_capture_is_cut_off_or_cannot_be_read) {
  const std::string whole = well();
  const std::size_t first = whole.find(GetParam() == "xml" ? "<gpu_temp>" : "GPU Current Temp");
  const std::size_t last = whole.rfind(GetParam() == "xml" ? "</gpu>" : "    Fabric");
  std::mt19937 random(14);  // NOLINT(cert-msc51-cpp): seeded, so that a failure repeats.
  for (int i = 0; i < 12; ++i) {
    const std::size_t size = first + random() % (last - first);
    EXPECT_EQ(explained(whole.substr(0, size)).verdict.status, unknown) << size;
  }
  EXPECT_THAT(explained(with({"dram_uncorrectable", "DRAM Uncorrectable", "many"})).verdict.summary,
              HasSubstr("`many`"));
  EXPECT_EQ(explained(sick().substr(0, last - 50)).findings.at(0).code, "row-remap-failure");
}

TEST_P(Captured, hosts_join_into_a_fleet_by_their_files_folders_labels_or_titles) {
  const auto drained = [&](const fs::path& input) {
    const Fleet fleet = gpudiag({"explain", "--json", folder() / input}).report().fleet.value();
    EXPECT_EQ(fleet.nodes.size(), 2U) << input;
    return fleet.drain;
  };
  save("files/nvidia-smi-node01." + GetParam(), well());
  save("files/nvidia-smi-node02." + GetParam(), sick());
  EXPECT_EQ(drained("files"), "node02");
  save("whole/gpu-node-01." + GetParam(), sick());
  save("whole/gpu-node-02." + GetParam(), well());
  EXPECT_EQ(drained("whole"), "gpu-node-01");
  save("dead/node01.txt", well());
  for (const std::string complaint :
       {"No devices were found\n", "Failed to initialize NVML: Unknown Error\n",
        "bash: nvidia-smi: command not found\n", "zsh:1: command not found: nvidia-smi\n",
        "NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.\n",
        "Failed to initialize NVML: GPU access blocked by the operating system\n",
        "Unable to determine the device handle for GPU0000:29:00.0: Unknown Error\n"}) {
    save("dead/node02.txt", complaint);
    EXPECT_EQ(drained("dead"), "node02") << complaint;
    EXPECT_EQ(drained(save("labelled", with_each_line(well(), "node01: ") + "node02: " + complaint)),
              "node02");
  }
  EXPECT_EQ(
      drained(save("ansible", "n1 | CHANGED | rc=0 >>\n" + well() + "n2 | CHANGED | rc=0 >>\n" + sick())),
      "n2");
  save("folders/node01/state", sick());
  save("folders/node02/state", well());
  EXPECT_EQ(drained("folders"), "node01");
  EXPECT_EQ(drained(save("loop", "== node01 ==\n" + sick() + "== node02 ==\n" + well())), "node01");
  EXPECT_EQ(drained(save("all", sick() + well())), "all#1");

  // As pdsh mixes them.
  const std::string one = well();
  const std::string other = sick();
  const std::vector<std::string_view> others = words::split(other, '\n');
  std::string mixed;
  for (std::size_t i = 0; const std::string_view line : words::split(one, '\n'))
    mixed += fmt::format("gpu9: {}\ngpu10: {}\n", line, others.at(i++));
  EXPECT_EQ(drained(save("pdsh", mixed)), "gpu10");
}

struct Answer {
  std::string host;
  std::string text;
  bool has_failed = false;
};

// As the tools that run a command on many hosts print one host's answer.
Words forms_of(const Answer& answer) {
  const auto& [host, text, has_failed] = answer;
  const OrderedJson result = {
      {"rc", has_failed ? 9 : 0}, {"stdout", text}, {"stdout_lines", words::split(text, '\n')}};
  const std::string ansible = host + (has_failed ? " | FAILED | rc=9" : " | CHANGED | rc=0");
  return {
      ansible + " >>\n" + text,
      ansible + " | (stdout) " + with_each_line(text, "", "\\n") + "\n",
      fmt::format("{}: [{}] => {}", has_failed ? "fatal" : "changed", host, json_text(result, -1)),
      fmt::format("ok: [{}] => {}", host, json_text({{"smi", result}}, 4)),
      fmt::format("ok: [{}] => {}", host, json_text({{"smi.stdout_lines", result["stdout_lines"]}}, 4)),
      fmt::format("[1] 10:00:00 [{}] {}\n{}", has_failed ? "FAILURE" : "SUCCESS", host, text),
      fmt::format("---------------\n{}\n---------------\n{}", host, text),
      fmt::format("== {0} ==\nWarning: Permanently added '{0}' to the list of known hosts.\n{1}", host, text),
      with_each_line(text, host + ": "),
      json_text({{"host", host}, {"stdout", text}}, -1)};
}

TEST_P(Captured, host_that_is_unwell_is_drained_by_name_in_each_tools_output) {
  const Words of_n1 = forms_of({"n1", well()});
  const Words of_n3 = forms_of({"n3", well()});
  for (const Answer& unwell : std::vector<Answer>{
           {"n2", sick()},
           {"n2", "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", true},
           {"n2", "bash: line 1: /usr/bin/nvidia-smi: No such file or directory\n", true}}) {
    const Words of_n2 = forms_of(unwell);
    for (std::size_t form = 0; form < of_n2.size(); ++form) {
      const Report report = explained(form % 2 == 0 ? of_n1[form] + of_n2[form] + of_n3[form]
                                                    : of_n2[form] + of_n1[form] + of_n3[form]);
      SCOPED_TRACE(of_n2[form].substr(0, 120));
      EXPECT_EQ(report.findings.size(), 1U);
      EXPECT_EQ(report.fleet.value().drain, "n2");
      EXPECT_EQ(report.fleet.value().nodes.size(), 3U);
    }
  }
}

TEST_P(Captured, nodes_stay_apart_below_a_name_that_is_not_theirs) {
  std::string other = well();
  Pattern("a1a1").replace_all(other, "a2a2");
  for (const char* above : {"head1 | CHANGED | rc=0 >>\n", "ok: [n2]\n", "[SUCCESS] Environment loaded\n",
                            "n2 | SUCCESS => {\n}\n"}) {
    EXPECT_EQ(explained(fmt::format("{}== n1 ==\n{}== n2 ==\n{}", above, sick(), other)).fleet.value().drain,
              "n1")
        << above;
    EXPECT_EQ(explained(above + sick() + other, "all").fleet.value().drain, "all#1") << above;
  }
}

TEST_P(Captured, node_passes_whatever_its_script_said_before_or_picked_out) {
  const std::string header = "===NVSMI LOG===\nTimestamp : Tue Dec 29 22:06:18 2026\nAttached GPUs : 2\n";
  for (const std::string& before :
       Words{"== Setup ==\nbash: nvidia-smi: command not found\n",
             "run_v2.sh: line 3: nvidia-smi: command not found\n",
             "python3: [Errno 2] No such file or directory: 'nvidia-smi'\n", header}) {
    const Report report = explained(before + well());
    EXPECT_EQ(report.verdict.status, pass) << before;
    EXPECT_FALSE(report.fleet) << before;
  }
  EXPECT_EQ(explained("0: sh: 1: nvidia-smi: not found\n" + with_each_line(well(), "0: ")).verdict.status,
            pass);
  EXPECT_EQ(explained(header + "step 1\nstep 2\nstep 3\nstep 4\nstep 5\n").verdict.status, pass);
}

TEST_P(Captured, hosts_that_clush_has_folded_are_each_drained) {
  const Report report =
      explained("-----\nn1\n-----\n" + well() + "-----\nn[2-3] (2)\n-----\nNo devices were found\n");
  EXPECT_EQ(report.fleet.value().drain, "n[2-3]");
}

TEST_P(Captured, hosts_with_one_complaint_are_each_drained) {
  for (const std::string complaint : {"No devices were found\n", "bash: nvidia-smi: command not found\n"}) {
    EXPECT_EQ(explained(with_each_line(well(), "n1: ") + fmt::format("n2: {0}n3: {0}", complaint))
                  .fleet.value()
                  .drain,
              "n[2-3]");
    save("nodes/n1", well());
    save("nodes/n2", complaint);
    save("nodes/n3", complaint);
    EXPECT_EQ(gpudiag({"explain", "--json", folder() / "nodes"}).report().fleet.value().drain, "n[2-3]");
  }
}

TEST_P(Captured, complaint_of_a_host_without_a_name_still_fails_the_fleet) {
  const std::string others = with_each_line(well(), "1: ");
  EXPECT_EQ(explained("0: sh: 1: nvidia-smi: not found\n" + others).verdict.status, fail);
}

TEST_P(Captured, host_that_json_names_after_its_answer_is_not_given_to_the_next) {
  const Report report = explained(
      json_text({{{"stdout", well()}, {"host", "n1"}}, {{"stdout", sick()}, {"host", "n2"}}}, -1), "all");
  EXPECT_EQ(report.fleet.value().drain, "all#2");
}

TEST_P(Captured, host_is_not_drained_for_what_a_script_once_said_in_its_journal) {
  save("nodes/node08", "uname: Linux node08 5.15.0\n" + well());
  for (const std::string said :
       {"sh: 1: nvidia-smi: not found", "Failed to initialize NVML: Unknown Error"}) {
    const fs::path report =
        save("nodes/node07",
             "uname: Linux node07 5.15.0\nDec 20 04:05:06 node07 cron[812]: " + said + "\n" + well());
    EXPECT_FALSE(gpudiag({"explain", "--json", report}).report().fleet) << said;
    EXPECT_EQ(gpudiag({"explain", "--json", folder() / "nodes"}).report().fleet.value().drain, "") << said;
  }
}

TEST_P(Captured, node_stands_beside_the_failure_in_its_log) {
  const Report report =
      explained(well() + "RuntimeError: CUDA error: an illegal memory access was encountered\n");
  EXPECT_EQ(report.findings.at(0).code, "illegal-address");
  EXPECT_EQ(report.findings.at(0).log.value().line, std::ranges::count(well(), '\n') + 1);
  EXPECT_EQ(result_of(report, "ecc", 1).status, pass);
}

// nvidia-bug-report.sh packs each of its sections by itself.
Report explain_bug_report(const std::string& kernel, const std::string& query, const std::string& links) {
  const ScratchFolder folder = scratch();
  const std::string rule = "____________________________________________\n\n";
  const std::string start =
      "Start of NVIDIA bug report log file.\n\nuname: Linux node07 5.15.0-91-generic #101-Ubuntu SMP "
      "x86_64\n";
  const std::string units =
      "/usr/bin/nvidia-smi --query --unit\n\n==============NVSMI LOG==============\n\n"
      "Timestamp : Tue Jan  6 04:05:06 2026\nDriver Version : 580.178.04\n\nAttached Units : 0\n";
  const Words sections = {
      start, rule + "dmesg:\n\n[    5.1] nvidia-nvlink: Nvlink Core is being initialized\n" + kernel,
      rule + "/usr/bin/nvidia-smi --query\n" + query, rule + units,
      rule + "/usr/bin/nvidia-smi nvlink --status\n\n" + links};
  for (const std::string& section : sections) {
    write(folder.path() / "section", section);
    run_command({"sh", "-c", R"(gzip -c <"$0/section" >>"$0/nvidia-bug-report.log.gz")", folder.path()});
  }
  return gpudiag({"explain", "--json", folder.path() / "nvidia-bug-report.log.gz"}).report();
}

TEST(BugReport, gives_its_host_its_readings_its_nvlinks_and_its_kernel_log) {
  const std::string links =
      "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-a0)\n\t Link 0: 26.562 GB/s\n\t Link 1: 26.562 GB/s\n"
      "GPU 1: NVIDIA H100 80GB HBM3 (UUID: GPU-a1)\n\t Link 0: 26.562 GB/s\n\t Link 1: ";
  const Report well = explain_bug_report("", two_gpus("txt"), links + "26.562 GB/s\n");
  EXPECT_EQ(well.verdict.status, pass);
  EXPECT_EQ(well.node.value().host, "node07");
  EXPECT_EQ(result_of(well, "nvlink", 1).value, 2);
  EXPECT_EQ(explain_bug_report("", two_gpus("txt"), links + "<inactive>\n").findings.at(0).code,
            "nvlink-error");
  const std::string errors = with_field("txt", two_gpus("txt"), {"", "DRAM Uncorrectable", "1"});
  EXPECT_EQ(explain_bug_report("", errors, "").findings.at(0).code, "ecc-uncorrectable");
  const Report logged =
      explain_bug_report("[ 99.5] NVRM: Xid (PCI:0000:4b:00): 119, Timeout\n", two_gpus("txt"), "");
  EXPECT_EQ(logged.verdict.status, fail);
  EXPECT_EQ(logged.findings.at(0).code, "gsp-error");
}

Report explain_text(const std::string& text, const Words& options = {}) {
  const ScratchFolder folder = scratch();
  write(folder.path() / "pasted", text);
  return gpudiag(Words{"explain", "--json", folder.path() / "pasted"} + options).report();
}

TEST(PartOfACapture, still_shows_its_failure) {
  const std::string sick = with_field("txt", two_gpus("txt"), {"", "Remapping Failure Occurred", "Yes"});
  std::string on_one_line = sick;
  Pattern("\\s+").replace_all(on_one_line, " ");
  for (const std::string& part :
       {sick.substr(sick.rfind("GPU 0000")), sick.substr(sick.rfind("    Remapped Rows"), 500), on_one_line})
    EXPECT_EQ(explain_text(part).findings.at(0).code, "row-remap-failure") << part.substr(0, 60);
}

TEST(PartOfACapture, of_one_gpu_never_passes) {
  const std::string whole = read(TESTS_DIR "/fixtures/captures/h100.txt");
  for (const char* end : {"GPU 0000", "    Product Name", "Minor Number", "DRAM Correctable", "Remapped Rows",
                          "Temperature\n", "Fabric\n"})
    EXPECT_EQ(explain_text(whole.substr(0, whole.find(end))).verdict.status, unknown) << end;
  const std::string without_errors =
      whole.substr(0, whole.find("    ECC Errors")) + whole.substr(whole.find("    Temperature\n"));
  EXPECT_EQ(explain_text(without_errors).verdict.status, unknown);
}

TEST(PartOfACapture, without_its_beginning_neither_passes_nor_numbers_its_gpus) {
  const std::string well = two_gpus("txt");
  EXPECT_EQ(explain_text(well.substr(well.rfind("GPU 0000"))).verdict.status, unknown);
  const std::string sick = with_field("txt", well, {"", "Remapping Failure Occurred", "Yes"});
  EXPECT_THAT(explain_text(sick.substr(sick.rfind("GPU 0000"))).findings.at(0).message,
              testing::StartsWith("the GPU at 0000:4B:00.0: "));
}

TEST(PartOfACapture, that_ends_inside_a_value_blames_nothing) {
  const std::string joined = with_field("txt", with_field("txt", two_gpus("txt"), {"", "State", "Completed"}),
                                        {"", "Status", "Success"});
  for (const SmiField& cut : std::vector<SmiField>{{"", "Status", "Succ"},
                                                   {"", "Incorrect Configuration", "N/"},
                                                   {"", "GPU Slowdown T.Limit Temp", "9"}}) {
    const std::string text = with_field("txt", joined, cut);
    EXPECT_EQ(explain_text(text.substr(0, text.find('\n', text.rfind(cut.label + "  ")))).verdict.status,
              unknown)
        << cut.label;
  }
}

TEST(PartOfACapture, that_lacks_the_end_of_a_section_never_passes) {
  std::string text = two_gpus("txt");
  Pattern(" +DRAM Uncorrectable.*").replace_all(text, "...");
  EXPECT_EQ(explain_text(text).verdict.status, unknown);
}

TEST(PartOfACapture, that_ends_among_its_nvlinks_blames_no_link) {
  const std::string links =
      "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-a0)\n\t Link 0: 26.562 GB/s\n\t Link 1: 26.562 GB/s\n"
      "GPU 1: NVIDIA H100 80GB HBM3 (UUID: GPU-a1)\n\t Link 0: 26.562 GB/s\n";
  for (const std::string& cut : {links, links + "\t Link 1: 26.", links + "[output truncated]\n"})
    EXPECT_EQ(explain_text(two_gpus("txt") + cut).verdict.status, unknown) << cut;
  EXPECT_EQ(
      result_of(explain_text(two_gpus("txt") + links.substr(0, links.find("GPU 1"))), "nvlink", 0).status,
      skipped);
  EXPECT_EQ(explain_text(two_gpus("txt") + links + "\t Link 1: <inactive>\n").verdict.status, fail);
}

TEST(CaptureInAString, gives_the_same_result) {
  const std::string sick = with_field("txt", two_gpus("txt"), {"", "DRAM Uncorrectable", "4"});
  const std::string escaped = with_each_line(sick, "", "\\n");
  const std::string listed = "\"stdout_lines\": [\n" + with_each_line(sick, "    \"", "\",\n") + "]\n";
  for (const std::string& saved :
       {R"({"rc": 0, "stdout": ")" + escaped + "\"}\n", "n1 | CHANGED | rc=0 | (stdout) " + escaped + "\n",
        listed, fmt::format("\"stdout\": \"{}\",\n{}", escaped, listed)})
    EXPECT_EQ(explain_text(saved).verdict.summary, explain_text(sick).verdict.summary) << saved.substr(0, 60);
}

TEST(PartOfACapture, does_not_take_back_what_a_whole_one_showed) {
  const std::string later =
      "==============NVSMI LOG==============\nTimestamp : Tue Dec 29 22:06:18 2026\nAttached GPUs : 2\n"
      "GPU 00000000:00:06.0\nTemperature\nGPU Current Temp : 30 C\nGPU Slowdown Temp : 90 C\n"
      "GPU 00000000:4B:00.0\nTemperature\nGPU Current Temp : 30 C\nGPU Slowdown Temp : 90 C\n";
  const Report report =
      explain_text(with_field("txt", two_gpus("txt"), {"", "DRAM Uncorrectable", "4"}) + later);
  EXPECT_EQ(report.verdict.status, fail);
  EXPECT_EQ(report.fleet.value().nodes.size(), 1U);
}

TEST(PartOfACapture, is_not_taken_back_by_a_query_of_other_sections) {
  const auto query = [](const char* second, const char* fields) {
    return fmt::format(
        "===NVSMI LOG===\nTimestamp : Tue Dec 29 22:06:{} 2026\nAttached GPUs : 1\nGPU 00000000:00:06.0\n{}",
        second, fields);
  };
  for (const char* second : {"18", "19"}) {
    const Report report = explain_text(
        query("18", "Remapped Rows\nRemapping Failure Occurred : Yes\n") +
        query(
            second,
            "Temperature\nGPU Current Temp : 30 C\nGPU Slowdown Temp : 90 C\nMemory Current Temp : 30 C\n"));
    EXPECT_EQ(report.verdict.status, fail);
    EXPECT_EQ(report.fleet.value().nodes.size(), 1U);
  }
}

TEST(NewerCapture, has_other_labels_for_its_temperatures) {
  std::string text = with_field("txt", two_gpus("txt"), {"", "GPU Current Temp", "34.88 C"});
  Pattern("GPU T.Limit Temp").replace_all(text, "GPU Current T.Limit Temp");
  Pattern("Slowdown T.Limit Temp +").replace_all(text, "Slowdown T.Limit Temp Specification");
  EXPECT_EQ(result_of(explain_text(text), "temperature", 1).value, 34);
  EXPECT_EQ(explain_text(with_field("txt", text, {"", "GPU Current T.Limit Temp", "-4 C"})).verdict.status,
            fail);
}

TEST(OlderCapture, has_other_names_for_its_errors_its_slowdowns_and_its_reset) {
  const std::string text = R"(==============NVSMI LOG==============
Driver Version : 470.82.01
Attached GPUs : 1
GPU 00000000:1A:00.0
    Product Name : Tesla V100-SXM2-32GB
    GPU Reset Status
        Reset Required : No
    Clocks Throttle Reasons
        HW Slowdown : Not Active
    Ecc Mode
        Current : Enabled
    ECC Errors
        Volatile
            Single Bit
                Total : 4
            Double Bit
                Total : 0
        Aggregate
            Double Bit
                Total : 9
    Retired Pages
        Single Bit ECC : 1
        Double Bit ECC : 2
        Pending Page Blacklist : No
    Remapped Rows : N/A
    Processes : None
)";
  const ScratchFolder folder = scratch();
  const auto explained = [&](const std::string& from, const std::string& to) {
    write(folder.path() / "v100", with_changed(text, from, to));
    return gpudiag({"explain", "--json", folder.path() / "v100"}).report();
  };
  EXPECT_EQ(explained("None", "None").verdict.status, pass);
  EXPECT_EQ(result_of(explained("None", "None"), "memory-repair", 0).value, 3);
  EXPECT_EQ(explained("Total : 0", "Total : 1").findings.at(0).code, "ecc-uncorrectable");
  EXPECT_EQ(explained("Not Active", "Active").findings.at(0).code, "throttled");
  EXPECT_EQ(explained("Required : No", "Required : Yes").findings.at(0).code, "reset-required");
  EXPECT_EQ(explained("Blacklist : No", "Blacklist : Yes").verdict.status, warn);
}

}  // namespace
}  // namespace gpudiag::test
