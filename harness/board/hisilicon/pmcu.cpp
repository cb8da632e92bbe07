#include "board/hisilicon/pmcu.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace auxrig::board {
namespace {

using namespace pmcu;

constexpr std::uint32_t kLowWord = 4;
constexpr std::uint32_t kMostParallel = 8;
constexpr std::uint32_t kMostParallelIfCompatible = 5;

std::uint64_t count_of(Cpu cpu, std::uint32_t event, std::uint64_t sub_sample) {
  constexpr Field kSixteenBits{15, 0};
  if (event == kNullEvent) return 0;
  return (std::uint64_t{number(cpu)} + 1) << 32 | kSixteenBits.of(event) << 16 |
         kSixteenBits.of(sub_sample);
}

}  // namespace

Pmcu::Pmcu(const PmcuSpec& spec, const Surroundings& around)
    : host_(around.host), journal_(around.journal) {
  const std::uint32_t first = number(*spec.cpus().begin());
  const std::size_t clusters = (spec.cpus().size() + kClusterSlots - 1) / kClusterSlots;
  for (std::uint32_t core = 0; core < kClusterSlots; ++core) {
    for (std::uint32_t cluster = 0; cluster < clusters; ++cluster) {
      const Cpu cpu{first + cluster * kClusterSlots + core};
      slots_.push_back(spec.cpus().contains(cpu) ? std::optional(cpu) : std::nullopt);
    }
  }
}

std::uint32_t Pmcu::reg(std::uint32_t offset) const {
  const auto found = registers_.find(offset);
  return found == registers_.end() ? 0 : found->second;
}

std::uint64_t Pmcu::address_in(std::uint32_t offset) const {
  return std::uint64_t{reg(offset)} << 32 | reg(offset + kLowWord);
}

std::uint32_t Pmcu::read_register(std::uint64_t address) {
  return reg(static_cast<std::uint32_t>(address - PmcuSpec::kRegisters));
}

void Pmcu::write_register(std::uint64_t address, std::uint32_t value) {
  const auto offset = static_cast<std::uint32_t>(address - PmcuSpec::kRegisters);
  if (offset == kAbort) {
    if ((value & 1) && loops_left_ != 0) end_run(kIntAborted);
  } else if (offset == kIntClear) {
    registers_[kIntStatus] &= ~value;
  } else if (offset == kIntEnable || offset == kIntMask) {
    registers_[offset] = value;
  } else if (loops_left_ != 0) {
    journal_.broken("pmcu", rule::kWriteWhileEnabled,
                    fmt::format("register {:#x} was written during a run", offset));
  } else if (offset == kStart) {
    if (value & 1) start();
  } else if (offset != kIntStatus) {
    registers_[offset] = value;
    if (offset == kEventList) sub_samples_ = 0;
  }
  update_interrupt();
}

void Pmcu::start() {
  const std::uint32_t parallel = kLoopsParallel.of(reg(kLoops));
  const std::uint32_t most = reg(kCompatibility) & 1 ? kMostParallelIfCompatible : kMostParallel;
  events_.resize(kLoopsEvents.of(reg(kLoops)));
  if (parallel == 0 || parallel > most || events_.empty() || events_.size() % parallel != 0) {
    return fail(fmt::format("{} events cannot be counted {} at a time", events_.size(), parallel));
  }
  const std::span list(reinterpret_cast<std::uint8_t*>(events_.data()),
                       std::span(events_).size_bytes());
  if (!host_.read_memory(address_in(kEventList), list)) {
    return fail(fmt::format("the event list at {:#x} is not RAM", address_in(kEventList)));
  }
  next_event_ = 0;
  loops_left_ = kLoopsCount.of(reg(kLoops));
  if (loops_left_ == 0) return end_run(kIntDone);
  host_.start_timer(Timer::kPmcu, period());
}

void Pmcu::on_timer(Timer timer) {
  if (timer != Timer::kPmcu || loops_left_ == 0) return;
  const std::uint32_t parallel = kLoopsParallel.of(reg(kLoops));
  const auto bytes = sub_sample(std::span(events_).subspan(next_event_, parallel));
  const std::uint64_t end = address_in(kOutput) + bytes.size();
  if (end > address_in(kOutputEnd) || !host_.write_memory(address_in(kOutput), bytes)) {
    return fail(fmt::format("a sub-sample at {:#x} does not fit in RAM below {:#x}",
                            address_in(kOutput), address_in(kOutputEnd)));
  }
  registers_[kOutput] = static_cast<std::uint32_t>(end >> 32);
  registers_[kOutput + kLowWord] = static_cast<std::uint32_t>(end);
  ++sub_samples_;
  next_event_ = (next_event_ + parallel) % events_.size();
  if (next_event_ == 0 && --loops_left_ == 0) return end_run(kIntDone);
  host_.start_timer(Timer::kPmcu, period());
}

std::vector<std::uint8_t> Pmcu::sub_sample(std::span<const std::uint32_t> events) const {
  std::vector<std::uint8_t> bytes;
  // One value for each slot, of the type that `read` returns. It is zero without a running CPU.
  const auto append_array = [&](const auto& read) {
    for (const std::optional<Cpu>& cpu : slots_) {
      const auto context = cpu ? host_.context_if_powered(*cpu) : std::nullopt;
      const auto value = context ? read(*cpu, *context) : 0;
      const auto* first = reinterpret_cast<const std::uint8_t*>(&value);
      bytes.insert(bytes.end(), first, first + sizeof value);
    }
  };
  const bool counts = reg(kPmcr) & kPmcrEnable;
  append_array([](Cpu, AuxrigContext context) { return context.context_id; });
  append_array([](Cpu, AuxrigContext context) { return context.context_id_el2; });
  for (const std::uint32_t event : events) {
    append_array(
        [&](Cpu cpu, AuxrigContext) { return counts ? count_of(cpu, event, sub_samples_) : 0; });
  }
  if (!(reg(kCompatibility) & 1)) {
    const bool filtered = (reg(kPmccfiltr) & kFilterKernelAndUser) == kFilterKernelAndUser;
    append_array(
        [&](Cpu cpu, AuxrigContext) { return counts && !filtered ? period() + number(cpu) : 0; });
  }
  return bytes;
}

void Pmcu::end_run(std::uint32_t cause) {
  loops_left_ = 0;
  registers_[kIntStatus] |= cause;
  update_interrupt();
}

void Pmcu::fail(std::string_view text) {
  journal_.broken("pmcu", rule::kBadBufferBounds, text);
  end_run(kIntAborted);
}

void Pmcu::update_interrupt() {
  host_.set_spi(PmcuSpec::kSpi, reg(kIntStatus) & reg(kIntEnable) & ~reg(kIntMask));
}

}  // namespace auxrig::board
