// The `ptt` key and the [pmcu] table of a board file.
#pragma once

#include "board/peripheral.hpp"

namespace auxrig::board {

// A PCIe core: the PTT, three root ports, and the endpoints of ptt_script.hpp behind them.
class PttSpec : public PeripheralSpec {
 public:
  // The guest finds them through a BAR. This is only where the bridge sends its accesses.
  static constexpr std::uint64_t kRegisters = kPeripheralWindow;
  static constexpr std::uint32_t kRegistersSize = 0x1000;
  static constexpr std::uint32_t kSicl = 0;  // the I/O die
  static constexpr std::uint32_t kCore = 2;

  explicit PttSpec(const Spec& spec);

  [[nodiscard]] std::vector<DeclaredPmu> pmus() const override;
  [[nodiscard]] std::vector<std::string> qemu_arguments() const override;

 private:
  CpuSet cpus_;
};

// The PMCU of one CPU die.
class PmcuSpec : public PeripheralSpec {
 public:
  static constexpr std::uint64_t kRegisters = kPeripheralWindow + 0x1'0000;
  static constexpr std::uint32_t kRegistersSize = 0x1000;
  static constexpr std::uint32_t kSpi = 200;

  PmcuSpec(const config::Value& table, const Spec& spec);

  [[nodiscard]] std::vector<DeclaredPmu> pmus() const override;
  [[nodiscard]] std::vector<Node> nodes() const override;

  [[nodiscard]] const CpuSet& cpus() const { return cpus_; }  // consecutive ones

 private:
  CpuSet cpus_;
  bool compatibility_mode_ = false;
};

}  // namespace auxrig::board
