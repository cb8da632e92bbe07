// Traces over every path from a CPU to a sink, then follows each failure up with further trials.
#pragma once

#include "doctor/examination.hpp"
#include "doctor/trial.hpp"

namespace auxrig::doctor {

// Those that pass through an excluded device are marked so.
std::vector<Path> list_paths(const survey::Survey& survey,
                             const std::vector<std::string>& excluded);

// Whether this user may trace all that runs on a CPU, and not only tasks of their own.
bool may_trace_cpus(const survey::Rights& rights);

// Gives an outcome to each path that has neither one nor a note, and adds the diagnoses. If the
// experiment throws CannotRun, the examination is `stopped`, and what was seen so far is diagnosed.
void try_paths(const Experiment& experiment, Examination& examination);

}  // namespace auxrig::doctor
