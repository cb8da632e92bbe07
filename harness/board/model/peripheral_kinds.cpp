#include "board/model/peripheral.hpp"

namespace auxrig::board {

Peripherals make_peripherals(const Spec& /*spec*/, const Surroundings& /*surroundings*/) {
  return {};
}

}  // namespace auxrig::board
