#include <fmt/core.h>

#include <algorithm>

#include "inspect/divergence.hpp"
#include "judge/witnesses.hpp"

namespace auxrig::judge {
namespace {

// Keeps the first breach of each check, and the CPUs of the rest.
class Tally {
 public:
  void add(const std::string& check, Cpu cpu, std::string message) {
    breaches_.try_emplace(check, std::move(message), CpuSet{}).first->second.second.insert(cpu);
  }

  void report(Findings& findings, Evidence evidence = Evidence::kSession) const {
    for (const auto& [check, breach] : breaches_) {
      const auto& [message, cpus] = breach;
      findings.push_back({check, evidence,
                          cpus.size() == 1
                              ? message
                              : fmt::format("{} (on CPU {})", message, format_cpu_list(cpus)),
                          "", cpus});
    }
  }

 private:
  std::map<std::string, std::pair<std::string, CpuSet>> breaches_;
};

CpuSet traced_cpus(const DecodedRun& run) {
  CpuSet cpus;
  for (const runfolder::Walk& walk : run.planned.plan.walks()) {
    if (walk.traced) cpus.insert(walk.cpu);
  }
  return cpus;
}

// Loss matters only inside a window, which check_paths() sees.
void check_invariants(const DecodedRun& run, Findings& findings) {
  std::set<std::string_view> seen;
  for (const inspect::Finding& broken : run.checked.findings) {
    if (broken.severity != inspect::Severity::kBroken || !seen.insert(broken.invariant).second)
      continue;
    findings.push_back({std::string(broken.invariant), Evidence::kSession, broken.describe(),
                        std::string(broken.meaning)});
  }
}

void check_metadata(const DecodedRun& run, const capture::CoreSightMetadata& metadata, Tally& tally,
                    Findings& findings) {
  CpuSet described;
  for (const capture::TraceUnit& unit : metadata.units) {
    described.insert(unit.cpu);
    const auto hardware = run.planned.machine.cpus.find(unit.cpu);
    if (hardware == run.planned.machine.cpus.end()) continue;
    const auto kind =
        hardware->second.unit == "ete" ? capture::UnitKind::kEte : capture::UnitKind::kEtmV4;
    if (unit.kind == kind) continue;
    tally.add("metadata-unit", unit.cpu,
              fmt::format("the metadata calls the {} of CPU {} an {}", name(kind), number(unit.cpu),
                          name(unit.kind)));
  }
  const CpuSet& mapped = run.planned.expected.described_cpus;
  if (described != mapped) {
    findings.push_back({"metadata-cpus", Evidence::kSession,
                        fmt::format("the metadata describes CPU {}, but the CPU map is {}",
                                    format_cpu_list(described), format_cpu_list(mapped))});
  }
}

// A kernel announces trace IDs in HW_ID records, or else they are those of the metadata.
void check_trace_ids(const DecodedRun& run, const capture::CoreSightMetadata& metadata,
                     const board::BoardLog& board_log, Tally& tally) {
  std::map<Cpu, std::vector<capture::TraceId>> ids;
  for (const capture::HardwareId& record : run.capture.hardware_ids) {
    const auto announced = capture::announcement(record);
    if (announced && record.cpu) ids[*record.cpu].push_back(announced->trace_id);
  }
  if (run.capture.hardware_ids.empty()) {
    for (const capture::TraceUnit& unit : metadata.units) {
      if (const auto id = unit.trace_id()) ids[unit.cpu].push_back(*id);
    }
  }

  // Each event announces itself, and every thread that perf follows has its own.
  const std::size_t events = run.planned.plan.threads;
  for (const Cpu cpu : traced_cpus(run)) {
    if (!ids[cpu].empty() && ids[cpu].size() <= events) continue;
    tally.add(
        "trace-id-announcements", cpu,
        fmt::format("the trace ID of CPU {} is announced {} times", number(cpu), ids[cpu].size()));
  }

  if (!run.has_units_to_itself()) return;
  for (const board::SourceEnable& enable : board_log.enables) {
    for (const capture::TraceId id : ids[enable.cpu]) {
      if (number(id) == enable.trace_id) continue;
      tally.add("trace-id-programmed", enable.cpu,
                fmt::format("CPU {} was given trace ID {:#x}, but the capture says {:#x}",
                            number(enable.cpu), enable.trace_id, number(id)));
    }
  }
}

void check_formats(const DecodedRun& run, Findings& findings) {
  Tally tally;
  CpuSet right;
  CpuSet wrong;
  for (const capture::AuxRecord& record : run.capture.aux_records) {
    if (!record.cpu || !run.planned.machine.cpus.contains(*record.cpu)) continue;
    // Where a thread is not traced, no sink has a say in its empty records.
    if (record.size == 0 && record.flags == 0) continue;
    const runfolder::TraceCpu& hardware = run.planned.machine.cpus.at(*record.cpu);
    const bool is_right = record.has(capture::aux_flag::kRaw) == hardware.raw();
    (is_right ? right : wrong).insert(*record.cpu);
    if (is_right) continue;
    tally.add("format-of-sink", *record.cpu,
              fmt::format("the AUX record at offset {:#x} is flagged {}, but CPU {} writes to {}",
                          record.file_offset, hardware.raw() ? "formatted" : "raw",
                          number(*record.cpu), hardware.sink));
  }
  // A recorder may pick the wrong sink, but only the driver can flag one sink's records both ways.
  const bool both_ways = std::ranges::any_of(wrong, [&](Cpu cpu) { return right.contains(cpu); });
  tally.report(findings, both_ways ? Evidence::kKernel : Evidence::kSession);
}

void check_timestamps(const DecodedRun& run, Tally& tally) {
  if (const std::optional<bool> wanted = run.planned.expected.timestamps) {
    for (const inspect::Window& window : run.windows) {
      if (!window.first.cpu || run.traits.timestamped.contains(*window.first.cpu) == *wanted)
        continue;
      tally.add("timestamps", *window.first.cpu,
                fmt::format("the trace of CPU {} has {}", number(*window.first.cpu),
                            *wanted ? "no timestamps, though they are on"
                                    : "timestamps, though they are off"));
    }
  }
}

// Whether the driver or the hardware owned up to the loss behind a mismatch.
bool loss_was_flagged(const DecodedRun& run, const Mismatch& mismatch) {
  if (mismatch.kind == Mismatch::Kind::kDiverged) {
    const auto parted = inspect::first_divergence(mismatch.expected->path, mismatch.window->steps);
    return std::ranges::any_of(mismatch.window->gaps, [&](const inspect::WindowGap& gap) {
      return decode::is_flagged_loss(gap.gap.cause) && gap.position <= parted.value().index;
    });
  }
  const auto& cpus = run.planned.machine.cpus;
  return mismatch.kind == Mismatch::Kind::kMissing &&
         std::ranges::any_of(run.capture.aux_records, [&](const capture::AuxRecord& record) {
           using namespace capture::aux_flag;
           // An empty truncated record is how the driver says that it could not start at all.
           return record.size > 0 && record.has(kTruncated | kPartial | kCollision) && record.cpu &&
                  cpus.contains(*record.cpu) &&
                  cpus.at(*record.cpu).sink == cpus.at(mismatch.cpu.value()).sink;
         });
}

// Walks that ran one after another must be so in the trace: by time, or on one CPU by position.
void check_order(const DecodedRun& run, const WalkComparison& comparison, Findings& findings) {
  const inspect::Window* previous = nullptr;
  std::map<Cpu, const inspect::Window*> previous_on;
  std::size_t index = 0;
  for (const runfolder::Step& step : run.planned.plan.steps) {
    for (const runfolder::Walk& walk : step.walks) {
      const bool unsure = comparison.interchangeable.contains(index);
      const inspect::Window* window = comparison.matched[index++];
      if (window == nullptr || unsure || step.verb == runfolder::Verb::kWalkTogether) continue;
      const auto position = [](const decode::Origin& at) {
        return std::pair(at.fragment, at.file_offset);
      };
      const inspect::Window* neighbour = std::exchange(previous_on[walk.cpu], window);
      const inspect::Window* before = std::exchange(previous, window);
      const bool early =
          before != nullptr && window->last.time != 0 && window->last.time < before->first.time;
      if (early || (neighbour != nullptr && position(window->first) < position(neighbour->last))) {
        findings.push_back({"walk-order", Evidence::kSession,
                            fmt::format("the walk of seed {} comes before one that ran earlier: {}",
                                        walk.seed, inspect::describe(window->first))});
        return;
      }
    }
  }
}

}  // namespace

std::vector<ExpectedWalk> expected_walks(const DecodedRun& run, const Golden& golden) {
  std::vector<ExpectedWalk> expected;
  for (const runfolder::Walk& walk : run.planned.plan.walks()) {
    const decode::Tid tid{run.manifest.walks.at(expected.size()).tid};
    expected.push_back({walk, tid, golden.path(walk.seed)});
  }
  return expected;
}

Findings check_capture(const DecodedRun& run, const board::BoardLog& board_log) {
  Findings findings;
  check_invariants(run, findings);
  if (!run.capture.coresight) {
    findings.push_back(
        {"metadata-cpus", Evidence::kSession, "the capture has no CoreSight metadata"});
    return findings;
  }
  if (std::ranges::count(run.capture.mappings, run.manifest.image, &capture::Mapping::path) == 0) {
    findings.push_back(
        {"workload-not-mapped", Evidence::kSession,
         "the capture has no MMAP record of the workload, so its trace cannot be followed"});
  }
  Tally tally;
  check_metadata(run, *run.capture.coresight, tally, findings);
  check_trace_ids(run, *run.capture.coresight, board_log, tally);
  check_formats(run, findings);
  check_timestamps(run, tally);
  tally.report(findings);
  return findings;
}

Findings check_paths(const DecodedRun& run, const WalkComparison& comparison) {
  std::vector<Mismatch> faults;
  std::vector<Mismatch> losses;
  for (const Mismatch& mismatch : comparison.mismatches) {
    (loss_was_flagged(run, mismatch) ? losses : faults).push_back(mismatch);
  }
  Findings findings = describe(faults, {"", "golden", "capture"}, Evidence::kSession);
  for (Finding& loss : describe(losses, {"", "golden", "capture"}, Evidence::kInconclusive)) {
    loss.check = kFlaggedLoss;
    loss.message.insert(0, "trace was lost, and flagged as lost: ");
    findings.push_back(std::move(loss));
  }
  check_order(run, comparison, findings);
  return findings;
}

}  // namespace auxrig::judge
