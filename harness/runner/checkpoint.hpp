// What lets a run go on after a kill, a reboot or a full disk. A try counts as finished only once
// all its files are on the disk, and what is left of any other is set aside, never removed.
#pragma once

#include "runfolder/folder.hpp"

namespace auxrig::runner {

// Makes the folder, with the case in it, and marks it as unfinished.
void begin_try(const runfolder::Folder& folder, const runfolder::Case& planned);
void finish_try(const runfolder::Folder& folder);
bool is_finished(const runfolder::Folder& folder);

// Moves what an earlier run left in `folder` to interrupted/N under `first`, the result's own.
void set_aside(const runfolder::Folder& folder, const runfolder::Folder& first);

// How many of the tries that were set aside were cut short by a restart of this machine.
unsigned restarts_during(const runfolder::Folder& first);

// As write_file(), and it outlives a power cut.
void write_durably(const fs::path& file, std::string_view bytes);

}  // namespace auxrig::runner
