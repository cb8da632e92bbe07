// The things that the recorder can be asked to do. Each throws Refusal or CannotRun.
#pragma once

#include "record/request.hpp"

namespace auxrig::record {

// Opens a hardware event on this task. The kernel offers it to one driver after another, and each
// that it is not meant for must pass it on.
void probe(const Options& options);

// Opens, maps, runs and closes the session, as often as the options say, and keeps nothing.
void rehearse(const Options& options, const Request& request);

// Records until the target ends or a signal comes. Returns the command's exit status.
int record(const Options& options, const Request& request,
           const std::vector<std::string>& command_line);

}  // namespace auxrig::record
