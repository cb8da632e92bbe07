// What a board file says that Linux will find.
#pragma once

#include "board/spec.hpp"
#include "runfolder/machine.hpp"

namespace auxrig::runner {

runfolder::Machine machine_of(const board::Spec& spec);

}  // namespace auxrig::runner
