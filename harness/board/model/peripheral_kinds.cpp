#include "board/hisilicon/pmcu.hpp"
#include "board/hisilicon/ptt.hpp"
#include "board/model/peripheral.hpp"
#include "board/spe/spe.hpp"

namespace auxrig::board {

Peripherals make_peripherals(const Spec& spec, const Surroundings& surroundings) {
  Peripherals models;
  for (const auto& declared : spec.peripherals) {
    if (const auto* spe = dynamic_cast<const SpeSpec*>(declared.get())) {
      models.push_back(std::make_unique<Spe>(*spe, spec, surroundings));
    } else if (dynamic_cast<const PttSpec*>(declared.get())) {
      models.push_back(std::make_unique<Ptt>(surroundings));
    } else {
      models.push_back(
          std::make_unique<Pmcu>(dynamic_cast<const PmcuSpec&>(*declared), surroundings));
    }
  }
  return models;
}

}  // namespace auxrig::board
