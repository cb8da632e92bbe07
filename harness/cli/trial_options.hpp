// The options that `run` and `explore` share.
#pragma once

#include <CLI/CLI.hpp>

#include "runner/suite.hpp"

namespace auxrig::cli {

// The command must have --kernel-tree already.
void add_trial_options(CLI::App& command, runner::RunRequest& request);

}  // namespace auxrig::cli
