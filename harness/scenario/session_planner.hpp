// Works out one session of a story: the recorder's options, and which walks it must trace.
#pragma once

#include "scenario/planner.hpp"

namespace auxrig::scenario {

// The steps, fitted to a machine, that all of a scenario's sessions share.
struct Story {
  runfolder::Plan plan;
  std::map<std::string, CpuSet> online_at_start;  // by session
};

// Throws Unfit.
runfolder::Session plan_session(const std::string& name, const Recording& recording,
                                const Variant& variant, const Story& story,
                                const runfolder::Machine& machine, const Choices& choices);

}  // namespace auxrig::scenario
