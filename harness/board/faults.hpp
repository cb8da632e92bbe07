// The [[fault]] tables of a board file.
#pragma once

#include "board/spec.hpp"
#include "config/table.hpp"

namespace auxrig::board {

// Marks the devices that `table` names. Throws BadInput if the fault cannot happen to them.
void plant_fault(const config::Value& table, Spec& spec);

}  // namespace auxrig::board
