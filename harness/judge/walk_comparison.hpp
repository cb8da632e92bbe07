// Sets the windows that one witness saw against the walks that should be there.
#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "inspect/window.hpp"
#include "judge/result.hpp"
#include "runfolder/plan.hpp"

namespace auxrig::judge {

struct ExpectedWalk {
  runfolder::Walk walk;
  decode::Tid tid = capture::kNoTid;
  std::span<const inspect::Step> path;
};

struct Mismatch {
  enum class Kind { kDiverged, kWrongCpu, kWrongThread, kNoCpu, kMissing, kUnexpected };
  Kind kind{};
  std::optional<Cpu> cpu;
  const ExpectedWalk* expected = nullptr;   // not for kUnexpected
  const inspect::Window* window = nullptr;  // not for kMissing
};

struct WalkComparison {
  std::vector<const inspect::Window*> matched;  // by walk; nullptr where there is no exact match
  std::vector<Mismatch> mismatches;
  // Seeds come round again, so a thread may take one path twice on one CPU. If only some of such
  // twins are matched, each window may be that of any of them. These are their indexes.
  std::set<std::size_t> interchangeable;

  [[nodiscard]] bool has(Mismatch::Kind kind) const {
    return std::ranges::count(mismatches, kind, &Mismatch::kind) > 0;
  }
};

// `expected` is in the order that the walks ran. Both arguments must outlive the result.
WalkComparison compare_walks(const std::vector<ExpectedWalk>& expected,
                             const std::vector<inspect::Window>& windows);

struct Sides {
  std::string_view check_prefix;  // as in "perf-", for "perf-missing-walk"
  std::string_view expected;      // as in "golden"
  std::string_view actual;        // as in "capture"
};

// One finding for each kind of mismatch: its first case in full, and a count of the rest.
Findings describe(const std::vector<Mismatch>& mismatches, const Sides& sides, Evidence evidence);

}  // namespace auxrig::judge
