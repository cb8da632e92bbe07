// A PTT's filters depend on what is plugged in, so an event may name one by a word.
#pragma once

#include <optional>
#include <string>

#include "runfolder/folder.hpp"

namespace auxrig::agent {

// Fills in {first-port}, {last-port}, {two-ports} and {second-function}, in the events of every
// session. Gives the reason to skip, if this machine has no such filter.
std::optional<std::string> fill_in_ptt_filters(runfolder::Case& planned);

}  // namespace auxrig::agent
