// Fits one variant of a scenario to one machine.
#pragma once

#include "runfolder/folder.hpp"
#include "scenario/scenario.hpp"

namespace auxrig::scenario {

// A golden holds a stream for each seed below this. It is more than any virtual board has CPUs,
// and prime, so that where seeds come round again no regular swap of CPUs can hide.
constexpr std::uint32_t kSeeds = 257;

// What the user asked of every scenario.
struct Choices {
  std::string recorder = "perf";
  bool ledger = false;  // it is required
  bool ledger_allowed = true;
};

// The case has either a plan or the reason to skip. Its `software` and `replay` are left empty.
runfolder::Case plan_case(const Scenario& scenario, const Variant& variant,
                          const runfolder::Machine& machine, const Choices& choices = {});

}  // namespace auxrig::scenario
