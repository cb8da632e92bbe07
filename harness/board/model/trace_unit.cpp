#include "board/model/trace_unit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace auxrig::board {
namespace {

using namespace trc;

constexpr std::uint32_t kCounters = 2;
constexpr std::uint32_t kSelectors = 16;
constexpr std::uint32_t kNonInvasiveDebugAllowed = Field{3, 2}.mask();  // TRCAUTHSTATUS
constexpr std::uint32_t kFirstReservedId = 0x70;

constexpr std::uint32_t levels(bool has_el2) { return bit(0) | bit(1) | (has_el2 ? bit(2) : 0); }

}  // namespace

TraceUnit::TraceUnit(const Spec& spec, const Device& device, Journal& journal, Host& host,
                     Downstream& output)
    : Component(device, {.auth_status = kNonInvasiveDebugAllowed}, journal),
      cpu_(device.cpu.value()),
      abilities_(spec.cpu(cpu_)),
      encoding_(spec.encoding),
      has_el2_(spec.kernel_level == 2),
      fault_(device.fault),
      mishaps_(spec.noise),
      host_(host),
      output_(output),
      os_locked_(abilities_.unit == Unit::kEtm4) {}

std::uint32_t TraceUnit::visible_levels() const {
  const std::uint32_t control = stored(kViCtlr);
  if (kEvent.of(control) != kEventAlways) return 0;
  return levels(has_el2_) & ~kViCtlrExLevelNs.of(control);
}

TraceId TraceUnit::trace_id() const {
  return static_cast<TraceId>(kTraceIdrId.of(written_trace_id()));
}

SinkNames TraceUnit::open_sinks() const {
  SinkNames names;
  output_.find_open_sinks(trace_id(), names);
  return names;
}

void TraceUnit::lose_context() {
  registers_ = {};
  os_locked_ = abilities_.unit == Unit::kEtm4;
  reset_management_registers();
  start_or_stop();
}

void TraceUnit::flush() {
  if (tracer_) tracer_->flush();
}

void TraceUnit::restart_stream() {
  // A new Tracer has no partial packet or history that could come before its first sync.
  if (tracer_) tracer_.emplace(options(), cpu_, host_, mishaps_, output_);
}

std::uint32_t TraceUnit::read_own(std::uint32_t offset) {
  if (offset >= kIdr8 && offset <= kIdr7) return read_id_register(offset);
  switch (offset) {
    case kStatr:
      return enabled() ? 0 : kStatrIdle | kStatrPmStable;
    case kTraceIdr:
      return kTraceIdrId.of(written_trace_id());
    case kViCtlr:
      if (!enabled()) return stored(kViCtlr);
      return (stored(kViCtlr) & ~kViCtlrSsStatus) | (address_filter_.started ? kViCtlrSsStatus : 0);
    case kOsLsr:
      if (abilities_.unit == Unit::kEte) return kOsLsrCpuLock;
      return kOsLsrOwnLock | (os_locked_ ? kOsLsrLocked : 0);
    case kPdSr:
      return kPdSrPower;
    default:
      return stored(offset);
  }
}

// These advertise only what is modelled, so the driver refuses or drops the rest.
std::uint32_t TraceUnit::read_id_register(std::uint32_t offset) const {
  switch (offset) {
    case kIdr0:
      return kIdr0Res1 | kIdr0TrcBb | kIdr0TrcCci | kIdr0RetStack | kIdr0CommOpt |
             kIdr0TsSize.holding(abilities_.timestamps ? sizeof(std::uint64_t) : 0);
    case kIdr1:
      return kIdr1DesignerArm | kIdr1Res1 |
             kIdr1Version.holding(abilities_.unit == Unit::kEte ? kVersionInDevArch
                                                                : kVersionEtm44);
    case kIdr2: {
      const std::uint32_t id_bytes = abilities_.context_ids ? sizeof(std::uint32_t) : 0;
      const std::uint32_t vmid =
          kIdr2VmidSize.holding(id_bytes) |
          kIdr2VmidOpt.holding(abilities_.unit == Unit::kEte ? kVmidOptAlways : kVmidOptChosen);
      return kIdr2IaSize.holding(sizeof(std::uint64_t)) | kIdr2CidSize.holding(id_bytes) |
             (has_el2_ && abilities_.context_ids ? vmid : 0);
    }
    case kIdr3:
      return kIdr3CcItMin.holding(kLeastCycleThreshold) | kIdr3ExLevelNs.holding(levels(has_el2_)) |
             kIdr3TrcErr;
    case kIdr4:
      return kIdr4NumAcPairs.holding(kAddressComparators / 2) |
             kIdr4NumRsPair.holding(kSelectors / 2 - 1);
    case kIdr5:
      return kIdr5TraceIdSize.holding(kTraceIdrId.high + 1) | kIdr5NumCntr.holding(kCounters);
    case kIdr8:
      return mishaps_.noise().speculation_depth;
    default:
      return 0;
  }
}

void TraceUnit::write_own(std::uint32_t offset, std::uint32_t value) {
  if (offset == kOsLar) {
    os_locked_ = abilities_.unit == Unit::kEtm4 && (value & kOsLarLock);
  } else if (enabled() && offset != kPrgCtlr && offset != kPdCr) {
    report_write_while_enabled(offset);
  } else {
    registers_[offset / kRegisterBytes] = value;
  }
  start_or_stop();
}

// Linux clears the OS lock before the software lock when it probes, and again after it when it
// enables the unit.
bool TraceUnit::excuses_locked_write(std::uint32_t offset) const { return offset == kOsLar; }

std::uint32_t TraceUnit::stored(std::uint32_t offset, std::uint32_t index) const {
  return registers_[offset / kRegisterBytes + index];
}

void TraceUnit::start_or_stop() {
  const bool enable = (stored(kPrgCtlr) & kPrgCtlrEn) && !os_locked_;
  if (enable == enabled()) return;
  if (!enable) {
    registers_[kViCtlr / kRegisterBytes] = read_own(kViCtlr);
    tracer_->pause();
    tracer_.reset();
    return;
  }
  check_programming();
  address_filter_ = programmed_filter();
  mishaps_.stir(host_.counter(cpu_));
  tracer_.emplace(options(), cpu_, host_, mishaps_, output_);
}

void TraceUnit::check_programming() const {
  // TRBE stores no ID, but perf gives the same one to its decoder, so the rule holds there too.
  if (const std::uint32_t id = written_trace_id(); id == 0 || id >= kFirstReservedId) {
    report(rule::kReservedTraceId,
           fmt::format("enabled with trace ID {:#04x}; only 0x01 to {:#04x} may name a source", id,
                       kFirstReservedId - 1));
  }
  if (const auto threshold = options().cycle_threshold;
      threshold && *threshold < kLeastCycleThreshold) {
    report(
        rule::kUnsupportedMode,
        fmt::format("cycles are counted with the threshold {}, below TRCIDR3.CCITMIN", *threshold));
  }
  const AddressFilter filter = programmed_filter();
  if ((filter.include | filter.exclude) >= bit(kAddressComparators / 2) ||
      (filter.start | filter.stop) >= bit(kAddressComparators)) {
    report(rule::kUnsupportedMode, "ViewInst uses an address comparator that the unit lacks");
  }
}

AddressFilter TraceUnit::programmed_filter() const {
  AddressFilter filter{.include = kViIeCtlrInclude.of(stored(kViIeCtlr)),
                       .exclude = kViIeCtlrExclude.of(stored(kViIeCtlr)),
                       .start = kViSsCtlrStart.of(stored(kViSsCtlr)),
                       .stop = kViSsCtlrStop.of(stored(kViSsCtlr)),
                       .started = (stored(kViCtlr) & kViCtlrSsStatus) != 0};
  for (std::uint32_t n = 0; n < kAddressComparators; ++n) {
    const std::uint32_t value = kAcVr0 + n * kComparatorBytes;
    filter.comparators[n] = {std::uint64_t{stored(value, 1)} << 32 | stored(value),
                             kAcAtrExLevelNs.of(stored(kAcAtr0 + n * kComparatorBytes))};
  }
  return filter;
}

TraceOptions TraceUnit::options() const {
  const std::uint32_t config = stored(kConfigr);
  TraceOptions options{
      .id = trace_id(),
      .encoding = encoding_,
      .exception_return_packets = abilities_.unit == Unit::kEtm4,
      .context_ids = abilities_.context_ids && (config & kConfigrCid),
      .virtual_context_ids = has_el2_ && abilities_.context_ids && (config & kConfigrVmid) &&
                             (abilities_.unit == Unit::kEte || (config & kConfigrVmidOpt)),
      .branch_broadcast = (config & kConfigrBb) != 0,
      .return_stack = (config & kConfigrRs) && !(config & kConfigrBb),
      .timestamps = abilities_.timestamps && (config & kConfigrTs),
      .stuck_timestamps = fault_ == Fault::kStuckTimestamp,
      .timestamp_period = timestamp_period()};
  if (const std::uint32_t period = kSyncPrPeriod.of(stored(kSyncPr))) {
    options.sync_period = bit(period);
  }
  if (config & kConfigrCci) options.cycle_threshold = kCcCtlrThreshold.of(stored(kCcCtlr));
  return options;
}

// Follows TRCTSCTLR's event to a counter that counts every cycle and reloads itself.
std::optional<std::uint64_t> TraceUnit::timestamp_period() const {
  // Linux asks for a timestamp on every cycle, and silicon gives as many as it has room for.
  const std::uint64_t shortest = mishaps_.noise().timestamp_gap;
  const std::uint32_t event = kEvent.of(stored(kTsCtlr));
  if (event == kEventAlways) return shortest;
  if (event < kFirstProgrammableSelector || event >= kSelectors) return std::nullopt;
  const std::uint32_t selector = stored(kRsCtlr0, event);
  if (kRsCtlrGroup.of(selector) != kGroupCounters) return std::nullopt;
  for (std::uint32_t n = 0; n < kCounters; ++n) {
    const std::uint32_t control = stored(kCntCtlr0, n);
    if ((selector & bit(n)) && kEvent.of(control) == kEventAlways && (control & kCntCtlrRldSelf)) {
      return std::max<std::uint64_t>(kCntRldVrValue.of(stored(kCntRldVr0, n)), shortest);
    }
  }
  return std::nullopt;
}

}  // namespace auxrig::board
