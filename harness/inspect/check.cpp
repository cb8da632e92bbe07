#include "inspect/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "decode/address_space.hpp"
#include "decode/ptt/entry.hpp"
#include "inspect/findings.hpp"

namespace auxrig::inspect {
namespace {

using decode::GapCause;

// What only decoding can show.
class TraceChecker : public decode::Listener {
 public:
  explicit TraceChecker(Findings& findings) : findings_(findings) {}

  void on_gap(const decode::Origin& origin, const decode::Gap& gap) override {
    Breach breach{origin.file_offset, origin.cpu, gap.detail, gap.bytes};
    switch (gap.cause) {
      case GapCause::kMissingImage:
      case GapCause::kWrongImage:
        return findings_.add_by_detail(name(gap.cause), std::move(breach));
      case GapCause::kOverflow:
      case GapCause::kSinkWrapped:
      case GapCause::kUnsynchronised:
      case GapCause::kUnknownSource:
      case GapCause::kDecoderError:
      case GapCause::kUnmapped:
        return findings_.add(name(gap.cause), std::move(breach));
      default:
        return;  // check_aux() counts the rest from the records, for every kind of trace
    }
  }

  void on_timestamp(const decode::Origin& origin) override {
    const std::uint64_t before = std::exchange(times_[origin.stream], origin.time);
    if (origin.time >= before) return;
    findings_.add("time-backwards", {origin.file_offset, origin.cpu,
                                     fmt::format("timestamp {} follows {}", origin.time, before)});
  }

  void on_spe(const decode::Origin& origin, const decode::spe::Record& /*record*/) override {
    if (origin.time != 0) on_timestamp(origin);
  }

  void on_ptt(const decode::Origin& origin, const decode::ptt::Entry& entry) override {
    if (entry.flow() != decode::ptt::Flow::kUnknown) return;
    findings_.add("reserved-tlp", {origin.file_offset, origin.cpu,
                                   fmt::format("format {}, type {:#x}", entry.format, entry.type)});
  }

  void on_trace_on(const decode::Origin& origin) override { traced_.insert(origin.pid); }

  [[nodiscard]] bool traced(decode::Pid pid) const { return traced_.contains(pid); }

 private:
  Findings& findings_;
  std::map<std::uint32_t, std::uint64_t> times_;  // by stream
  std::set<decode::Pid> traced_;
};

void check_container(const capture::Capture& capture, Findings& findings) {
  for (const capture::Damage& damage : capture.damage) {
    findings.add_by_detail("damaged-file", {damage.file_offset, {}, damage.cause});
  }
  if (capture.container.unfinished()) {
    findings.add(
        "unfinished-file",
        {offsetof(capture::FileHeader, data), {}, "the header gives no size for the records"});
  }
  if (!capture.aux_info) {
    if (capture.chunks.empty()) return;
    findings.add("missing-metadata",
                 {capture.chunks.front().record_offset, {}, "there is no AUXTRACE_INFO record"});
    return;
  }
  for (const capture::Lost& lost : capture.lost) {
    findings.add("lost-records",
                 {lost.file_offset, lost.cpu, fmt::format("{} records", lost.records)});
  }
  if (capture.aux_bytes() == 0) {
    findings.add("no-trace", {capture.aux_info->file_offset, {}, "there is no AUXTRACE data"});
  }
}

void check_remapping(const capture::Capture& capture, decode::ImageStore& images,
                     const TraceChecker& trace, Findings& findings) {
  const auto is_timed = [](const capture::TraceUnit& unit) {
    return unit.traces_timestamps() && unit.kernel_timestamps;
  };
  if (capture.clock && std::ranges::all_of(capture.coresight->units, is_timed)) return;
  const decode::AddressSpaces spaces(capture, images);
  for (const capture::Mapping* mapping : spaces.replacements()) {
    if (!trace.traced(mapping->pid)) continue;
    findings.add("remapped-code",
                 {mapping->file_offset,
                  {},
                  fmt::format("{} replaces other code at {:#x} in process {}", mapping->path,
                              mapping->start, number(mapping->pid))});
  }
}

}  // namespace

bool CheckResult::passed() const {
  return std::ranges::all_of(findings,
                             [](const Finding& f) { return f.severity == Severity::kNote; });
}

CheckResult check(const capture::Capture& capture, decode::ImageStore& images,
                  const std::vector<decode::Listener*>& also, const decode::Options& options) {
  std::optional<decode::Layout> layout(capture);
  Findings findings(layout->snapshot);
  check_container(capture, findings);
  check_aux(capture, *layout, findings);
  layout.reset();  // decoding makes its own
  if (const std::optional<std::string> reason = decode::why_undecodable(capture)) {
    findings.add("not-decoded", {0, {}, "nothing to decode: " + *reason});
  }

  TraceChecker trace(findings);
  std::vector<decode::Listener*> listeners = also;
  listeners.push_back(&trace);
  const decode::Totals totals = decode::decode(capture, images, listeners, options);
  if (capture.coresight) {
    check_ids(capture, findings);
    check_remapping(capture, images, trace, findings);
  }
  return {findings.sorted(), totals};
}

}  // namespace auxrig::inspect
