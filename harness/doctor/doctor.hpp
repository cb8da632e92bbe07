// Examines a machine that nothing is known of. A virtual board is treated as one too: all that is
// learnt of it comes from its sysfs and its captures.
#pragma once

#include <chrono>
#include <functional>

#include "doctor/examination.hpp"
#include "runner/site.hpp"

namespace auxrig::doctor {

struct Request {
  std::vector<std::string> excluded;  // devices and PMUs, by name
  bool native = false;                // record without perf, even if there is one
  fs::path out;                       // for each trial's run folder; empty to keep none
  std::chrono::seconds timeout{};     // as Site::run() takes it

  // Told of each trial before it starts. It must not return until the line is safe from a hang.
  std::function<void(const std::string&)> announce;
};

// The paths and the faults that a survey shows. Throws BadInput if an excluded name is unknown.
Examination look_over(survey::Survey survey, const std::string& board, const Request& request);

// Tries each path and PMU of an examination.
void trace(runner::Site& site, const runner::Board& board, const Request& request,
           Examination& examination);

}  // namespace auxrig::doctor
