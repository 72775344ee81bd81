// Takes the output of `nvidia-smi -q` out of a log, as text or as XML, whatever stands around it or before
// each of its lines. What is left is the log.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "read/capture/found_captures.h"
#include "read/capture/smi_text.h"
#include "read/capture/smi_xml.h"
#include "read/log/escaped_lines.h"
#include "read/log/host_titles.h"
#include "read/log/line_prefix.h"

namespace gpudiag {

class CaptureSieve {
 public:
  // Every capture has one of these in its first lines.
  static constexpr std::string_view kXmlStart = "<nvidia_smi_log";
  static constexpr std::array<std::string_view, 4> kMarkers = {"nvidia_smi_log", "NVSMI LOG", "Attached GPUs",
                                                               "GPU 0000000"};
  static bool has_marker(std::string_view text);
  // One that is inside one string, as JSON and Ansible have it.
  static bool has_escaped_capture(std::string_view text);

  // `pass_on` gets the log, with an empty line for each line of a capture that could pass for an error.
  explicit CaptureSieve(std::function<void(std::string_view)> pass_on) : pass_on_(std::move(pass_on)) {}

  // `text` is whole lines, or a piece of a very long one.
  void feed(std::string_view text);
  // Of several captures of one node, only the last.
  std::vector<Capture> finish();

 private:
  struct Names {
    std::string host;
    std::string answerer;
    std::string title;
  };
  // One host's output, by its prefix.
  struct Speaker {
    std::string host;  // That the prefix names.
    std::optional<int> label;
    std::size_t lines_since_a_field = 0;
    Names names;
    Names next_names;  // Of the query whose header has come.
    SmiText text;
    std::unique_ptr<SmiXml> xml;
    std::optional<std::size_t> last_capture;
  };
  using Speakers = std::map<LinePrefix, Speaker>;

  // Each returns what the log gets in the line's place, without a line feed. Nothing leaves it as it is.
  std::optional<std::string> sift_inner_lines(std::string_view piece);
  std::optional<std::string> sift(std::string_view line);
  std::optional<std::string> with_its_hosts(std::string_view line);

  // Each returns whether the log is better without the line.
  bool take_line(std::string_view line);
  bool take_text(std::string_view line, Speaker& speaker);
  bool take_xml(std::string_view line, Speaker& speaker);

  // Each takes the prefix off `line`, and gives null if the line is no speaker's.
  Speaker* begin_at(std::string_view& line);
  Speaker* speaker_of(std::string_view& line);
  void finish_queries(Speaker& speaker);
  void keep(const SmiQuery& query, Speaker& speaker);

  std::function<void(std::string_view)> pass_on_;
  Speakers speakers_;
  FoundCaptures found_;
  std::size_t lines_to_watch_ = 0;  // After so many that are no capture's, only markers are looked for.
  std::string host_of_bug_report_;
  HostTitles titles_;
  std::optional<EscapedLines> escaped_;  // Until its line ends.
  bool has_begun_ = false;
  bool is_among_captures_ = false;
  bool titles_are_hosts_ = false;  // One stood above a complaint of nvidia-smi's.
  Speaker* latest_ = nullptr;      // To begin, and its prefix as it stood.
  std::string latest_prefix_;
  Speaker* in_a_long_line_ = nullptr;
};

}  // namespace gpudiag
