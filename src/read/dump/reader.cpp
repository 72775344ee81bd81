#include "read/dump/reader.h"

#include <cudadebugger.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "read/dump/fault_access.h"
#include "read/sass/opcodes.h"

namespace gpudiag {
namespace {

using namespace dump;

// More than any GPU holds at once. A damaged dump can make its sections overlap, and so multiply its rows.
constexpr std::size_t kMostWarps = 1 << 18;
constexpr std::size_t kMostGrids = 1024;
constexpr std::size_t kMostSms = 1 << 14;
constexpr std::size_t kMostPlaces = 64;
constexpr std::size_t kMostDecodedPlaces = 4;

using GridKey = std::pair<std::uint32_t, std::uint64_t>;  // Each device numbers its own grids.

struct StopKey {
  Stop::Reason reason = Stop::Reason::running;
  std::uint32_t exception = 0;
  GridKey grid;
  std::uint64_t address = 0;  // 0 is unknown.
  auto operator<=>(const StopKey&) const = default;
};

std::vector<std::string_view> images_of(const Sections& sections, std::size_t file_bytes) {
  std::vector<std::string_view> images;
  for (const Section* image : sections.of_type(CUDBG_SHT_RELF_IMG)) {
    if (image->bytes.size() > file_bytes) break;  // They overlap.
    file_bytes -= image->bytes.size();
    images.push_back(image->bytes);
  }
  return images;
}

class DumpReader {
 public:
  DumpReader(const Sections& sections, std::size_t file_bytes)
      : sections_(sections), cubins_(images_of(sections, file_bytes)) {}

  Dump read() {
    if (!sections_.damage().empty()) dump_.problems.push_back(sections_.damage());
    dump_.whole = sections_.damage().empty();
    read_grids();
    read_warps();
    read_sms();
    read_stops();
    read_machine();
    return std::move(dump_);
  }

 private:
  void read_grids() {
    for (const Section* table : sections_.of_type(CUDBG_SHT_GRID_TABLE)) {
      for (std::size_t row = 0; row < table->rows() && dump_.grids.size() < kMostGrids; ++row) {
        const auto entry = table->at<CudbgGridTableEntry>(row);
        GridState grid{.row = entry,
                       .argument_bytes = sections_.child(*table, row, CUDBG_SHT_PARAM_MEM).bytes};
        grid.facts = {.id = entry.gridId64,
                      .grid = Dim3{entry.gridDimX, entry.gridDimY, entry.gridDimZ},
                      .block = Dim3{entry.blockDimX, entry.blockDimY, entry.blockDimZ}};
        if (const std::optional<CodePlace> place = cubins_.find(entry.functionEntry)) {
          grid.facts.kernel = place->function->name;
          grid.parameters = place->cubin->parameters(place->function->name);
        }
        for (const auto& [offset, size] : grid.parameters) {
          const std::string_view value = slice(grid.argument_bytes, offset, size);
          if (value.size() < size) {
            grid.facts.arguments.clear();
            break;
          }
          grid.facts.arguments.emplace_back(value.begin(), value.end());
        }
        dump_.grids.push_back(grid.facts);
        grids_[{table->row, entry.gridId64}] = std::move(grid);
      }
    }
  }

  [[nodiscard]] StopKey place_of(const WarpState& state) const {
    const std::uint64_t stopped_at = state.leader.virtualPC;
    StopKey place{.exception = state.leader.exception,
                  .grid = {state.device, state.block.gridId64},
                  .address = stopped_at};
    if (place.exception != CUDBG_EXCEPTION_NONE) {
      // A thread's own address has moved on. An assert has no other, but stands just behind its call.
      place.reason = Stop::Reason::exception;
      place.address = state.warp.errorPCValid != 0 ? state.warp.errorPC : 0;
      if (place.exception == CUDBG_EXCEPTION_WARP_ASSERT)
        place.address = stopped_at - sass::kInstructionBytes;
    } else if (state.warp.isWarpBroken != 0) {
      place.reason = Stop::Reason::trap;
      if (!is_trap(stopped_at)) place.address = stopped_at - sass::kInstructionBytes;
    } else {
      place.address = barrier_before(stopped_at).value_or(stopped_at);
    }
    return place;
  }

  // On an H200, a warp at a barrier that may block late has gone on through arithmetic, up to its next
  // access.
  [[nodiscard]] std::optional<std::uint64_t> barrier_before(std::uint64_t address) const {
    constexpr std::size_t kFarthest = 8;
    const std::optional<CodePlace> place = cubins_.find(address);
    if (!place || !sass::is_known_architecture(place->cubin->architecture())) return std::nullopt;
    const std::uint64_t entry = place->function->address;
    for (std::size_t steps = 0; steps < kFarthest && address - entry >= sass::kInstructionBytes; ++steps) {
      address -= sass::kInstructionBytes;
      if (is_barrier(address)) return address;
      const sass::Instruction passed(place->function->code.substr(address - entry),
                                     place->cubin->architecture());
      if (passed.memory() || passed.flow().kind != sass::Flow::Kind::next) break;
    }
    return std::nullopt;
  }

  // One that makes a warp wait, as `__syncthreads` does, and not one that it only arrives at.
  [[nodiscard]] bool is_barrier(std::uint64_t address) const {
    constexpr unsigned kOnlyArrives = 1;
    const std::optional<CodePlace> place = cubins_.find(address);
    if (!place || !sass::is_known_architecture(place->cubin->architecture())) return false;
    const sass::Instruction instruction(place->function->code.substr(address - place->function->address),
                                        place->cubin->architecture());
    return instruction.opcode() == sass::kBar && instruction.field(77, 2) != kOnlyArrives;
  }

  // Some GPUs may stop on the trap, not behind it.
  [[nodiscard]] bool is_trap(std::uint64_t address) const {
    const auto traps = [&](std::uint64_t at) {
      const std::optional<CodePlace> place = cubins_.find(at);
      if (!place || !sass::is_known_architecture(place->cubin->architecture())) return false;
      return sass::Instruction(place->function->code.substr(at - place->function->address),
                               place->cubin->architecture())
                 .flow()
                 .kind == sass::Flow::Kind::trap;
    };
    return traps(address) && !traps(address - sass::kInstructionBytes);
  }

  void read_warps() {
    std::size_t count = 0;
    for (const Section* table : sections_.of_type(CUDBG_SHT_WP_TABLE)) {
      for (std::size_t row = 0; row < table->rows() && count++ < kMostWarps; ++row) {
        const WarpState state(sections_, *table, row);
        if (state.has_threads()) places_[place_of(state)].push_back(state);
      }
    }
    for (auto& [place, warps] : places_) std::ranges::sort(warps, {}, &WarpState::rank);
  }

  // If the warp has exited, only its SM remembers the fault. A grid that is still there may be a later one.
  void read_sms() {
    std::set<std::pair<std::uint32_t, std::uint64_t>> seen;
    for (const auto& [place, warps] : places_)
      seen.insert({{place.exception, place.address}, {place.exception, 0}});
    std::size_t count = 0;
    for (const Section* table : sections_.of_type(CUDBG_SHT_SM_TABLE)) {
      for (std::size_t row = 0; row < table->rows() && count++ < kMostSms; ++row) {
        const auto sm = table->at<CudbgSmTableEntry>(row);
        const std::uint64_t address = sm.errorPCValid != 0 ? sm.errorPC : 0;
        if (sm.exception == CUDBG_EXCEPTION_NONE || !seen.insert({sm.exception, address}).second) continue;
        places_[{Stop::Reason::exception, sm.exception, {table->row, 0}, address}];
      }
    }
  }

  void read_stops() {
    std::vector<StopKey> order;
    order.reserve(places_.size());
    for (const auto& [place, warps] : places_) order.push_back(place);
    const auto running = [](const StopKey& place) { return place.reason == Stop::Reason::running; };
    if (!std::ranges::all_of(order, running)) std::erase_if(order, running);
    std::ranges::stable_sort(order, std::greater(),
                             [&](const StopKey& place) { return places_[place].size(); });
    if (order.size() > kMostPlaces) {
      dump_.problems.push_back(fmt::format("warps stopped at {} places, of which the {} fullest were read",
                                           order.size(), kMostPlaces));
      order.resize(kMostPlaces);
    }
    for (const StopKey& place : order) {
      dump_.stops.push_back(read_stop(place));
      if (!dump_.whole && places_[place].empty()) find_lost_grid(dump_.stops.back());
    }
    if (!order.empty()) device_ = order[0].grid.first;
  }

  // The warp was cut off. After a load or an assert it cannot have exited, so its grid is one of the dump's.
  void find_lost_grid(Stop& stop) const {
    const bool stalled = stop.exception == CUDBG_EXCEPTION_WARP_ASSERT ||
                         (stop.instruction && stop.instruction->kind == AccessKind::read);
    const auto fits = [&](const Grid& grid) {
      return stop.grid.kernel.empty() || grid.kernel == stop.grid.kernel;
    };
    if (stalled && std::ranges::count_if(dump_.grids, fits) == 1)
      stop.grid = *std::ranges::find_if(dump_.grids, fits);
  }

  Stop read_stop(const StopKey& place) {
    const std::vector<WarpState>& warps = places_[place];
    const GridState& grid = grids_[place.grid];
    Stop stop{
        .reason = place.reason, .exception = place.exception, .grid = grid.facts, .warp_count = warps.size()};
    const bool in_access =
        place.reason == Stop::Reason::exception && place.exception != CUDBG_EXCEPTION_WARP_ASSERT;
    if (!warps.empty()) stop.warps = {in_access ? warps[0].summary() : warps[0].active_threads()};

    const std::optional<CodePlace> code = cubins_.find(place.address);
    if (!code) return stop;
    if (stop.grid.kernel.empty() && code->kernel != nullptr) stop.grid.kernel = code->kernel->name;
    stop.offset = place.address - code->function->address;
    stop.at_barrier = place.reason == Stop::Reason::running && is_barrier(place.address);
    stop.source = code->cubin->source(place.address, *code->function);
    if (!stop.source.empty()) stop.function = stop.source.back().function;
    if (!code->function->is_kernel) {
      // The frames are those of where the warp is now, which may not be in the function that faulted.
      const std::optional<CodePlace> now =
          warps.empty() ? std::nullopt : cubins_.find(warps[0].leader.virtualPC);
      const std::optional<Stack> callers = now && now->function == code->function
                                               ? warps[0].callers(cubins_, grid.row.functionEntry)
                                               : std::nullopt;
      if (callers) stop.source.insert(stop.source.end(), callers->begin(), callers->end());
      stop.callers_known = callers.has_value();
    }
    if (in_access && dump_.stops.size() < kMostDecodedPlaces) {
      const auto unmarked =
          warps.empty() ? places_.end()
                        : places_.find({Stop::Reason::running, 0, place.grid, warps[0].leader.virtualPC});
      read_access(*code, place.address, grid, warps,
                  unmarked == places_.end() ? std::span<const WarpState>() : unmarked->second, stop);
    }
    return stop;
  }

  void read_machine() {
    for (const Section* table : sections_.of_type(CUDBG_SHT_DEV_TABLE)) {
      const auto device = table->at<CudbgDeviceTableEntry>(device_);
      if (device.smMajor == 0 || device.smMajor > UINT8_MAX) continue;
      dump_.gpu = {.index = static_cast<std::uint16_t>(device.devId),
                   .name = std::string(sections_.text(device.devName)),
                   .compute_capability =
                       Version{static_cast<int>(device.smMajor), static_cast<std::uint8_t>(device.smMinor)},
                   .selected = true};
    }
    for (const Section* section : sections_.of_type(CUDBG_SHT_META_DATA)) {
      const auto meta = load<CudbgMetaDataEntry>(section->bytes);
      dump_.driver.emplace();
      if (meta.driverVersionMajor != 0)
        dump_.driver->version = fmt::format("{}.{:02}", meta.driverVersionMajor, meta.driverVersionMinor);
      if (meta.cudaDriverVersionMajor != 0) {
        dump_.driver->cuda = {static_cast<std::uint8_t>(meta.cudaDriverVersionMajor),
                              static_cast<std::uint8_t>(meta.cudaDriverVersionMinor)};
      }
      if (meta.timestamp != 0) dump_.time_unix = meta.timestamp;
    }
    for (const Section* memory : sections_.of_type(CUDBG_SHT_GLOBAL_MEM)) {
      if (!memory->bytes.empty())
        dump_.mapped.push_back({memory->address, memory->address + memory->bytes.size() - 1});
    }
  }

  const Sections& sections_;
  Cubins cubins_;
  std::map<GridKey, GridState> grids_;
  std::map<StopKey, std::vector<WarpState>> places_;
  std::uint32_t device_ = 0;
  Dump dump_;
};

}  // namespace

Result<Dump> read_dump(std::string_view bytes) {
  const Result<Sections> sections = Sections::read(bytes);
  if (!sections) return sections.error();
  return DumpReader(*sections, bytes.size()).read();
}

}  // namespace gpudiag
