// Silicon loses trace with nobody at fault: its FIFOs overflow, its first sync comes late, and its
// sinks are small. What is left of a walk that this has torn must still be exact.
#pragma once

#include "judge/witnesses.hpp"

namespace auxrig::judge {

// True of real boards, and of virtual ones whose files add noise. On any other, loss has a cause.
bool is_noisy(const runfolder::Machine& machine);

struct Remains {
  std::vector<inspect::Window> windows;  // those that no loss has touched
  std::uint64_t torn_branches = 0;       // exact ones, in the pieces of the others
  Findings findings;
};

// Marks each walk that it has dealt with as not traced. A walk that is lost altogether never
// passes: it is left for compare_walks() to miss, or it makes the result inconclusive.
Remains judge_noise(const DecodedRun& run, std::vector<ExpectedWalk>& walks);

// The same, given the windows with their headless ones, and the CPUs that overflowed or that lost
// enough before a sync to hide a walk.
Remains judge_noise(std::vector<inspect::Window> windows, const CpuSet& blind_cpus,
                    std::vector<ExpectedWalk>& walks);

}  // namespace auxrig::judge
