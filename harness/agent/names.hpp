// What the plan's devices are called on this machine.
#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"
#include "runfolder/machine.hpp"

namespace auxrig::agent {

// Sorted, and empty if there is no such folder.
std::vector<fs::path> entries_of(const fs::path& folder);

// The real path of each CoreSight device.
std::vector<fs::path> trace_devices();

// Linux numbers sinks and links as they probe, so a plan writes "{NAME}" for a declared device.
// Throws CannotRun if one that `text` names is not there.
std::string with_sysfs_names(std::string text, const runfolder::Machine& machine);

}  // namespace auxrig::agent
