// The capture's paths, against the golden's.
#include <fmt/core.h>

#include <utility>

#include "inspect/divergence.hpp"
#include "judge/checks/coresight/parts.hpp"

namespace auxrig::judge {
namespace {

// Whether the driver or the hardware owned up to the loss behind a mismatch.
bool loss_was_flagged(const DecodedRun& run, const Mismatch& mismatch,
                      const std::set<std::string>& lossy_sinks) {
  if (mismatch.kind == Mismatch::Kind::kDiverged) {
    const std::size_t agreed = common_start(mismatch.expected->path, mismatch.window->steps);
    return std::ranges::any_of(mismatch.window->gaps, [&](const inspect::WindowGap& gap) {
      return decode::is_flagged_loss(gap.gap.cause) && gap.position <= agreed;
    });
  }
  return mismatch.kind == Mismatch::Kind::kMissing &&
         lossy_sinks.contains(run.planned.machine.cpus.at(mismatch.cpu.value()).sink);
}

std::set<std::string> sinks_that_flagged_loss(const DecodedRun& run) {
  using namespace capture::aux_flag;
  const auto& cpus = run.planned.machine.cpus;
  std::set<std::string> sinks;
  for (const capture::AuxRecord& record : run.capture.aux_records) {
    // An empty truncated record is how the driver says that it could not start at all.
    if (record.size > 0 && record.has(kTruncated | kPartial | kCollision) && record.cpu &&
        cpus.contains(*record.cpu)) {
      sinks.insert(cpus.at(*record.cpu).sink);
    }
  }
  return sinks;
}

// Walks that ran one after another must be so in the trace: by time, or on one CPU by position.
void check_order(const DecodedRun& run, const std::vector<ExpectedWalk>& walks,
                 const WalkComparison& comparison, Sheet& sheet) {
  const inspect::Window* previous = nullptr;
  // Nothing orders one thread's ring against another's.
  const bool by_thread = when::per_thread(run.planned);
  std::map<std::pair<Cpu, std::uint32_t>, const inspect::Window*> previous_on;
  std::size_t next = 0;
  for (const runfolder::Step& step : run.planned.plan.steps) {
    for (const runfolder::Walk& walk : step.walks) {
      const std::size_t index = next++;
      const inspect::Window* window = comparison.matched[index];
      if (window == nullptr || comparison.interchangeable.contains(index) ||
          step.verb == runfolder::Verb::kWalkTogether) {
        continue;
      }
      const inspect::Window* neighbour =
          std::exchange(previous_on[{walk.cpu, by_thread ? walk.thread : 0}], window);
      const inspect::Window* before = std::exchange(previous, window);
      const bool early =
          before != nullptr && window->last.time != 0 && window->last.time < before->first.time;
      if (early || (neighbour != nullptr && position(window->first) < position(neighbour->last))) {
        sheet.fail("walk-order",
                   fmt::format("in the trace, {} comes before code that ran earlier: {}",
                               walks[index].name(), inspect::describe(window->first)));
        return;
      }
    }
  }
}

// Its trace is there, but the recorder did not say how to read it. That is a finding already.
bool is_undecodable(const DecodedRun& run, std::optional<Cpu> cpu) {
  const auto found = [&](std::string_view invariant) {
    return std::ranges::any_of(run.checked.findings, [&](const inspect::Finding& finding) {
      return finding.invariant == invariant && cpu && finding.cpu == cpu;
    });
  };
  return found("missing-metadata") && found("unknown-trace-id");
}

}  // namespace

std::vector<ExpectedWalk> expected_walks(const DecodedRun& run, const PathGolden& golden) {
  const Fate traced = when::range_filtered(run.planned) ? Fate::kFiltered : Fate::kWhole;
  std::vector<ExpectedWalk> expected;
  for (const runfolder::Walk& walk : run.planned.plan.walks()) {
    const decode::Tid tid{run.manifest.walks.at(expected.size()).tid};
    expected.push_back({walk, tid, golden.path(walk.seed), walk.traced ? traced : Fate::kAbsent,
                        expected.size() + 1});
  }
  return expected;
}

void check_paths(const DecodedRun& run, const std::vector<ExpectedWalk>& walks,
                 const WalkComparison& comparison, Sheet& sheet) {
  for (const inspect::Window* window : comparison.matched) {
    if (window != nullptr) sheet.saw_trace(window->steps.size());
  }
  const std::set<std::string> lossy_sinks = sinks_that_flagged_loss(run);
  std::vector<Mismatch> faults;
  std::vector<Mismatch> losses;
  for (const Mismatch& mismatch : comparison.mismatches) {
    if (mismatch.kind == Mismatch::Kind::kMissing && is_undecodable(run, mismatch.cpu)) continue;
    (loss_was_flagged(run, mismatch, lossy_sinks) ? losses : faults).push_back(mismatch);
  }
  sheet.add(describe(faults, kGoldenAndCapture));
  Findings flagged = describe(losses, Sides::under("flagged-loss", "golden", "capture"));
  for (Finding& loss : flagged) loss.message.insert(0, "trace was lost, and flagged as lost: ");
  sheet.add(std::move(flagged));
  check_order(run, walks, comparison, sheet);
}

}  // namespace auxrig::judge
