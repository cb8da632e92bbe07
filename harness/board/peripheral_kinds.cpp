#include "board/peripheral.hpp"

namespace auxrig::board {

config::Words peripheral_keys() { return {}; }

void read_peripherals(const config::Table& /*top*/, Spec& /*spec*/) {}

}  // namespace auxrig::board
