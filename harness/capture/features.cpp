#include "capture/features.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace auxrig::capture {
namespace {

std::string read_string(Cursor& cursor) { return cursor.text(cursor.u32()); }

void read_build_ids(Cursor cursor, Capture& capture) {
  while (!cursor.empty()) {
    const auto header = cursor.read<RecordHeader>();
    if (header.size < sizeof header) throw Malformed("an entry is smaller than its header");
    read_build_id(header.misc, cursor.take(header.size - sizeof header), capture.build_ids);
  }
}

void read_event_names(Cursor cursor, Provenance& provenance) {
  const std::uint32_t events = cursor.u32();
  const std::uint32_t attribute_size = cursor.u32();
  for (std::uint32_t i = 0; i < events; ++i) {
    cursor.take(attribute_size);
    const std::uint64_t ids = cursor.u32();
    provenance.event_names.push_back(read_string(cursor));
    cursor.take(ids * sizeof(std::uint64_t));
  }
}

void read_pmu_names(Cursor cursor, Provenance& provenance) {
  for (std::uint32_t left = cursor.u32(); left > 0; --left) {
    const std::uint32_t type = cursor.u32();
    provenance.pmu_names[type] = read_string(cursor);
  }
}

void read_feature(Feature feature, Cursor cursor, Capture& capture) {
  Provenance& provenance = capture.provenance;
  switch (feature) {
    case Feature::kBuildId:
      return read_build_ids(cursor, capture);
    case Feature::kEventNames:
      return read_event_names(cursor, provenance);
    case Feature::kPmuNames:
      return read_pmu_names(cursor, provenance);
    case Feature::kHostname:
      provenance.host = read_string(cursor);
      return;
    case Feature::kOsRelease:
      provenance.kernel = read_string(cursor);
      return;
    case Feature::kArch:
      provenance.arch = read_string(cursor);
      return;
    case Feature::kVersion:
      provenance.recorder = read_string(cursor);
      // perf writes only its version number there.
      if (!provenance.recorder.starts_with("auxrig")) provenance.recorder.insert(0, "perf ");
      return;
    case Feature::kSimpleperfInfo:
      provenance.recorder = "simpleperf";
      return;
    case Feature::kCommandLine:
      for (std::uint32_t left = cursor.u32(); left > 0; --left) {
        provenance.command.push_back(read_string(cursor));
      }
      return;
    default:
      return;
  }
}

}  // namespace

std::string to_hex(Bytes bytes) {
  std::string hex;
  for (const std::uint8_t byte : bytes) hex += fmt::format("{:02x}", byte);
  return hex;
}

void read_build_id(std::uint16_t flags, Bytes body, std::map<std::string, std::string>& build_ids) {
  Cursor cursor(body);
  cursor.read<Pid>();
  Bytes id = cursor.take(kBuildIdSize);
  const auto size = static_cast<std::uint8_t>(cursor.u32());
  if ((flags & misc::kBuildIdSize) != 0) id = id.first(std::min<std::size_t>(size, id.size()));
  if (std::ranges::all_of(id, [](std::uint8_t byte) { return byte == 0; })) return;
  build_ids[cursor.text(cursor.rest().size())] = to_hex(id);
}

void read_features(Capture& capture) {
  for (const auto& [feature, bytes] : capture.features) {
    if (bytes.empty()) continue;
    try {
      read_feature(feature, Cursor(bytes), capture);
    } catch (const Malformed& error) {
      capture.damage.push_back(
          {static_cast<std::uint64_t>(bytes.data() - capture.container.bytes().data()),
           fmt::format("bad feature section {}: {}", static_cast<std::uint32_t>(feature),
                       error.what())});
    }
  }
}

}  // namespace auxrig::capture
