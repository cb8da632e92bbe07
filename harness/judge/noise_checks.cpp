#include "judge/noise_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "inspect/divergence.hpp"
#include "judge/pieces.hpp"

namespace auxrig::judge {
namespace {

using inspect::Step;
using inspect::Window;

// The trace of any walk is longer.
constexpr std::uint64_t kFewestBytesOfWalk = 256;

bool is_loss(const inspect::WindowGap& gap) {
  return decode::is_flagged_loss(gap.gap.cause) ||
         gap.gap.cause == decode::GapCause::kUnsynchronised;
}

bool ran_as(const ExpectedWalk& walk, Path piece) {
  return std::ranges::all_of(piece, [&](const Step& step) {
    return step.origin.tid == walk.tid && step.origin.cpu.value_or(walk.walk.cpu) == walk.walk.cpu;
  });
}

class Mender {
 public:
  Mender(std::vector<ExpectedWalk>& walks, Remains& remains) : remains_(remains) {
    const WalkComparison whole = compare_walks(walks, remains.windows);
    for (const Mismatch& mismatch : whole.mismatches) {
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
    if (has_both_ends && claim(holds_all)) {
      remains_.torn_branches += window.steps.size();
      return;
    }
    // The end of one walk and the start of another may be lost, with unjudged code in between.
    if (!pieces.head.empty()) count(pieces.head, "before", claim(holds_head));
    if (!pieces.tail.empty()) count(pieces.tail, "after", claim(holds_tail));
  }

  void excuse_the_rest(const CpuSet& blind_cpus) {
    Finding finding{std::string(kFlaggedLoss), Evidence::kInconclusive};
    for (ExpectedWalk* walk : missing_) {
      if (!blind_cpus.contains(walk->walk.cpu)) continue;
      walk->walk.traced = false;
      finding.cpus.insert(walk->walk.cpu);
    }
    if (finding.cpus.empty() || !remains_.findings.empty()) return;
    finding.message = fmt::format("a whole walk is missing on CPU {}, whose trace unit lost trace",
                                  format_cpu_list(finding.cpus));
    remains_.findings.push_back(std::move(finding));
  }

 private:
  // Takes the earliest missing walk that fits.
  template <typename Test>
  bool claim(const Test& fits) {
    const auto walk = std::ranges::find_if(missing_, [&](const auto* one) { return fits(*one); });
    if (walk == missing_.end()) return false;
    (*walk)->walk.traced = false;
    missing_.erase(walk);
    return true;
  }

  void count(Path piece, std::string_view side, bool placed) {
    if (placed) remains_.torn_branches += piece.size();
    if (placed || !remains_.findings.empty()) return;
    const decode::Origin& origin = piece.front().origin;
    remains_.findings.push_back(
        {"false-piece", Evidence::kSession,
         fmt::format("the {} branches {} a gap fit no walk of their CPU and thread: {}",
                     piece.size(), side, inspect::describe(origin))});
    if (origin.cpu) remains_.findings.back().cpus = {*origin.cpu};
  }

  Remains& remains_;
  std::vector<ExpectedWalk*> missing_;  // have no whole window, and no pieces so far
};

}  // namespace

bool is_noisy(const runfolder::Machine& machine) {
  return !machine.emulated || std::ranges::any_of(machine.cpus, [](const auto& cpu) {
    return cpu.second.features.contains("noise");
  });
}

Remains judge_noise(std::vector<Window> windows, const CpuSet& blind_cpus,
                    std::vector<ExpectedWalk>& walks) {
  Remains remains;
  std::vector<Window> torn;
  for (Window& window : windows) {
    if (!window.gaps.empty() && std::ranges::all_of(window.gaps, is_loss)) {
      torn.push_back(std::move(window));
    } else if (window.opened) {
      remains.windows.push_back(std::move(window));
    }
  }
  Mender mender(walks, remains);
  for (const Window& window : torn) mender.place(window);
  mender.excuse_the_rest(blind_cpus);
  return remains;
}

Remains judge_noise(const DecodedRun& run, std::vector<ExpectedWalk>& walks) {
  CpuSet blind_cpus;
  for (const auto& [cause, origin] : run.traits.flagged_losses) {
    if (cause == decode::GapCause::kOverflow && origin.cpu) blind_cpus.insert(*origin.cpu);
  }
  for (const inspect::Finding& finding : run.checked.findings) {
    const bool is_late_sync = finding.invariant == name(decode::GapCause::kUnsynchronised);
    if (is_late_sync && finding.cpu && finding.bytes >= kFewestBytesOfWalk) {
      blind_cpus.insert(*finding.cpu);
    }
  }
  return judge_noise(inspect::windows(run.log, inspect::Headless::kKeep), blind_cpus, walks);
}

}  // namespace auxrig::judge
