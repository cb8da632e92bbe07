// Which scenarios are likeliest to show a bug in the files that were changed. It only orders them.
#pragma once

#include <string>
#include <vector>

#include "runfolder/folder.hpp"

namespace auxrig::runner {

// Higher is likelier, and 0 means no known connection. `touched` are paths in a kernel tree.
unsigned suspicion(const runfolder::Case& planned, const std::vector<std::string>& touched);

}  // namespace auxrig::runner
