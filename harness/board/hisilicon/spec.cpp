#include "board/hisilicon/spec.hpp"

#include <fmt/format.h>

#include "board/hisilicon/ptt_script.hpp"
#include "board/model/field.hpp"

namespace auxrig::board {
namespace {

constexpr Field kPciDevice{7, 3};
constexpr Field kPciFunction{2, 0};
constexpr std::uint32_t kPmcuDie = 1;

}  // namespace

PttSpec::PttSpec(const Spec& spec) {
  for (std::uint32_t n = 0; n < spec.cpus.size(); ++n) cpus_.insert(Cpu{n});
}

std::vector<DeclaredPmu> PttSpec::pmus() const {
  return {{"hisi_ptt", fmt::format("hisi_ptt{}_{}", kSicl, kCore), "hisi_ptt", cpus_}};
}

std::vector<std::string> PttSpec::qemu_arguments() const {
  std::vector<std::string> arguments{"-machine", "its=on"};  // for its MSI
  const auto add = [&](std::string device) {
    arguments.insert(arguments.end(), {"-device", std::move(device)});
  };
  add(
      fmt::format("auxrig-pci,addr=8,vendor=0x19e5,device=0xa12e,class=0x1101,bar=2,bar-size={:#x},"
                  "registers={:#x}",
                  kRegistersSize, kRegisters));
  for (const ptt::Bdf port : ptt::kRootPorts) {
    add(fmt::format("pcie-root-port,id=port{0},addr={0:x},slot={0},hotplug=off,io-reserve=0",
                    kPciDevice.of(port)));
  }
  // They have the IDs of QEMU's test device, which no driver claims.
  for (const ptt::Endpoint& endpoint : ptt::kEndpoints) {
    add(fmt::format("auxrig-pci,bus=port{},addr=0.{},multifunction=on,vendor=0x1b36,device=5",
                    kPciDevice.of(endpoint.root_port), kPciFunction.of(endpoint.id)));
  }
  return arguments;
}

PmcuSpec::PmcuSpec(const config::Value& table, const Spec& spec) {
  const config::Table keys = table.table({"cpus", "compatibility_mode"});
  const config::Value list = keys.get("cpus");
  cpus_ = read_board_cpus(list, spec);
  if (number(*cpus_.rbegin()) - number(*cpus_.begin()) + 1 != cpus_.size()) {
    list.fail("a PMCU monitors one die, whose CPUs are numbered with no gap");
  }
  if (const auto mode = keys.find("compatibility_mode")) compatibility_mode_ = mode->boolean();
}

std::vector<DeclaredPmu> PmcuSpec::pmus() const {
  return {{"hisi_pmcu", fmt::format("hisi_pmcu_sccl{}", kPmcuDie), "hisi_pmcu_stand_in", cpus_}};
}

// The real unit is described by ACPI alone. This binding is the stand-in driver's own.
std::vector<Node> PmcuSpec::nodes() const {
  Node node{fmt::format("/pmcu@{:x}", kRegisters),
            {{"compatible", Strings{"auxrig,hisi-pmcu"}},
             {"reg", Cells{0, kRegisters, 0, kRegistersSize}},
             {"interrupts", Cells{gic::kSpi, kSpi, gic::kLevel}},
             {"dma-coherent", Cells{}},
             {"auxrig,die", Cells{kPmcuDie}},
             {"auxrig,cpu-range", Cells{number(*cpus_.begin()), number(*cpus_.rbegin())}}}};
  if (compatibility_mode_) node.properties["auxrig,compatibility-mode"] = Cells{};
  return {node};
}

}  // namespace auxrig::board
