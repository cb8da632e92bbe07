#include "capture/raw.hpp"

#include <algorithm>

namespace auxrig::capture {
namespace {

Capture empty_capture(AuxKind kind, std::string name) {
  static const std::string kEmptyPipe = [] {
    std::string header(kMagic);
    append(header, std::uint64_t{sizeof(PipeHeader)});
    return header;
  }();
  Capture capture{Container(as_bytes(kEmptyPipe), std::move(name))};
  capture.aux_info = {.kind = kind};
  return capture;
}

}  // namespace

void read_pmcu_header(Capture& capture) {
  const auto first = std::ranges::find_if(
      capture.chunks, [](const AuxChunk& chunk) { return !chunk.bytes.empty(); });
  if (first == capture.chunks.end()) return;
  try {
    capture.pmcu = parse_pmcu_header(*first);
  } catch (const Malformed& error) {
    capture.damage.push_back({first->file_offset, std::string("bad PMCU header: ") + error.what()});
  }
}

Capture raw_capture(AuxKind kind, Bytes bytes, std::string name) {
  Capture capture = empty_capture(kind, std::move(name));
  capture.chunks.push_back({.bytes = bytes});
  capture.aux_records.emplace_back().size = bytes.size();
  if (kind == AuxKind::kHisiPmcu) read_pmcu_header(capture);
  return capture;
}

Capture bare_coresight(std::string name) {
  Capture capture = empty_capture(AuxKind::kCoreSight, std::move(name));
  capture.coresight.emplace();
  return capture;
}

// As if the first unit's CPU had collected it in a perf session.
void add_buffer(Capture& capture, Bytes bytes, bool is_formatted,
                const std::vector<TraceUnit>& units) {
  const Stamp collected{.sequence = capture.chunks.size(), .cpu = units.at(0).cpu};
  const auto sink = static_cast<SinkId>(capture.chunks.size());
  for (const TraceUnit& unit : units) {
    capture.coresight.value().units.push_back(unit);
    capture.hardware_ids.push_back(
        {{.cpu = unit.cpu}, announcing(TraceId{unit.trace_id_field}, sink)});
  }
  capture.chunks.push_back({.cpu = collected.cpu, .bytes = bytes});
  capture.aux_records.push_back({collected, 0, bytes.size(), is_formatted ? 0 : aux_flag::kRaw});
}

std::span<const UnitRegister> registers_of(UnitKind kind) {
  static constexpr UnitRegister kOfV7[] = {{"ETMCR", &TraceUnit::config, true},
                                           {"ETMTRACEIDR", &TraceUnit::trace_id_field, true},
                                           {"ETMIDR", &TraceUnit::idr0, true},
                                           {"ETMCCER", &TraceUnit::ccer, true}};
  static constexpr UnitRegister kOfV8[] = {
      {"TRCCONFIGR", &TraceUnit::config, true},  {"TRCTRACEIDR", &TraceUnit::trace_id_field, true},
      {"TRCIDR0", &TraceUnit::idr0, true},       {"TRCIDR1", &TraceUnit::idr1, false},
      {"TRCIDR2", &TraceUnit::idr2, true},       {"TRCIDR8", &TraceUnit::idr8, false},
      {"TRCDEVARCH", &TraceUnit::devarch, false}};
  if (TraceUnit{.kind = kind}.is_v7()) return kOfV7;
  return kOfV8;
}

}  // namespace auxrig::capture
