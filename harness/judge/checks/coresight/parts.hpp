// The checks of a CoreSight capture, in the order that checks.cpp calls them.
#pragma once

#include <algorithm>
#include "board/log.hpp"
#include "judge/checks/coresight/decoded_run.hpp"
#include "judge/checks/coresight/walk_comparison.hpp"
#include "judge/golden/path_golden.hpp"

namespace auxrig::judge {

// The plan's walks, each with its path in the golden.
std::vector<ExpectedWalk> expected_walks(const DecodedRun& run, const PathGolden& golden);

void check_levels(const DecodedRun& run, Sheet& sheet);
void check_filter(const DecodedRun& run, const std::vector<ExpectedWalk>& walks, Sheet& sheet);

using Windows = std::span<inspect::Window>;

// Keeps the order of both kinds, and gives those that it put last.
Windows put_last_unless(Windows windows, const auto& comes_first) {
  return {std::stable_partition(windows.begin(), windows.end(), comes_first), windows.end()};
}

// Orders the trace of one CPU, or of one thread.
inline auto position(const decode::Origin& at) { return std::pair(at.fragment, at.file_offset); }

// Each of these three deals with one cause of gaps. It moves the windows that it has judged to the
// end, gives their walks Fate::kLost, and returns the others, which must be whole walks.
Windows sift_forced_loss(const DecodedRun& run, Windows windows, std::vector<ExpectedWalk>& walks,
                         Sheet& sheet);
Windows sift_noise(Windows windows, const CpuSet& blind_cpus, std::vector<ExpectedWalk>& walks,
                   Sheet& sheet);
Windows sift_refusals(const DecodedRun& run, Windows windows, std::vector<ExpectedWalk>& walks,
                      Sheet& sheet);

// Those that overflowed, or that lost enough before a sync to hide a walk.
CpuSet blind_cpus(const DecodedRun& run);

bool is_late_sync(const inspect::Finding& finding);

// Gives how many of the window's branches are exact. A piece between two gaps may be of unjudged
// code, so only its two ends can be placed.
std::size_t check_ends(const inspect::Window& window, const std::vector<ExpectedWalk>& walks,
                       Sheet& sheet);

void check_paths(const DecodedRun& run, const std::vector<ExpectedWalk>& walks,
                 const WalkComparison& comparison, Sheet& sheet);

// The metadata, trace IDs, format flags and timestamps.
void check_metadata(const DecodedRun& run, Sheet& sheet);

// The trace IDs that the capture gives each CPU.
std::map<Cpu, std::vector<capture::TraceId>> announced_ids(const capture::Capture& capture);

// Whether the trace units were programmed as the event asks and the capture says.
void check_programming(const DecodedRun& run, const board::BoardLog& board_log, Sheet& sheet);

// Finds nothing unless walks are wrong: a sink may well lose trace that no scenario is about.
void check_sinks(const DecodedRun& run, const WalkComparison& comparison,
                 const board::BoardLog& board_log, Sheet& sheet);

// The windows in the emulator's log of executed code. Throws BadInput.
std::vector<inspect::Window> executed_windows(const DecodedRun& run, const fs::path& truth_log);

// Gives whether the capture is right. Throws BadInput.
bool check_strobing(const DecodedRun& run, const fs::path& truth_log, Sheet& sheet);

// Whether the golden is still what the workload does.
void check_truth(const DecodedRun& run, const fs::path& truth_log, std::vector<ExpectedWalk> walks,
                 const WalkComparison& captured, Sheet& sheet);

}  // namespace auxrig::judge
