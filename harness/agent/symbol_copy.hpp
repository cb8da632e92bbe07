// perf reads all of /proc/kallsyms to find where the kernel ends, and writing that text is over
// half of a short recording's instructions. So a board that is about to be saved mounts a copy over
// it.
#pragma once

#include "runfolder/folder.hpp"

namespace auxrig::agent {

void mount_symbol_copy();

// Unless nothing in the scenario looks at a module's symbols, which may have changed since.
void unmount_symbol_copy_for(const runfolder::Case& planned);

}  // namespace auxrig::agent
