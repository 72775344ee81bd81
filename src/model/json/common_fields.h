// The JSON keys of the values that both evidence and reports hold.
#pragma once

#include "base/enum_names.h"
#include "base/json_mapping.h"
#include "contract/xid_message.h"
#include "gpudiag/evidence.h"
#include "gpudiag/node.h"

namespace gpudiag {

void fields(auto& field, Is<SourceFrame> auto& frame) {
  field("file", frame.file);
  field("line", frame.line);
  field("function", frame.function);
  field("text", frame.text);
}

void fields(auto& field, Is<Outcome> auto& outcome) {
  field("ending", outcome.ending);
  field("exit_status", outcome.exit_status);
  field("signal", outcome.signal);
  field("abandoned_pid", outcome.abandoned_pid);
  field("start_error", outcome.start_error);
  field("seconds", outcome.seconds);
}

void fields(auto& field, Is<Program> auto& program) {
  field("name", program.name);
  field("mode", program.mode);
  field("outcome", program.outcome);
  field("processes", program.processes);
  field("launches", program.launches);
  field("results_checked", program.results_checked);
  field("job", program.job);
  field("host", program.host);
  field("gpus", program.gpus);
  field("started_at", program.started_at);
  field("stalled_seconds", program.stalled_seconds);
  field("sanitizer", program.sanitizer);
  field("capture", program.capture);
}

void fields(auto& field, Is<Collective> auto& call) {
  field("kind", call.kind);
  field("number", call.number);
  field("between_two", call.between_two);
  field("count", call.count);
  field("type", call.type);
  field("root", call.root);
  field("peer", call.peer);
  field("stage", call.stage);
  field("called_at", call.called_at);
  field("started_at", call.started_at);
  field("ended_at", call.ended_at);
  field("site", call.site);
}

void fields(auto& field, Is<Communicator> auto& communicator) {
  field("id", communicator.id);
  field("name", communicator.name);
  field("rank", communicator.rank);
  field("ranks", communicator.ranks);
  field("collectives", communicator.collectives);
  field("calls", communicator.calls);
}

void fields(auto& field, Is<Whereabouts> auto& place) {
  field("from", place.from);
  field("until", place.until);
  field("call", place.call);
  field("python", place.python);
  field("native", place.native);
}

void fields(auto& field, Is<Activity> auto& activity) {
  field("communicators", activity.communicators);
  field("sites", activity.sites);
  field("shows_starts", activity.shows_starts);
  field("stacks", activity.stacks);
  field("last_launch", activity.last_launch);
  field("timeout_seconds", activity.timeout_seconds);
}

void fields(auto& field, Is<ProcessResult> auto& process) {
  field("host", process.host);
  field("pid", process.pid);
  field("rank", process.rank);
  field("ranks", process.ranks);
  field("state", process.state);
  field("summary", process.summary);
  field("unix_seconds", process.unix_seconds);
  field("job_started_at", process.job_started_at);
  field("exit_status", process.exit_status);
  field("activity", process.activity);
}

void fields(auto& field, Is<LogQuote> auto& quote) {
  field("file", quote.file);
  field("line", quote.line);
  field("text", quote.text);
  field("count", quote.count);
  field("ranks", quote.ranks);
}

void fields(auto& field, Is<Compiler> auto& compiler) {
  field("name", compiler.name);
  field("version", compiler.version);
  field("stage", compiler.stage);
  field("signal", compiler.signal);
  field("command", compiler.command);
  field("source", compiler.source);
}

void fields(auto& field, Is<Software> auto& software) {
  field("name", software.name);
  field("version", software.version);
}

void fields(auto& field, Is<Gap> auto& gap) {
  field("what", gap.what);
  field("why", gap.why);
  field("harmless", gap.harmless);
}

void fields(auto& field, Is<Gpu> auto& gpu) {
  field("index", gpu.index);
  field("uuid", gpu.uuid);
  field("name", gpu.name);
  field("pci_address", gpu.pci_address);
  field("compute_capability", gpu.compute_capability);
  field("memory_bytes", gpu.memory_bytes);
  field("free_bytes", gpu.free_bytes);
  field("compute_mode", gpu.compute_mode);
  field("mps", gpu.mps);
  field("selected", gpu.selected);
  field("nvml_index", gpu.nvml_index);
  field("serial", gpu.serial);
  field("part_number", gpu.part_number);
  field("vbios", gpu.vbios);
  field("gsp_firmware", gpu.gsp_firmware);
  field("mig", gpu.mig);
  field("counters", gpu.counters);
}

void fields(auto& field, Is<DriverFailure> auto& failure) {
  field("call", failure.call);
  field("error", failure.error);
  field("message", failure.message);
}

void fields(auto& field, Is<Driver> auto& driver) {
  field("version", driver.version);
  field("cuda", driver.cuda);
  field("library_version", driver.library_version);
  field("failure", driver.failure);
}

void fields(auto& field, Is<Runtime> auto& runtime) {
  field("cuda", runtime.cuda);
  field("native_code", runtime.native_code);
  field("ptx", runtime.ptx);
}

void fields(auto& field, Is<Xid> auto& xid) {
  field("xid", xid.number);
  field("gpu", xid.gpu);
  field("unix_seconds", xid.unix_seconds);
}

void fields(auto& field, Is<XidMessage> auto& message) {
  field("listening_to", message.listening_to);
  field("error", message.error);
  field("xid", message.xid);
}

void fields(auto& field, Is<Node> auto& node) {
  field("host", node.host);
  field("os", node.os);
  field("kernel", node.kernel);
  field("container", node.container);
  field("cuda_visible_devices", node.visible_devices);
  field("environment", node.environment);
  field("driver", node.driver);
  field("runtime", node.runtime);
  field("gpus", node.gpus);
}

}  // namespace gpudiag
