#include "gpudiag/report.h"
#include "model/json/common_fields.h"

namespace gpudiag {

void fields(auto& field, Is<Argument> auto& argument) {
  field("type", argument.type);
  field("value", argument.value);
  field("bytes", argument.bytes);
  field("points_to", argument.points_to);
  field("name", argument.name);
  field("declared_type", argument.declared_type);
  field("hidden", argument.hidden);
  field("holds", argument.holds);
}

void fields(auto& field, Is<Kernel> auto& kernel) {
  field("name", kernel.name);
  field("graph", kernel.graph);
  field("launch", kernel.launch);
  field("launch_count", kernel.launch_count);
  field("grid_id", kernel.grid_id);
  field("grid", kernel.grid);
  field("block", kernel.block);
  field("shared_bytes", kernel.shared_bytes);
  field("stream", kernel.stream);
  field("arguments", kernel.arguments);
  field("launched_from", kernel.launched_from);
  field("replayed_from", kernel.replayed_from);
  field("no_python_frame", kernel.no_python_frame);
  field("python_stack", kernel.python_stack);
  field("repetition", kernel.repetition);
  field("test", kernel.test);
  field("cell", kernel.cell);
  field("backward_of", kernel.backward_of);
  field("forward_stack", kernel.forward_stack);
}

void fields(auto& field, Is<Operation> auto& operation) {
  field("framework", operation.framework);
  field("name", operation.name);
  field("backward", operation.backward);
  field("fused", operation.fused);
  field("lines", operation.lines);
}

void fields(auto& field, Is<MemoryBlock> auto& block) {
  field("address", block.address);
  field("bytes", block.bytes);
  field("pool", block.pool);
  field("allocated_at", block.allocated_at);
  field("freed", block.freed);
  field("freed_at", block.freed_at);
  field("tensor", block.tensor);
}

void fields(auto& field, Is<InstructionPlace> auto& place) {
  field("function", place.function);
  field("offset", place.offset);
}

void fields(auto& field, Is<Thread> auto& thread) {
  field("block", thread.block);
  field("index", thread.index);
}

void fields(auto& field, Is<Access> auto& access) {
  field("kind", access.kind);
  field("size", access.size);
  field("space", access.space);
  field("address", access.address);
}

void fields(auto& field, Is<BadValue> auto& value) {
  field("index", value.index);
  field("pointer", value.pointer);
  field("argument", value.argument);
  field("element", value.element);
  field("bound", value.bound);
  field("out_of_range", value.out_of_range);
  field("count", value.count);
}

void fields(auto& field, Is<WarpPlace> auto& place) {
  field("kernel", place.kernel);
  field("source", place.source);
  field("offset", place.offset);
  field("warps", place.warps);
  field("at_barrier", place.at_barrier);
}

void fields(auto& field, Is<SurfacedAt> auto& surfaced) {
  field("call", surfaced.call);
  field("bytes", surfaced.bytes);
  field("error", surfaced.error);
  field("error_name", surfaced.error_name);
  field("source", surfaced.source);
  field("repeats", surfaced.repeats);
  field("after_launch", surfaced.after_launch);
}

void fields(auto& field, Is<LostLines> auto& lines) {
  field("expected", lines.expected);
  field("arrived", lines.arrived);
  field("lost", lines.lost);
  field("fifo_bytes", lines.fifo_bytes);
  field("bytes_per_line", lines.bytes_per_line);
  field("enough_bytes", lines.enough_bytes);
  field("default_bytes", lines.default_bytes);
  field("default_lines", lines.default_lines);
}

void fields(auto& field, Is<Mismatch> auto& mismatch) {
  field("buffer", mismatch.buffer);
  field("address", mismatch.address);
  field("count", mismatch.count);
  field("wrong", mismatch.wrong);
  field("shift_bytes", mismatch.shift_bytes);
  field("beyond_buffer", mismatch.beyond_buffer);
}

void fields(auto& field, Is<Topic> auto& topic) {
  field("name", topic.name);
  field("code", topic.code);
  field("blame", topic.blame);
  field("meaning", topic.meaning);
  field("causes", topic.causes);
  field("help", topic.help);
}

void fields(auto& field, Is<TimelineEntry> auto& entry) {
  field("launch", entry.launch);
  field("stream", entry.stream);
  field("name", entry.name);
  field("finished", entry.finished);
}

void fields(auto& field, Is<Sign> auto& sign) {
  field("kind", sign.kind);
  field("note", sign.note);
}

void fields(auto& field, Is<RankGroup> auto& group) {
  field("ranks", group.ranks);
  field("count", group.count);
  field("at_fault", group.at_fault);
  field("doing", group.doing);
  field("source", group.source);
  field("native", group.native);
  field("calls", group.calls);
}

void fields(auto& field, Is<MemoryHolder> auto& holder) {
  field("source", holder.source);
  field("bytes", holder.bytes);
  field("blocks", holder.blocks);
  field("steps", holder.steps);
}

void fields(auto& field, Is<MemorySample> auto& sample) {
  field("seconds", sample.seconds);
  field("bytes", sample.bytes);
  field("held", sample.held);
}

void fields(auto& field, Is<MemoryUse> auto& use) {
  field("asked_bytes", use.asked_bytes);
  field("live_bytes", use.live_bytes);
  field("cached_bytes", use.cached_bytes);
  field("outside_bytes", use.outside_bytes);
  field("other_bytes", use.other_bytes);
  field("free_bytes", use.free_bytes);
  field("total_bytes", use.total_bytes);
  field("holders", use.holders);
  field("samples", use.samples);
}

void fields(auto& field, Is<Finding> auto& finding) {
  field("code", finding.code);
  field("blame", finding.blame);
  field("confidence", finding.confidence);
  field("message", finding.message);
  field("cause", finding.cause);
  field("case", finding.case_name);
  field("step", finding.step);
  field("check", finding.check);
  field("warning", finding.warning);
  field("inconclusive", finding.inconclusive);
  field("host", finding.host);
  field("hosts", finding.hosts);
  field("rank", finding.rank);
  field("pid", finding.pid);
  field("gpu", finding.gpu);
  field("time", finding.time);
  field("last_time", finding.last_time);
  field("not_after", finding.not_after);
  field("operation", finding.operation);
  field("assertion", finding.assertion);
  field("kernel", finding.kernel);
  field("candidates", finding.candidates);
  field("preceding", finding.preceding);
  field("timeline", finding.timeline);
  field("source", finding.source);
  field("instruction", finding.instruction);
  field("thread", finding.thread);
  field("access", finding.access);
  field("value", finding.value);
  field("allocation", finding.allocation);
  field("nearby", finding.nearby);
  field("places", finding.places);
  field("surfaced_at", finding.surfaced_at);
  field("lines", finding.lines);
  field("mismatch", finding.mismatch);
  field("memory", finding.memory);
  field("ranks", finding.ranks);
  field("knock_on", finding.knock_on);
  field("xid", finding.xid);
  field("compiler", finding.compiler);
  field("log", finding.log);
  field("knock_on_errors", finding.knock_on_errors);
  field("signs", finding.signs);
  field("software", finding.software);
  field("notes", finding.notes);
  field("help", finding.help);
}

void fields(auto& field, Is<Verdict> auto& verdict) {
  field("status", verdict.status);
  field("blame", verdict.blame);
  field("summary", verdict.summary);
}

void fields(auto& field, Is<Step> auto& step) {
  field("name", step.name);
  field("status", step.status);
  field("detail", step.detail);
  field("output", step.output);
}

void fields(auto& field, Is<CaseResult> auto& result) {
  field("name", result.name);
  field("status", result.status);
  field("summary", result.summary);
  field("seconds", result.seconds);
  field("steps", result.steps);
  field.always("findings", result.findings);
}

void fields(auto& field, Is<EvidenceSummary> auto& evidence) {
  field("folder", evidence.folder);
  field("used", evidence.used);
  field("missing", evidence.missing);
}

void fields(auto& field, Is<CatalogEntry> auto& entry) {
  field("name", entry.name);
  field("summary", entry.summary);
  field("raises_xid", entry.raises_xid);
}

void fields(auto& field, Is<Catalog> auto& catalog) {
  field("cases", catalog.cases);
  field("codes", catalog.codes);
  field("checks", catalog.checks);
}

void fields(auto& field, Is<CheckResult> auto& result) {
  field("gpu", result.gpu);
  field("port", result.port);
  field("status", result.status);
  field("detail", result.detail);
  field("value", result.value);
  field("limit", result.limit);
  field("unit", result.unit);
  field("action", result.action);
}

void fields(auto& field, Is<Check> auto& check) {
  field("name", check.name);
  field("status", check.status);
  field("results", check.results);
  field.always("findings", check.findings);
}

void fields(auto& field, Is<Health> auto& health) {
  field("level", health.level);
  field("capture", health.capture);
  field("gpus", health.gpus);
  field("exercised", health.exercised);
  field("seconds", health.seconds);
}

void fields(auto& field, Is<FleetNode> auto& node) {
  field("host", node.host);
  field("status", node.status);
  field("time", node.time);
  field("summary", node.summary);
  field("gpus", node.gpus);
}

// A tree of JSON values takes ten times the room of its text. So the nodes of a large fleet stay out of the
// tree, and `render_json` puts them into the text, each on one line.
constexpr std::size_t kMostNodesInATree = 10'000;

void nodes_field(mapping::Reader& field, Fleet& fleet) { field("nodes", fleet.nodes); }

void nodes_field(mapping::Writer& field, const Fleet& fleet) {
  if (fleet.nodes.size() > kMostNodesInATree) {
    field.always("nodes", std::vector<FleetNode>());
  } else {
    field("nodes", fleet.nodes);
  }
}

std::string with_nodes(std::string_view json, const std::vector<FleetNode>& nodes) {
  constexpr std::string_view kList = "\n    \"nodes\": [";
  constexpr std::size_t kUsualLineBytes = 160;  // Room that is never written costs no memory.
  const std::size_t place = json.find(kList) + kList.size();
  std::string text;
  text.reserve(json.size() + nodes.size() * kUsualLineBytes);
  text += json.substr(0, place);
  for (const FleetNode& node : nodes) {
    text += "\n      " + json_text(mapping::write(node), -1);
    text.back() = &node == &nodes.back() ? '\n' : ',';
  }
  text.append("    ").append(json.substr(place));
  return text;
}

void fields(auto& field, Is<Fleet> auto& fleet) {
  field("reports", fleet.reports);
  field("jobs", fleet.jobs);
  field("drain", fleet.drain);
  field("missing", fleet.missing);
  nodes_field(field, fleet);
}

void fields(auto& field, Is<Report> auto& report) {
  field("schema_version", report.schema_version);
  field("verdict", report.verdict);
  field.always("findings", report.findings);
  field("replay", report.replay);
  field("redacted", report.redacted);
  field("cases", report.cases);
  field("health", report.health);
  field("checks", report.checks);
  field("kernel_log", report.kernel_log);
  field("fleet", report.fleet);
  field("catalog", report.catalog);
  field("topics", report.topics);
  field("program", report.program);
  field("processes", report.processes);
  field("ranks_not_seen", report.ranks_not_seen);
  field("xids", report.xids);
  field("tool_version", report.tool_version);
  field("command", report.command);
  field("time", report.time);
  field("node", report.node);
  field("evidence", report.evidence);
}

std::string render_json(const Report& report) {
  std::string text = json_text(mapping::write(report));
  if (report.fleet && report.fleet->nodes.size() > kMostNodesInATree)
    return with_nodes(text, report.fleet->nodes);
  return text;
}

Result<Report> parse_report(std::string_view json) {
  const Result<Json> parsed = parse_json(json, kMostOwnJsonBytes);
  if (!parsed) return parsed.error();
  if (const Result<> known = check_version(*parsed, "schema_version", kSchemaVersion, "a report"); !known) {
    return known.error();
  }
  return from_json<Report>(*parsed);
}

}  // namespace gpudiag
