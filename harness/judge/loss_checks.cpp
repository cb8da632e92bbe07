// What is left of a session that was made to lose trace.
#include <fmt/format.h>

#include <algorithm>

#include "decode/layout.hpp"
#include "inspect/divergence.hpp"
#include "judge/witnesses.hpp"

namespace auxrig::judge {
namespace {

using inspect::Step;
using inspect::Window;
using Path = std::span<const Step>;

// Cheaper than Step::canonical(), and the same for steps of one image.
bool same_step(const Step& one, const Step& other) {
  const auto same = [](const decode::Location& a, const decode::Location& b) {
    const decode::Symbol* in_a = a.symbol();
    const decode::Symbol* in_b = b.symbol();
    return in_a != nullptr && in_b != nullptr &&
           a.image_address - in_a->start == b.image_address - in_b->start &&
           in_a->name == in_b->name;
  };
  return same(one.branch.from, other.branch.from) && same(one.branch.to, other.branch.to);
}

bool same_path(Path one, Path other) { return std::ranges::equal(one, other, same_step); }

bool is_whole(const Window& window) {
  return window.opened && window.closed && window.gaps.empty();
}

Finding fault(std::string check, std::string message) {
  return {std::move(check), Evidence::kSession, std::move(message)};
}

// A piece between two gaps may be of unjudged code, so only the two ends of a window can be placed.
void check_pieces(const Window& window, const std::vector<ExpectedWalk>& walks,
                  Findings& findings) {
  const Path steps = window.steps;
  const auto check = [&](Path piece, bool is_head) {
    const auto fits = [&](const ExpectedWalk& walk) {
      return piece.size() <= walk.path.size() &&
             same_path(piece,
                       is_head ? walk.path.first(piece.size()) : walk.path.last(piece.size()));
    };
    if (piece.empty() || std::ranges::any_of(walks, fits) || !findings.empty()) return;
    findings.push_back(
        fault("false-piece",
              fmt::format("the {} branches {} a gap are no part of any walk: {}", piece.size(),
                          is_head ? "before" : "after", inspect::describe(piece.front().origin))));
  };
  if (window.opened) {
    check(steps.first(window.gaps.empty() ? steps.size() : window.gaps.front().position), true);
  }
  if (window.closed) {
    check(steps.subspan(window.gaps.empty() ? 0 : window.gaps.back().position), false);
  }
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
  findings.push_back(fault("unflagged-loss",
                           fmt::format("the walk of seed {} on CPU {} is lost, and nothing says so",
                                       first.walk.seed, number(first.walk.cpu))));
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
    findings.push_back(fault("wrong-loss-flag",
                             fmt::format("the AUX record at offset {:#x} says '{}', with no cause",
                                         record->file_offset, name)));
  }
  const auto was_seen = [&](const std::string& flag) { return seen.contains(flag); };
  if (!loss.flags.empty() && std::ranges::none_of(loss.flags, was_seen)) {
    findings.push_back(fault("no-loss-flag", fmt::format("nothing in the capture says '{}'",
                                                         fmt::join(loss.flags, "' or '"))));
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
  for (Window& window : inspect::windows(run.log, inspect::Headless::kKeep)) {
    if (!is_whole(window)) check_pieces(window, walks, survivors.findings);
    if (is_whole(window)) survivors.windows.push_back(std::move(window));
  }

  // From the last walk back, since seeds come round again and a sink keeps the newest trace.
  std::vector<const Window*> found(walks.size());
  std::map<decode::Tid, std::size_t> limits;
  for (auto window = survivors.windows.rbegin(); window != survivors.windows.rend(); ++window) {
    std::size_t& limit = limits.try_emplace(window->first.tid, walks.size()).first->second;
    for (std::size_t index = limit; index-- > 0;) {
      if (!walks[index].walk.traced || !same_path(walks[index].path, window->steps)) continue;
      found[index] = &*window;
      limit = index;
      break;
    }
  }

  const Window* before = nullptr;
  const ExpectedWalk* first_lost = nullptr;
  std::size_t whole = 0;
  for (std::size_t index = 0; index < walks.size(); ++index) {
    if (!walks[index].walk.traced) continue;
    if (found[index] == nullptr) {
      walks[index].walk.traced = false;
      if (first_lost == nullptr) first_lost = &walks[index];
      continue;
    }
    if (first_lost != nullptr)
      check_flagged(run, *first_lost, before, found[index], survivors.findings);
    before = found[index];
    first_lost = nullptr;
    ++whole;
  }
  if (first_lost != nullptr && loss.keeps_last) {
    survivors.findings.push_back(
        fault("stale-trace",
              fmt::format("the newest trace is missing, from the walk of seed {} on CPU {}",
                          first_lost->walk.seed, number(first_lost->walk.cpu))));
  } else if (first_lost != nullptr) {
    check_flagged(run, *first_lost, before, nullptr, survivors.findings);
  }
  if (whole < loss.least_walks) {
    survivors.findings.push_back(
        fault("too-much-loss",
              fmt::format("{} walks are whole, and {} must be", whole, loss.least_walks)));
  }

  const decode::Layout layout(run.capture);
  check_flags(run, loss, survivors.findings);
  if (loss.stops) check_stops(run, layout, survivors.findings);
  if (run.planned.plan.snapshots) check_snapshot_size(run, layout, survivors.findings);
  return survivors;
}

}  // namespace auxrig::judge
