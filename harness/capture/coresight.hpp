// What a capture says about CoreSight outside the trace: each CPU's registers and its trace ID.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "capture/records.hpp"

namespace auxrig::capture {

// Wider than the hardware's seven bits, since the legacy formula overflows them from CPU 56.
enum class TraceId : std::uint32_t {};
constexpr std::uint32_t number(TraceId id) { return static_cast<std::uint32_t>(id); }
constexpr TraceId kFirstReservedTraceId{0x70};
constexpr bool is_legal(TraceId id) { return id > TraceId{0} && id < kFirstReservedTraceId; }

// The hash of a sink's name, as in /sys/bus/event_source/devices/cs_etm/sinks.
enum class SinkId : std::uint32_t {};
constexpr std::uint32_t number(SinkId id) { return static_cast<std::uint32_t>(id); }

enum class UnitKind { kEtmV3, kPtm, kEtmV4, kEte };
std::string_view name(UnitKind kind);

struct TraceUnit {
  Cpu cpu{};
  UnitKind kind = UnitKind::kEtmV4;
  std::uint32_t config = 0;          // TRCCONFIGR or ETMCR
  std::uint32_t trace_id_field = 0;  // as written, placeholder and all
  std::uint32_t idr0 = 0;            // TRCIDR0 or ETMIDR
  std::uint32_t idr1 = 0;
  std::uint32_t idr2 = 0;
  std::uint32_t idr8 = 0;
  std::uint32_t devarch = 0;       // ETE only
  std::uint32_t ccer = 0;          // ETMv3 and PTM only
  bool kernel_timestamps = false;  // its timestamps are the counter that Clock converts

  [[nodiscard]] bool is_v7() const { return kind == UnitKind::kEtmV3 || kind == UnitKind::kPtm; }

  // Nothing if the field is the placeholder 0x7f. A HW_ID record overrides it.
  [[nodiscard]] std::optional<TraceId> trace_id() const;
  [[nodiscard]] bool traces_timestamps() const;
  [[nodiscard]] bool traces_context_id() const;
  [[nodiscard]] bool traces_vmid() const;  // CONTEXTIDR_EL2: the thread, with the kernel at EL2
};

// With the ID registers of a Neoverse N1's ETMv4.4, or of the first ETE, and no option on.
TraceUnit usual_unit(UnitKind kind);

struct CoreSightMetadata {
  std::uint64_t version = 0;
  std::uint32_t pmu_type = 0;
  bool snapshot = false;
  std::vector<TraceUnit> units;
};

// Throws Malformed.
CoreSightMetadata parse_coresight(const AuxInfo& info);

// The payload of a HW_ID record.
struct Announcement {
  TraceId trace_id{};
  std::optional<SinkId> sink;  // nothing before Linux 6.12, where all sinks share one set of IDs
};

// Nothing if its major version is unknown.
std::optional<Announcement> announcement(const HardwareId& record);
std::uint64_t announcing(TraceId id, SinkId sink);

}  // namespace auxrig::capture
