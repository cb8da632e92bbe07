// HiSilicon's Performance Monitor Control Unit, which reads the PMUs of a die's CPUs at a fixed
// period and writes their counts to memory. The counts here follow a rule: see docs/pmu-models.md.
#pragma once

#include <map>
#include <optional>

#include "board/hisilicon/spec.hpp"
#include "board/model/peripheral.hpp"

namespace auxrig::board {

namespace pmcu {
constexpr std::uint32_t kLoops = 0x004;
constexpr Field kLoopsEvents{7, 0};  // of a loop, which makes one sample
constexpr Field kLoopsCount{15, 8};
constexpr Field kLoopsParallel{19, 16};
// Addresses have two registers each, with the high word first.
constexpr std::uint32_t kEventList = 0x008;
constexpr std::uint32_t kOutputEnd = 0x010;
constexpr std::uint32_t kOutput = 0x018;  // moves on as it writes
constexpr std::uint32_t kPeriod = 0x020;
constexpr std::uint64_t kTickNanoseconds = 20;
constexpr std::uint32_t kStart = 0x038;
constexpr std::uint32_t kAbort = 0x03c;
constexpr std::uint32_t kCompatibility = 0x044;
constexpr std::uint32_t kIntEnable = 0x100;
constexpr std::uint32_t kIntMask = 0x104;
constexpr std::uint32_t kIntStatus = 0x108;
constexpr std::uint32_t kIntClear = 0x10c;
constexpr std::uint32_t kIntDone = bit(0);
constexpr std::uint32_t kIntAborted = bit(1);
constexpr std::uint32_t kPmcr = 0x200;
constexpr std::uint32_t kPmcrEnable = bit(0);
constexpr std::uint32_t kPmccfiltr = 0x204;
constexpr std::uint32_t kFilterKernelAndUser = bit(31) | bit(30);

constexpr std::uint32_t kNullEvent = 0xc000;
constexpr std::uint32_t kClusterSlots = 8;
}  // namespace pmcu

class Pmcu : public Peripheral {
 public:
  Pmcu(const PmcuSpec& spec, const Surroundings& around);

  [[nodiscard]] bool has_register(std::uint64_t address) const override {
    return address - PmcuSpec::kRegisters < PmcuSpec::kRegistersSize;
  }
  [[nodiscard]] std::uint32_t read_register(std::uint64_t address) override;
  void write_register(std::uint64_t address, std::uint32_t value) override;
  void on_timer(Timer timer) override;

 private:
  [[nodiscard]] std::uint32_t reg(std::uint32_t offset) const;
  [[nodiscard]] std::uint64_t address_in(std::uint32_t offset) const;
  [[nodiscard]] std::uint64_t period() const { return reg(pmcu::kPeriod) * pmcu::kTickNanoseconds; }
  [[nodiscard]] std::vector<std::uint8_t> sub_sample(std::span<const std::uint32_t> events) const;
  void start();
  void end_run(std::uint32_t cause);
  void fail(std::string_view text);
  void update_interrupt();

  Host& host_;
  Journal& journal_;
  std::vector<std::optional<Cpu>> slots_;  // in the order that they are written

  std::map<std::uint32_t, std::uint32_t> registers_;
  std::vector<std::uint32_t> events_;
  std::uint32_t next_event_ = 0;
  std::uint32_t loops_left_ = 0;   // zero unless it runs
  std::uint64_t sub_samples_ = 0;  // since the event list was set
};

}  // namespace auxrig::board
