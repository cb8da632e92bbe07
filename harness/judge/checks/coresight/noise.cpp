// Silicon loses trace with nobody at fault: its FIFOs overflow, its first sync comes late, and its
// sinks are small. What is left of a walk that this has torn must still be exact.
#include <fmt/format.h>

#include <algorithm>

#include "inspect/divergence.hpp"
#include "judge/checks/coresight/parts.hpp"

namespace auxrig::judge {
namespace {

using inspect::Step;
using inspect::Window;

// The trace of any walk is longer.
constexpr std::uint64_t kFewestBytesOfWalk = 256;
// Fewer branches than one in this many do not show that a walk was traced.
constexpr std::size_t kSmallestShare = 16;

bool is_loss(const inspect::WindowGap& gap) {
  return decode::is_flagged_loss(gap.gap.cause) ||
         gap.gap.cause == decode::GapCause::kUnsynchronised;
}

bool ran_as(const ExpectedWalk& walk, Path piece) {
  return std::ranges::all_of(piece, [&](const Step& step) {
    return step.origin.tid == walk.tid && step.origin.cpu.value_or(walk.walk.cpu) == walk.walk.cpu;
  });
}

bool are_twins(const ExpectedWalk& one, const ExpectedWalk& other) {
  return one.walk.seed == other.walk.seed && one.walk.cpu == other.walk.cpu && one.tid == other.tid;
}

class Mender {
 public:
  Mender(std::vector<ExpectedWalk>& walks, std::span<const Window> untouched, Sheet& sheet)
      : walks_(walks), sheet_(sheet) {
    WalkComparison comparison = compare_walks(walks, untouched);
    matched_ = std::move(comparison.matched);
    for (const Mismatch& mismatch : comparison.mismatches) {
      if (mismatch.kind == Mismatch::Kind::kMissing) {
        missing_.push_back(&walks[mismatch.expected - walks.data()]);
      }
    }
  }

  void place(const Window& window) {
    const Pieces pieces(window);
    const bool has_both_ends = !pieces.head.empty() && !pieces.tail.empty();
    const auto holds_all = [&](const ExpectedWalk& walk) {
      return ran_as(walk, window.steps) && pieces.make_up(walk.path);
    };
    const auto holds_head = [&](const ExpectedWalk& walk) {
      return ran_as(walk, pieces.head) && pieces.start(walk.path);
    };
    const auto holds_tail = [&](const ExpectedWalk& walk) {
      return ran_as(walk, pieces.tail) && pieces.end(walk.path);
    };
    const auto claim = [&](std::size_t branches, const auto& fits) {
      return claim_for(window, branches, fits);
    };
    if (has_both_ends && claim(window.steps.size(), holds_all)) return;
    // The end of one walk and the start of another may be lost, with unjudged code in between.
    std::size_t middles = 0;
    for (const Path middle : pieces.middles) middles += middle.size();
    const bool is_one_walk = pieces.head.empty() != pieces.tail.empty();
    if (is_one_walk && claim(pieces.head.size() + middles + pieces.tail.size(), holds_all)) return;
    if (!pieces.head.empty() && !claim(pieces.head.size(), holds_head)) deny(pieces.head, "before");
    if (!pieces.tail.empty() && !claim(pieces.tail.size(), holds_tail)) deny(pieces.tail, "after");
  }

  // A walk that is lost altogether never passes. It is left for compare_walks() to miss, or else
  // the result has no verdict.
  void excuse_the_rest(const CpuSet& blind_cpus) {
    for (ExpectedWalk* walk : missing_) {
      if (!blind_cpus.contains(walk->walk.cpu)) continue;
      walk->fate = Fate::kLost;
      short_of_trace_.insert(walk->walk.cpu);
    }
    if (short_of_trace_.empty() || sheet_.found("false-piece")) return;
    sheet_
        .fail("flagged-loss",
              fmt::format("all or nearly all of a walk is missing on CPU {}, which lost trace",
                          format_cpu_list(short_of_trace_)))
        .cpus = short_of_trace_;
  }

 private:
  // Takes the earliest missing walk that fits.
  template <typename Test>
  bool claim_for(const Window& torn, std::size_t branches, const Test& fits) {
    const auto walk = std::ranges::find_if(missing_, [&](const auto* one) { return fits(*one); });
    if (walk == missing_.end()) return false;
    in_its_turn(**walk, torn).fate = Fate::kLost;
    if (branches * kSmallestShare < (*walk)->path.size()) short_of_trace_.insert((*walk)->walk.cpu);
    sheet_.saw_trace(branches);
    missing_.erase(walk);
    return true;
  }

  // Whole windows take the first walks of their seed, so it is the last that seems to be missing.
  ExpectedWalk& in_its_turn(const ExpectedWalk& missing, const Window& torn) {
    std::size_t lost = &missing - walks_.data();
    for (std::size_t earlier = lost; earlier-- > 0;) {
      if (matched_[earlier] == nullptr || !are_twins(walks_[earlier], missing)) continue;
      if (position(matched_[earlier]->first) < position(torn.first)) break;
      std::swap(matched_[earlier], matched_[lost]);
      lost = earlier;
    }
    return walks_[lost];
  }

  void deny(Path piece, std::string_view side) {
    tally(sheet_, "false-piece", piece.front().origin,
          fmt::format("the {} branches {} a gap fit no walk of their CPU and thread", piece.size(),
                      side));
  }

  std::vector<ExpectedWalk>& walks_;
  Sheet& sheet_;
  std::vector<const Window*> matched_;
  std::vector<ExpectedWalk*> missing_;  // have no whole window, and no pieces so far
  CpuSet short_of_trace_;
};

}  // namespace

Windows sift_noise(Windows windows, const CpuSet& blind_cpus, std::vector<ExpectedWalk>& walks,
                   Sheet& sheet) {
  const auto is_torn = [](const Window& window) {
    return !window.gaps.empty() && std::ranges::all_of(window.gaps, is_loss);
  };
  const Windows others = put_last_unless(
      windows, [&](const Window& window) { return window.opened && !is_torn(window); });
  const Windows untouched = windows.first(windows.size() - others.size());
  Mender mender(walks, untouched, sheet);
  for (const Window& window : others) {
    if (is_torn(window)) mender.place(window);
  }
  mender.excuse_the_rest(blind_cpus);
  return untouched;
}

bool is_late_sync(const inspect::Finding& finding) {
  return finding.invariant == name(decode::GapCause::kUnsynchronised);
}

CpuSet blind_cpus(const DecodedRun& run) {
  CpuSet cpus;
  for (const auto& [cause, origin] : run.traits.flagged_losses) {
    if (cause == decode::GapCause::kOverflow && origin.cpu) cpus.insert(*origin.cpu);
  }
  for (const inspect::Finding& finding : run.checked.findings) {
    if (is_late_sync(finding) && finding.cpu && finding.bytes >= kFewestBytesOfWalk)
      cpus.insert(*finding.cpu);
  }
  return cpus;
}

}  // namespace auxrig::judge
