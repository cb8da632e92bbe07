// Whether a machine has what a scenario needs.
#pragma once

#include <stdexcept>

#include "runfolder/machine.hpp"
#include "scenario/scenario.hpp"

namespace auxrig::scenario {

// The reason to skip. Each function here throws it.
struct Unfit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check_needs(const Needs& needs, const runfolder::Machine& machine);

// Whether the user may take the step there.
void check_allowed(const runfolder::Step& step, const runfolder::Machine& machine);

CpuSet pick_cpus(const CpuChoice& choice, const runfolder::Machine& machine, const CpuSet& among);

// The instances of a PMU other than CoreSight's. There is at least one.
std::vector<runfolder::Pmu> instances_of(const std::string& kind,
                                         const runfolder::Machine& machine);

// "etf" and "etr" name the nearest of that kind that the first CPU reaches. Empty is its default.
std::string sink_named(const std::string& choice, const runfolder::Machine& machine);

CpuSet cpus_of(const runfolder::Machine& machine);
std::uint32_t most_on_one_sink(const runfolder::Machine& machine, const CpuSet& cpus);

}  // namespace auxrig::scenario
