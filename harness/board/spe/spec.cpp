#include "board/spe/spec.hpp"

#include <fmt/format.h>

#include "board/spe/registers.hpp"

namespace auxrig::board {

SpeSpec::SpeSpec(const std::vector<config::Value>& tables, const Spec& spec)
    : board_cpus_(spec.cpus.size()), has_el2_(spec.kernel_level == 2) {
  for (const config::Value& table : tables) {
    const config::Value list = table.table({"cpus"}).get("cpus");
    for (const Cpu cpu : instances_.emplace_back(read_board_cpus(list, spec))) {
      if (!cpus_.insert(cpu).second) {
        list.fail(fmt::format("CPU {} is already in an SPE instance", number(cpu)));
      }
    }
  }
}

std::vector<DeclaredPmu> SpeSpec::pmus() const {
  std::vector<DeclaredPmu> pmus;
  for (const CpuSet& cpus : instances_) {
    // The driver numbers them as it probes, which is in the order of the device tree.
    pmus.push_back({"arm_spe", fmt::format("arm_spe_{}", pmus.size()), "arm_spe_pmu", cpus});
  }
  return pmus;
}

std::vector<Node> SpeSpec::nodes() const {
  std::vector<Node> nodes;
  for (const CpuSet& cpus : instances_) {
    nodes.push_back(
        {.path = fmt::format("/spe-pmu-{}", nodes.size()),
         .properties = {{"compatible", Strings{"arm,statistical-profiling-extension-v1"}},
                        {"interrupts", Cells{gic::kPpi, spe::kPpi, gic::kLevel}}},
         .ppi_partition = cpus.size() == board_cpus_ ? CpuSet{} : cpus});
  }
  return nodes;
}

std::vector<std::uint32_t> SpeSpec::system_registers() const {
  std::vector<std::uint32_t> names(std::begin(spe::kRegisters), std::end(spe::kRegisters));
  if (has_el2_) names.push_back(spe::kScrEl2);
  return names;
}

std::uint64_t SpeSpec::debug_features(Cpu cpu) const {
  constexpr std::uint64_t kPmsVerV1p2 = std::uint64_t{3} << 32;
  return cpus_.contains(cpu) ? kPmsVerV1p2 : 0;
}

}  // namespace auxrig::board
