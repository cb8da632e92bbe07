#include <fmt/core.h>

#include "board/hisilicon/spec.hpp"
#include "board/peripheral.hpp"
#include "board/spe/spec.hpp"

namespace auxrig::board {

config::Words peripheral_keys() { return {"spe", "ptt", "pmcu"}; }

void read_peripherals(const config::Table& top, Spec& spec) {
  if (const auto tables = top.items("spe"); !tables.empty()) {
    spec.peripherals.push_back(std::make_shared<SpeSpec>(tables, spec));
  }
  if (const auto ptt = top.find("ptt"); ptt && ptt->boolean()) {
    spec.peripherals.push_back(std::make_shared<PttSpec>(spec));
  }
  if (const auto table = top.find("pmcu")) {
    spec.peripherals.push_back(std::make_shared<PmcuSpec>(*table, spec));
  }
}

CpuSet read_board_cpus(const config::Value& list, const Spec& spec) {
  CpuSet cpus = list.cpus();
  if (cpus.empty()) list.fail("at least one CPU is needed");
  if (number(*cpus.rbegin()) >= spec.cpus.size()) {
    list.fail(fmt::format("this board has no CPU {}", number(*cpus.rbegin())));
  }
  return cpus;
}

}  // namespace auxrig::board
