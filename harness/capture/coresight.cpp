#include "capture/coresight.hpp"

#include <fmt/core.h>

namespace auxrig::capture {
namespace {

constexpr std::uint64_t kNewestVersion = 2;
constexpr std::uint64_t kEtmV3Magic = 0x3030303030303030;
constexpr std::uint64_t kEtmV4Magic = 0x4040404040404040;
constexpr std::uint64_t kEteMagic = 0x5050505050505050;

// The words of one CPU's block, in order. Version 0 has exactly the required ones.
namespace etmv3 {
enum : std::size_t { kCr, kTraceId, kCcer, kIdr, kRequired };
}
namespace etmv4 {
enum : std::size_t { kConfig, kTraceId, kIdr0, kIdr1, kIdr2, kIdr8, kAuthStatus, kRequired };
constexpr std::size_t kEteDevArch = kRequired;
}  // namespace etmv4

constexpr std::uint64_t kVirtualTimestamps = 1;  // a value of the ts_source word
constexpr std::uint32_t kPlaceholderId = 0x7f;
constexpr std::uint32_t kPlaceholderFlag = 1U << 31;

constexpr std::uint32_t kEtmIdrMajorMask = 0xf00;
constexpr std::uint32_t kEtmIdrMajorPtm = 0x300;
constexpr std::uint32_t kEtmCrContextIdSize = 3 << 14;
constexpr std::uint32_t kEtmCrTimestamps = 1 << 28;
constexpr std::uint32_t kConfigContextId = 1 << 6;
constexpr std::uint32_t kConfigVmid = 1 << 7;
constexpr std::uint32_t kConfigTimestamps = 1 << 11;
constexpr std::uint32_t kConfigVmidOption = 1 << 15;

// In a HW_ID record.
constexpr int kSinkShift = 8;
constexpr int kMinorShift = 56;
constexpr int kMajorShift = 60;

TraceUnit parse_unit(Cursor& cursor, std::uint64_t version) {
  const std::uint64_t magic = cursor.u64();
  const std::uint64_t cpu = cursor.u64();
  if (magic != kEtmV3Magic && magic != kEtmV4Magic && magic != kEteMagic) {
    throw Malformed(fmt::format("{:#x} is no known kind of trace unit", magic));
  }
  if (cpu >= kMaxCpus) {
    throw Malformed(fmt::format("CPU {} is past the limit of {} CPUs", cpu, kMaxCpus));
  }
  const std::size_t required = magic == kEtmV3Magic   ? std::size_t{etmv3::kRequired}
                               : magic == kEtmV4Magic ? std::size_t{etmv4::kRequired}
                                                      : etmv4::kEteDevArch + 1;
  std::uint64_t count = version == 0 ? required : cursor.u64();
  if (count < required) {
    throw Malformed(fmt::format("CPU {} has {} registers, but needs {}", cpu, count, required));
  }
  std::vector<std::uint32_t> words;
  for (; count > 0; --count) words.push_back(static_cast<std::uint32_t>(cursor.u64()));

  TraceUnit unit{.cpu = static_cast<Cpu>(cpu)};
  if (magic == kEtmV3Magic) {
    unit.config = words[etmv3::kCr];
    unit.trace_id_field = words[etmv3::kTraceId];
    unit.ccer = words[etmv3::kCcer];
    unit.idr0 = words[etmv3::kIdr];
    unit.kind =
        (unit.idr0 & kEtmIdrMajorMask) == kEtmIdrMajorPtm ? UnitKind::kPtm : UnitKind::kEtmV3;
    return unit;
  }
  unit.kind = magic == kEteMagic ? UnitKind::kEte : UnitKind::kEtmV4;
  unit.config = words[etmv4::kConfig];
  unit.trace_id_field = words[etmv4::kTraceId];
  unit.idr0 = words[etmv4::kIdr0];
  unit.idr1 = words[etmv4::kIdr1];
  unit.idr2 = words[etmv4::kIdr2];
  unit.idr8 = words[etmv4::kIdr8];
  if (magic == kEteMagic) unit.devarch = words[etmv4::kEteDevArch];
  unit.kernel_timestamps = words.size() > required && words[required] == kVirtualTimestamps;
  return unit;
}

}  // namespace

std::string_view name(UnitKind kind) {
  constexpr std::array kNames = {"ETMv3", "PTM", "ETMv4", "ETE"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<TraceId> TraceUnit::trace_id() const {
  // Beside the flag is the legacy ID, which is right if the kernel then announces none.
  if (trace_id_field == kPlaceholderId) return std::nullopt;
  return TraceId{trace_id_field & ~kPlaceholderFlag};
}

bool TraceUnit::traces_timestamps() const {
  return (config & (is_v7() ? kEtmCrTimestamps : kConfigTimestamps)) != 0;
}

bool TraceUnit::traces_context_id() const {
  return (config & (is_v7() ? kEtmCrContextIdSize : kConfigContextId)) != 0;
}

bool TraceUnit::traces_vmid() const {
  return !is_v7() && (config & (kConfigVmid | kConfigVmidOption)) != 0;
}

TraceUnit usual_unit(UnitKind kind) {
  const bool is_ete = kind == UnitKind::kEte;
  return {.kind = kind,
          .idr0 = 0x2800'0ea1,
          .idr1 = is_ete ? 0x4100'fff0U : 0x4100'f440U,
          .idr2 = 0x2000'1088,
          .devarch = is_ete ? 0x4770'5a13U : 0};
}

CoreSightMetadata parse_coresight(const AuxInfo& info) {
  const std::span words(info.words);
  Cursor cursor({reinterpret_cast<const std::uint8_t*>(words.data()), words.size_bytes()});
  CoreSightMetadata metadata{.version = cursor.u64()};
  if (metadata.version > kNewestVersion) {
    throw Malformed(fmt::format("its CoreSight metadata is version {}, and auxrig knows 0 to {}",
                                metadata.version, kNewestVersion));
  }
  const std::uint32_t cpus = cursor.u32();
  metadata.pmu_type = cursor.u32();
  metadata.snapshot = cursor.u64() != 0;
  if (cpus > kMaxCpus) {
    throw Malformed(fmt::format("it claims {} CPUs, past the limit of {}", cpus, kMaxCpus));
  }
  CpuSet seen;
  while (metadata.units.size() < cpus) {
    if (cursor.empty()) {
      throw Malformed(fmt::format("it claims {} CPUs, but describes {}", cpus, seen.size()));
    }
    const TraceUnit& unit = metadata.units.emplace_back(parse_unit(cursor, metadata.version));
    if (!seen.insert(unit.cpu).second) {
      throw Malformed(fmt::format("it describes CPU {} twice", number(unit.cpu)));
    }
  }
  return metadata;
}

std::optional<Announcement> announcement(const HardwareId& record) {
  if (record.value >> kMajorShift != 0) return std::nullopt;
  Announcement result{TraceId{static_cast<std::uint8_t>(record.value)}};
  if (record.value >> kMinorShift != 0)
    result.sink = static_cast<SinkId>(record.value >> kSinkShift);
  return result;
}

std::uint64_t announcing(TraceId id, SinkId sink) {
  return std::uint64_t{1} << kMinorShift | std::uint64_t{number(sink)} << kSinkShift |
         static_cast<std::uint8_t>(id);
}

}  // namespace auxrig::capture
