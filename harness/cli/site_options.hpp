// The flags that say where scenarios run, for each command that runs some.
#pragma once

#include "cli/commands.hpp"
#include "runner/site.hpp"

namespace auxrig::cli {

// Those of add_kernel_options() are among them. --board is the command's own.
void add_site_options(CLI::App& command, runner::SiteChoice& choice);

}  // namespace auxrig::cli
