// What each witness has to say of a run. docs/verdicts.md lists the checks.
#pragma once

#include "board/log.hpp"
#include "judge/decoded_run.hpp"
#include "judge/golden.hpp"
#include "judge/walk_comparison.hpp"

namespace auxrig::judge {

// The kernel's log, taint and use counts, the devices that it probed, and the hardware's rules.
// `manifest` is nullptr if the agent left none.
Findings hear_kernel(const runfolder::Folder& folder, const runfolder::Case& planned,
                     const runfolder::Manifest* manifest, const runfolder::Ending& ending,
                     const board::BoardLog& board_log);

// Nothing unless walks are wrong: a sink may well lose trace that no scenario is about.
Findings check_sinks(const DecodedRun& run, const WalkComparison& comparison,
                     const board::BoardLog& board_log);

// How perf record ended. With no findings and no refusal expected, there is a capture to judge.
Findings check_recording(const runfolder::Folder& folder, const runfolder::Case& planned,
                         const runfolder::Manifest& manifest);

// Whether the walks ran where they were meant to, and at once if they were meant to.
Findings check_walks_ran(const runfolder::Case& planned, const runfolder::Manifest& manifest);

// Nothing if `status` and `output` are the refusal that was expected of `program`.
std::optional<Finding> check_refusal(std::string_view program, const runfolder::Refusal& expected,
                                     const ExitStatus& status, const std::string& output,
                                     Evidence if_accepted);

// The plan's walks, each with its path in the golden.
std::vector<ExpectedWalk> expected_walks(const DecodedRun& run, const Golden& golden);

// The capture's invariants, metadata, trace IDs and formats.
Findings check_capture(const DecodedRun& run, const board::BoardLog& board_log = {});

// Whether the trace units were given the options that the event asks for.
Findings check_options(const DecodedRun& run, const board::BoardLog& board_log);

// Exception levels and address filters. A range filter leaves no whole walk, so it marks them all
// as not traced.
Findings check_scope(const DecodedRun& run, std::vector<ExpectedWalk>& walks);

struct Survivors {
  std::vector<inspect::Window> windows;  // the whole ones
  Findings findings;
};

// For a scenario that forces loss. Marks the walks that were lost as not traced.
Survivors judge_loss(const DecodedRun& run, std::vector<ExpectedWalk>& walks);

// The capture's paths, given how they compare with the golden.
Findings check_paths(const DecodedRun& run, const WalkComparison& comparison);

// perf script, against the same paths. Call it only if the capture has them all.
Findings hear_perf(const DecodedRun& run, const std::vector<ExpectedWalk>& walks,
                   const runfolder::Ending& ending);

struct BranchSample {
  decode::Tid tid{};
  Cpu cpu{};
  std::uint64_t from = 0;
  std::uint64_t to = 0;
};
std::vector<BranchSample> branch_samples(const fs::path& script_output);

// One of the scenario's views other than "timeless", whose commands ended well.
Findings check_view(const DecodedRun& run, const std::string& view);

// The windows in the emulator's log of executed code. Nothing if the run has no such log.
std::optional<std::vector<inspect::Window>> true_windows(const DecodedRun& run);

// Whether the golden is still what the workload does.
Findings hear_truth(const std::vector<ExpectedWalk>& walks, const WalkComparison& captured,
                    const std::vector<inspect::Window>& truth);

}  // namespace auxrig::judge
