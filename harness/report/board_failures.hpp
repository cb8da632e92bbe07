// A first file of known failures for a board, from a run on it.
#pragma once

#include <string>

#include "report/run.hpp"

namespace auxrig::report {

// TOML that judge::load_known_failures() reads. It excuses each failure and flake of the run, on
// that board and kernel and in that way alone.
std::string board_failures_toml(const Run& run);

}  // namespace auxrig::report
