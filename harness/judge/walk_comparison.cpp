#include "judge/walk_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "inspect/divergence.hpp"
#include "judge/parting.hpp"

namespace auxrig::judge {
namespace {

using inspect::Window;
using Kind = Mismatch::Kind;

std::string key_of(std::span<const inspect::Step> path) {
  std::string key;
  for (const inspect::Step& step : path) key += step.canonical() + '\n';
  return key;
}

// The first step that is not on the walk's CPU, or not on its thread.
const inspect::Step* stray_step(const Window& window, const ExpectedWalk& expected, Kind kind) {
  const auto stray = std::ranges::find_if(window.steps, [&](const inspect::Step& step) {
    return kind == Kind::kWrongCpu ? step.origin.cpu != expected.walk.cpu
                                   : step.origin.tid != expected.tid;
  });
  return stray == window.steps.end() ? nullptr : &*stray;
}

// Pairs windows with walks from the surest match to the least sure, so that one bad window does not
// put all the later ones out of step.
class Matcher {
 public:
  Matcher(const std::vector<ExpectedWalk>& expected, const std::vector<Window>& windows)
      : expected_(expected), taken_(expected.size()) {
    result_.matched.resize(expected.size());
    for (std::size_t index = 0; index < expected.size(); ++index) {
      if (expected[index].walk.traced)
        walks_by_path_[key_of(expected[index].path)].push_back(index);
    }
    for (const Window& window : windows) left_.push_back({&window, key_of(window.steps)});
  }

  WalkComparison match() && {
    std::erase_if(left_, [&](const Seen& seen) { return pair_exactly(seen); });
    note_interchangeable();
    std::erase_if(left_, [&](const Seen& seen) { return pair_by_path(seen, true); });
    std::erase_if(left_, [&](const Seen& seen) { return pair_by_path(seen, false); });
    std::erase_if(left_, [&](const Seen& seen) { return pair_by_cpu(*seen.window); });
    for (const Seen& seen : left_) {
      result_.mismatches.push_back(
          {Kind::kUnexpected, seen.window->first.cpu, nullptr, seen.window});
    }
    for (std::size_t index = 0; index < expected_.size(); ++index) {
      if (is_free(index)) note(Kind::kMissing, index, nullptr);
    }
    return std::move(result_);
  }

 private:
  struct Seen {
    const Window* window;
    std::string key;
  };

  [[nodiscard]] bool is_free(std::size_t index) const {
    return expected_[index].walk.traced && !taken_[index];
  }

  void note(Kind kind, std::size_t index, const Window* window) {
    taken_[index] = true;
    result_.mismatches.push_back({kind, expected_[index].walk.cpu, &expected_[index], window});
  }

  bool pair_exactly(const Seen& seen) {
    for (const std::size_t index : walks_by_path_[seen.key]) {
      const auto strays = [&](Kind kind) {
        return stray_step(*seen.window, expected_[index], kind) != nullptr;
      };
      if (!is_free(index) || strays(Kind::kWrongCpu) || strays(Kind::kWrongThread)) continue;
      taken_[index] = true;
      result_.matched[index] = seen.window;
      return true;
    }
    return false;
  }

  void note_interchangeable() {
    const auto place = [&](std::size_t index) {
      return std::pair(expected_[index].walk.cpu, expected_[index].tid);
    };
    for (const auto& [key, alike] : walks_by_path_) {
      std::set<std::pair<Cpu, decode::Tid>> short_of_one;
      for (const std::size_t index : alike) {
        if (is_free(index)) short_of_one.insert(place(index));
      }
      for (const std::size_t index : alike) {
        if (short_of_one.contains(place(index))) result_.interchangeable.insert(index);
      }
    }
  }

  bool pair_by_path(const Seen& seen, bool same_cpu) {
    const Window& window = *seen.window;
    for (const std::size_t index : walks_by_path_[seen.key]) {
      const bool on_cpu = stray_step(window, expected_[index], Kind::kWrongCpu) == nullptr;
      if (!is_free(index) || on_cpu != same_cpu) continue;
      if (!on_cpu && window.first.cpu) {
        note(Kind::kWrongCpu, index, &window);
      } else if (stray_step(window, expected_[index], Kind::kWrongThread) != nullptr) {
        note(Kind::kWrongThread, index, &window);
      } else {
        note(Kind::kNoCpu, index, &window);
      }
      return true;
    }
    return false;
  }

  // With the walk on its CPU that it follows for longest.
  bool pair_by_cpu(const Window& window) {
    std::optional<std::size_t> best;
    std::uint64_t longest = 0;
    for (std::size_t index = 0; index < expected_.size(); ++index) {
      const Cpu cpu = expected_[index].walk.cpu;
      if (!is_free(index) || window.first.cpu.value_or(cpu) != cpu) continue;
      const auto divergence = inspect::first_divergence(expected_[index].path, window.steps);
      if (divergence && (!best || divergence->index > longest)) {
        best = index;
        longest = divergence->index;
      }
    }
    if (best) note(Kind::kDiverged, *best, &window);
    return best.has_value();
  }

  const std::vector<ExpectedWalk>& expected_;
  std::vector<bool> taken_;
  std::map<std::string, std::vector<std::size_t>> walks_by_path_;
  std::vector<Seen> left_;
  WalkComparison result_;
};

std::string name_of(const ExpectedWalk& expected) {
  return fmt::format("the walk of seed {} on CPU {}", expected.walk.seed,
                     number(expected.walk.cpu));
}

std::string stray_origin(const Mismatch& mismatch) {
  return inspect::describe(stray_step(*mismatch.window, *mismatch.expected, mismatch.kind)->origin);
}

Finding describe_divergence(const Mismatch& mismatch, const Sides& sides) {
  const std::span<const inspect::Step> path = mismatch.expected->path;
  const inspect::Divergence divergence =
      inspect::first_divergence(path, mismatch.window->steps).value();
  const inspect::Step& there = path[std::min<std::size_t>(divergence.index, path.size() - 1)];
  Finding finding{
      .check = "diverged-walk",
      .message = fmt::format("the {} leaves the {} at {}, branch {} of {}", sides.actual,
                             sides.expected, there.branch.from.canonical(), divergence.index + 1,
                             name_of(*mismatch.expected)),
      .detail = divergence.render(sides.expected, sides.actual)};
  finding.parting = parting_of(divergence, sides.expected, sides.actual);
  for (const inspect::WindowGap& gap : mismatch.window->gaps) {
    finding.detail += fmt::format("gap after branch {}: {} ({})\n", gap.position,
                                  decode::name(gap.gap.cause), inspect::describe(gap.origin));
  }
  return finding;
}

Finding describe_one(const Mismatch& mismatch, const Sides& sides) {
  switch (mismatch.kind) {
    case Kind::kDiverged:
      return describe_divergence(mismatch, sides);
    case Kind::kWrongCpu:
      return {.check = "wrong-cpu",
              .message = fmt::format("the {} gives {} to {}", sides.actual,
                                     name_of(*mismatch.expected), stray_origin(mismatch))};
    case Kind::kWrongThread:
      return {.check = "wrong-thread",
              .message = fmt::format("the {} gives {}, by thread {}, to {}", sides.actual,
                                     name_of(*mismatch.expected), number(mismatch.expected->tid),
                                     stray_origin(mismatch))};
    case Kind::kNoCpu:
      return {.check = "no-cpu",
              .message = fmt::format("the {} has {} exactly, but does not say on which CPU",
                                     sides.actual, name_of(*mismatch.expected))};
    case Kind::kMissing:
      return {.check = "missing-walk",
              .message = fmt::format("the {} lacks {}", sides.actual, name_of(*mismatch.expected))};
    case Kind::kUnexpected:
      break;
  }
  return {.check = "unexpected-walk",
          .message = fmt::format("the {} has a walk that should not be there: {}", sides.actual,
                                 inspect::describe(mismatch.window->first))};
}

}  // namespace

WalkComparison compare_walks(const std::vector<ExpectedWalk>& expected,
                             const std::vector<Window>& windows) {
  return Matcher(expected, windows).match();
}

Findings describe(const std::vector<Mismatch>& mismatches, const Sides& sides, Evidence evidence) {
  std::map<Kind, std::vector<const Mismatch*>> by_kind;
  for (const Mismatch& mismatch : mismatches) by_kind[mismatch.kind].push_back(&mismatch);
  Findings findings;
  for (auto& [kind, cases] : by_kind) {
    // `expected` points into one vector, so this is the order that they ran.
    std::ranges::stable_sort(cases, {}, &Mismatch::expected);
    Finding& finding = findings.emplace_back(describe_one(*cases.front(), sides));
    finding.check.insert(0, sides.check_prefix);
    finding.evidence = evidence;
    for (const Mismatch* mismatch : cases) {
      if (mismatch->cpu) finding.cpus.insert(*mismatch->cpu);
    }
    if (cases.size() == 1) continue;
    finding.message +=
        fmt::format(" ({} such walks, on CPU {})", cases.size(), format_cpu_list(finding.cpus));
  }
  return findings;
}

}  // namespace auxrig::judge
