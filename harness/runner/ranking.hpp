// The order in which scenarios are likeliest to show a change's fault soon.
#pragma once

#include "coverage/lines.hpp"
#include "runner/catalogue.hpp"

namespace auxrig::runner {

// What a job is known to run.
struct Reach {
  coverage::Lines changed;  // of the changed functions
  coverage::Lines nearby;   // of their files
};

bool is_quick(const Job& job);

// Each job's place. First come the cheapest few that between them run all that any runs of the
// changed functions, then those that run the rest of their files, then those with a new board,
// option or view, and then one form of each scenario.
std::vector<std::size_t> ranks_for_change(const std::vector<Job>& jobs,
                                          const std::vector<Reach>& reach);

}  // namespace auxrig::runner
