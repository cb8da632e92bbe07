#include "inspect/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace auxrig::inspect {
namespace {

using enum Severity;
constexpr bool kUsualInSnapshots = true;

// A gap's cause has the name of the invariant that it breaks.
constexpr auto kInvariants = std::to_array<Invariant>({
    {"damaged-file", kBroken, "Whatever was stored there is lost. The rest was read."},
    {"unfinished-file", kBroken,
     "The recorder did not exit cleanly. The last trace is missing, and so are the build IDs, so "
     "images cannot be verified. perf cannot decode the file."},
    {"missing-metadata", kBroken,
     "The recorder did not describe this trace unit, perhaps because its CPU came online later. "
     "perf crashes or refuses the file."},
    {"missing-data", kBroken,
     "The driver wrote trace that the recorder did not save, so the path has a gap."},
    {"no-aux-record", kBroken,
     "The driver's record of these bytes is missing, and with it any flag of loss. auxrig decodes "
     "them; perf skips them.",
     kUsualInSnapshots},
    {"aux-offsets", kBroken,
     "Part of the ring's stream was dropped, repeated or reordered, so the path cannot be "
     "trusted."},
    {"missing-trace-id", kBroken,
     "Formatted trace from this CPU cannot be told from that of the others."},
    {"reserved-trace-id", kBroken,
     "Only 0x1 to 0x6f are legal. A formatter or a decoder may drop this CPU's trace, or give it "
     "to another CPU."},
    {"duplicate-trace-id", kBroken,
     "Two CPUs' bytes are mixed in one stream, so trace may be corrupt or on the wrong CPU."},
    {"changed-trace-id", kBroken,
     "An ID must last for the session. auxrig uses the first; perf refuses the file."},
    {"unusable-hw-id", kBroken,
     "The trace ID cannot be tied to a CPU. auxrig falls back on the metadata; perf refuses the "
     "file."},
    {"unknown-trace-id", kBroken,
     "No trace unit on this sink has the ID, so these bytes cannot be decoded."},
    {"mixed-format", kBroken,
     "A ring is fed by one kind of sink. auxrig decodes each record by itself; perf refuses the "
     "file."},
    {"format-flag", kBroken,
     "A decoder that trusts the flag finds noise or nothing. auxrig goes by the bytes."},
    {"decoder-error", kBroken,
     "The trace is corrupt, or the metadata or an image is not what was traced. The path has a gap "
     "up to the next sync."},
    {"time-backwards", kBroken, "Events cannot be put in order across CPUs by their times."},
    {"reserved-tlp", kBroken,
     "PCIe has no TLP of this format and type, so the entry is corrupt or out of step."},

    {"no-trace", kLoss,
     "The session traced nothing. Its filters may match no code, or the path to the sink is dead."},
    {"lost-records", kLoss,
     "The ring of records overflowed, so AUX and MMAP records may be missing. Record with a "
     "larger -m."},
    {"truncated", kLoss,
     "The sink or the AUX ring was full. Record with a larger -m,N, or trace less."},
    {"partial", kLoss, "Some trace inside the record was lost or is incomplete."},
    {"collision", kLoss,
     "The sink stopped at the end of its buffer, and what ran until it restarted was not traced. "
     "For SPE, a sample was dropped because the last was still in flight: use a longer period."},
    {"overflow", kLoss, "The trace unit made trace faster than the path could take it."},
    {"sink-wrapped", kLoss, "The sink overwrote its oldest trace before the driver drained it.",
     kUsualInSnapshots},
    {"unsynchronised", kLoss, "These bytes come before any sync, so they cannot be decoded.",
     kUsualInSnapshots},

    {"overwritten", kNote, "A snapshot saves only the newest trace."},
    {"repeated-hw-id", kNote, "One announcement is enough. More only waste room in the ring."},
    {"missing-image", kNote, "The path through this code was not followed, and so not checked."},
    {"wrong-image", kNote,
     "The file is not the one that ran, so it was not used. The path through it was not checked."},
    {"unmapped-code", kNote,
     "The trace goes where the capture records no code: generated code, a guest, or a process "
     "whose "
     "records are missing. The path there was not checked."},
    {"remapped-code", kNote,
     "Without timestamps, trace from before this mapping but in the same AUX record is decoded "
     "against the new code."},
    {"not-decoded", kNote, "Only the file's structure was checked."},
});

}  // namespace

std::span<const Invariant> invariants() { return kInvariants; }

std::string_view name(Severity severity) {
  constexpr std::array kNames = {"broken", "loss", "note"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::string Finding::describe() const {
  std::string text = fmt::format("{} at offset {:#x}", invariant, file_offset);
  if (cpu) text += fmt::format(", CPU {}", number(*cpu));
  if (!detail.empty()) text += ": " + detail;
  if (count > 1 && bytes > 0)
    return text + fmt::format(" ({} times, {} bytes in all)", count, bytes);
  if (count > 1) return text + fmt::format(" ({} times)", count);
  return bytes > 0 ? text + fmt::format(" ({} bytes)", bytes) : text;
}

void Findings::add(std::string_view invariant, Breach breach) {
  tally(invariant, {}, std::move(breach));
}

void Findings::add_by_detail(std::string_view invariant, Breach breach) {
  breach.cpu.reset();
  std::string subject = breach.detail;
  tally(invariant, std::move(subject), std::move(breach));
}

void Findings::tally(std::string_view invariant, std::string subject, Breach breach) {
  const auto* rule = std::ranges::find(kInvariants, invariant, &Invariant::name);
  if (rule == kInvariants.end()) throw std::logic_error("no invariant " + std::string(invariant));
  const auto [entry, is_new] = findings_.try_emplace(
      {rule->name, breach.cpu, std::move(subject)},
      Finding{.invariant = rule->name,
              .severity = snapshot_ && rule->usual_in_snapshots ? kNote : rule->severity,
              .file_offset = breach.file_offset,
              .cpu = breach.cpu,
              .detail = std::move(breach.detail),
              .meaning = rule->meaning,
              .count = 0});
  ++entry->second.count;
  entry->second.bytes += breach.bytes;
}

std::vector<Finding> Findings::sorted() const {
  std::vector<Finding> all;
  for (const auto& [key, finding] : findings_) all.push_back(finding);
  std::ranges::stable_sort(all, {}, [](const Finding& finding) {
    return std::pair(finding.severity, finding.file_offset);
  });
  return all;
}

}  // namespace auxrig::inspect
