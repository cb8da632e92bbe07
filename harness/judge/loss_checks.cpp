// What is left of a session that was made to lose trace.
#include <fmt/format.h>

#include <algorithm>

#include "decode/layout.hpp"
#include "inspect/divergence.hpp"
#include "judge/noise_checks.hpp"
#include "judge/pieces.hpp"
#include "judge/witnesses.hpp"

namespace auxrig::judge {
namespace {

using inspect::Window;

bool is_whole(const Window& window) {
  return window.opened && window.closed && window.gaps.empty();
}

// A piece between two gaps may be of unjudged code, so only the two ends of a window can be placed.
void check_pieces(const Window& window, const std::vector<ExpectedWalk>& walks,
                  Findings& findings) {
  const Pieces pieces(window);
  const auto check = [&](Path piece, std::string_view side, auto fits) {
    if (piece.empty() || !findings.empty() || std::ranges::any_of(walks, fits)) return;
    findings.push_back({"false-piece", Evidence::kSession,
                        fmt::format("the {} branches {} a gap are no part of any walk: {}",
                                    piece.size(), side, inspect::describe(piece.front().origin))});
  };
  check(pieces.head, "before", [&](const ExpectedWalk& walk) { return pieces.start(walk.path); });
  check(pieces.tail, "after", [&](const ExpectedWalk& walk) { return pieces.end(walk.path); });
}

// The sink kept this walk, and the trace unit then lost a part of it, as silicon does.
bool is_torn_by_overflow(const Window& window) {
  return (window.opened || window.closed) &&
         std::ranges::any_of(window.gaps, [](const inspect::WindowGap& gap) {
           return gap.gap.cause == decode::GapCause::kOverflow;
         });
}

// Whether the window holds the end of the walk, or its start up to an overflow.
bool ends_with(const Window& window, const ExpectedWalk& walk) {
  const Pieces pieces(window);
  return window.closed ? pieces.end(walk.path) : pieces.start(walk.path);
}

// The whole window of each walk, or nullptr. Seeds come round again, so a path may fit many walks:
// what comes before any loss is the oldest trace, and after one a sink has kept the newest.
std::vector<const Window*> windows_of(const std::vector<ExpectedWalk>& walks,
                                      const std::vector<Window>& windows, const DecodedRun& run) {
  const auto precedes_loss = [&](const Window& window) {
    return !run.planned.plan.snapshots &&
           std::ranges::all_of(run.traits.flagged_losses, [&](const auto& loss) {
             return loss.first == decode::GapCause::kOverflow ||
                    window.last.fragment < loss.second.fragment;
           });
  };
  std::vector<const Window*> found(walks.size());
  std::size_t oldest = 0;  // windows
  std::size_t placed = 0;  // walks
  for (; placed < walks.size() && oldest < windows.size(); ++placed) {
    if (!walks[placed].walk.traced) continue;
    const Window& window = windows[oldest];
    if (!precedes_loss(window) || !same_path(walks[placed].path, window.steps)) break;
    found[placed] = &window;
    ++oldest;
  }

  std::map<decode::Tid, std::size_t> limits;
  for (std::size_t left = windows.size(); left > oldest; --left) {
    const Window& window = windows[left - 1];
    std::size_t& limit = limits.try_emplace(window.first.tid, walks.size()).first->second;
    for (std::size_t index = limit; index-- > placed;) {
      if (!walks[index].walk.traced || !same_path(walks[index].path, window.steps)) continue;
      found[index] = &window;
      limit = index;
      break;
    }
  }
  return found;
}

// The walks that have no whole window, from `first` on, lie between two that do, or an end.
void check_flagged(const DecodedRun& run, const ExpectedWalk& first, const Window* before,
                   const Window* after, Findings& findings) {
  if (before == nullptr && run.planned.plan.snapshots) return;
  const auto is_between = [&](const std::pair<decode::GapCause, decode::Origin>& loss) {
    // A barrier in the trace is for the decoder. Only a snapshot needs no AUX flag beside it.
    if (loss.first == decode::GapCause::kSinkWrapped && !run.planned.plan.snapshots) return false;
    return (before == nullptr || loss.second.fragment >= before->last.fragment) &&
           (after == nullptr || loss.second.fragment <= after->first.fragment);
  };
  if (std::ranges::any_of(run.traits.flagged_losses, is_between) ||
      std::ranges::count(findings, "unflagged-loss", &Finding::check) > 0) {
    return;
  }
  findings.push_back({"unflagged-loss", Evidence::kSession,
                      fmt::format("the walk of seed {} on CPU {} is lost, and nothing says so",
                                  first.walk.seed, number(first.walk.cpu))});
  findings.back().cpus = {first.walk.cpu};
}

void check_flags(const DecodedRun& run, const runfolder::Loss& loss, Findings& findings) {
  if (loss.flags.empty() && !run.planned.plan.snapshots) return;
  std::set<std::string> seen;
  for (const auto& entry : run.traits.flagged_losses) seen.emplace(decode::name(entry.first));
  using namespace capture::aux_flag;
  for (const auto& [flag, name] :
       {std::pair(kTruncated, "truncated"), std::pair(kPartial, "partial"),
        std::pair(kCollision, "collision")}) {
    const auto record = std::ranges::find_if(
        run.capture.aux_records, [bit = flag](const auto& one) { return one.has(bit); });
    if (record == run.capture.aux_records.end()) continue;
    seen.insert(name);
    if (std::ranges::count(loss.flags, name) > 0) continue;
    findings.push_back({"wrong-loss-flag", Evidence::kSession,
                        fmt::format("the AUX record at offset {:#x} says '{}', with no cause",
                                    record->file_offset, name)});
  }
  const auto was_seen = [&](const std::string& flag) { return seen.contains(flag); };
  if (!loss.flags.empty() && std::ranges::none_of(loss.flags, was_seen)) {
    findings.push_back(
        {"no-loss-flag", Evidence::kSession,
         fmt::format("nothing in the capture says '{}'", fmt::join(loss.flags, "' or '"))});
  }
}

// The kernel promises to disable an event whose record was truncated, until its reader says.
void check_stops(const DecodedRun& run, const decode::Layout& layout, Findings& findings) {
  std::set<decode::Queue> stopped;
  for (const capture::AuxRecord& record : run.capture.aux_records) {
    if (stopped.contains(layout.queue_of(record))) {
      findings.push_back({"not-disabled", Evidence::kKernel,
                          fmt::format("the event went on after a truncated record, though nobody "
                                      "enabled it: see the AUX record at offset {:#x}",
                                      record.file_offset)});
      return;
    }
    if (record.has(capture::aux_flag::kTruncated)) stopped.insert(layout.queue_of(record));
  }
}

// A TMC's driver marks the place of a loss, so that a decoder does not join the two sides.
void check_barriers(const DecodedRun& run, const decode::Layout& layout, Findings& findings) {
  for (const decode::Fragment& fragment : layout.fragments) {
    const capture::AuxRecord* record = fragment.record;
    if (record == nullptr || !record->has(capture::aux_flag::kTruncated) ||
        record->has(capture::aux_flag::kRaw) || fragment.size() != record->size ||
        record->size == 0) {
      continue;
    }
    const auto is_at_start = [&](const std::pair<decode::GapCause, decode::Origin>& loss) {
      return loss.first == decode::GapCause::kSinkWrapped &&
             loss.second.file_offset == fragment.file_offset();
    };
    if (std::ranges::any_of(run.traits.flagged_losses, is_at_start)) continue;
    findings.push_back({"no-barrier", Evidence::kSession,
                        fmt::format("the AUX record at offset {:#x} is truncated, but its trace "
                                    "does not start with a barrier",
                                    record->file_offset)});
    return;
  }
}

// A first snapshot holds the whole ring, or else all that was written.
void check_snapshot_size(const DecodedRun& run, const decode::Layout& layout, Findings& findings) {
  std::set<decode::Queue> seen;
  for (const capture::AuxChunk& chunk : run.capture.chunks) {
    const decode::Queue queue = decode::Layout::queue_of(chunk);
    if (!seen.insert(queue).second) continue;
    std::uint64_t written = 0;
    for (const capture::AuxRecord& record : run.capture.aux_records) {
      if (layout.queue_of(record) == queue && record.file_offset < chunk.record_offset) {
        written += record.size;
      }
    }
    const std::uint64_t ring = std::uint64_t{run.planned.plan.aux_kib} << 10;
    if (chunk.bytes.size() >= std::min(written, ring)) continue;
    findings.push_back({"short-snapshot", Evidence::kRecorder,
                        fmt::format("the snapshot has {} bytes, though {} went into a ring of {}",
                                    chunk.bytes.size(), written, ring)});
    return;
  }
}

}  // namespace

Survivors judge_loss(const DecodedRun& run, std::vector<ExpectedWalk>& walks) {
  const runfolder::Loss& loss = run.planned.expected.loss.value();
  Survivors survivors;
  std::vector<Window> torn;  // by the board's own noise, which the scenario did not ask for
  for (Window& window : inspect::windows(run.log, inspect::Headless::kKeep)) {
    if (is_whole(window)) {
      survivors.windows.push_back(std::move(window));
      continue;
    }
    check_pieces(window, walks, survivors.findings);
    if (is_noisy(run.planned.machine) && is_torn_by_overflow(window)) {
      torn.push_back(std::move(window));
    }
  }

  const std::vector<const Window*> found = windows_of(walks, survivors.windows, run);
  const Window* before = nullptr;
  const ExpectedWalk* first_lost = nullptr;
  const ExpectedWalk* last = nullptr;
  std::size_t kept = torn.size();
  for (std::size_t index = 0; index < walks.size(); ++index) {
    if (!walks[index].walk.traced) continue;
    last = &walks[index];
    if (found[index] == nullptr) {
      walks[index].walk.traced = false;
      if (first_lost == nullptr) first_lost = &walks[index];
      continue;
    }
    if (first_lost != nullptr)
      check_flagged(run, *first_lost, before, found[index], survivors.findings);
    before = found[index];
    first_lost = nullptr;
    ++kept;
  }
  const bool last_is_torn = !torn.empty() && last != nullptr && ends_with(torn.back(), *last);
  if (first_lost != nullptr && loss.keeps_last && !last_is_torn) {
    survivors.findings.push_back(
        {"stale-trace", Evidence::kSession,
         fmt::format("the newest trace is missing, from the walk of seed {} on CPU {}",
                     first_lost->walk.seed, number(first_lost->walk.cpu))});
  } else if (first_lost != nullptr) {
    check_flagged(run, *first_lost, before, nullptr, survivors.findings);
  }
  if (kept < loss.least_walks) {
    survivors.findings.push_back(
        {"too-much-loss", Evidence::kSession,
         fmt::format("{} walks are whole, and {} must be", kept, loss.least_walks)});
  }

  const decode::Layout layout(run.capture);
  check_flags(run, loss, survivors.findings);
  // Silicon may have a sink whose driver writes none.
  if (run.planned.machine.emulated) check_barriers(run, layout, survivors.findings);
  if (loss.stops) check_stops(run, layout, survivors.findings);
  if (run.planned.plan.snapshots) check_snapshot_size(run, layout, survivors.findings);
  return survivors;
}

}  // namespace auxrig::judge
