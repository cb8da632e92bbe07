// The model of what a PeripheralSpec declares. One object may serve every CPU.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "board/model/host.hpp"
#include "board/model/injection.hpp"
#include "board/model/journal.hpp"
#include "board/peripheral.hpp"

namespace auxrig::board {

class Peripheral {
 public:
  virtual ~Peripheral() = default;

  // Addresses are whole ones, inside kPeripheralWindow.
  [[nodiscard]] virtual bool has_register(std::uint64_t /*address*/) const { return false; }
  [[nodiscard]] virtual std::uint32_t read_register(std::uint64_t /*address*/) { return 0; }
  virtual void write_register(std::uint64_t /*address*/, std::uint32_t /*value*/) {}

  [[nodiscard]] virtual bool has_system_register(Cpu /*cpu*/, std::uint32_t /*name*/) const {
    return false;
  }
  [[nodiscard]] virtual std::uint64_t read_system_register(Cpu /*cpu*/, std::uint32_t /*name*/) {
    return 0;
  }
  virtual void write_system_register(Cpu /*cpu*/, std::uint32_t /*name*/, std::uint64_t /*value*/) {
  }

  // Whether it needs the next two calls. It is asked after each write to one of its registers,
  // and never calls Host::watch itself, since the CPU's trace unit may be watching too.
  [[nodiscard]] virtual bool watches(Cpu /*cpu*/) const { return false; }
  virtual void begin_block(Cpu /*cpu*/, const AuxrigBlock& /*block*/, AuxrigContext /*context*/) {}
  virtual void take_exception(Cpu /*cpu*/, const AuxrigException& /*exception*/,
                              AuxrigContext /*context*/) {}

  // Every peripheral hears of each of these, and ignores what is not for it.
  virtual void access(Cpu /*cpu*/, std::uint32_t /*instruction*/, std::uint64_t /*address*/) {}
  virtual void on_timer(Timer /*timer*/) {}
  virtual void inject(Cpu /*cpu*/, Injection /*injection*/) {}
};

using Peripherals = std::vector<std::unique_ptr<Peripheral>>;

struct Surroundings {
  Host& host;
  Journal& journal;
};

// A model for each of Spec::peripherals. `spec` does not outlive the call.
Peripherals make_peripherals(const Spec& spec, const Surroundings& surroundings);

}  // namespace auxrig::board
