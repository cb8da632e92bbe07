// Trials that tell apart the faults which look alike on one path alone.
#pragma once

#include "doctor/symptom.hpp"

namespace auxrig::doctor {

struct Means {
  const survey::Survey& survey;
  const Experiment& experiment;
  bool per_thread = true;  // such sessions are allowed
  bool native = false;     // perf is of no use here
};

// Adds a diagnosis for each cause that a trial confirms, and marks the paths that it explains.
// Also makes each working TRBE fill its buffer, which fails the path if no interrupt comes.
void follow_up(const Means& means, std::vector<TriedPath>& tried, Diagnoses& found);

}  // namespace auxrig::doctor
