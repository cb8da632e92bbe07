// One courier to a board. Two runs at once would take each other's sinks and CPUs.
#pragma once

#include "os/file.hpp"

namespace auxrig::target::courier {

// Locks `path`, which exists already, so that the lock leaves no file. Marks the current folder as
// ours. Throws CannotRun if another courier has the board.
ScopedFd claim(const fs::path& path);

// Stops the courier of that folder, which may not know yet that it is cut off, and clears up.
void evict(const fs::path& folder);

}  // namespace auxrig::target::courier
