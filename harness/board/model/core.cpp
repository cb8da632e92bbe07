#include "board/model/core.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "board/layout.hpp"

namespace auxrig::board {
namespace {

// The trace unit's system registers, and their offsets. There are no comparators, but Linux
// writes two of their control registers regardless.
const std::map<std::uint32_t, std::uint32_t>& trace_offsets() {
  static const auto offsets = [] {
    std::map<std::uint32_t, std::uint32_t> by_name;
    for (std::uint32_t offset = 0; offset < trc::kFirstComparator; offset += kRegisterBytes) {
      by_name[trace_system_register(offset)] = offset;
    }
    for (const std::uint32_t offset : {trc::kCidCCtlr0, trc::kVmidCCtlr0, cs::kClaimSet,
                                       cs::kClaimClr, cs::kAuthStatus, cs::kDevArch, cs::kDevId}) {
      by_name[trace_system_register(offset)] = offset;
    }
    return by_name;
  }();
  return offsets;
}

bool is_trbe_register(std::uint32_t name) { return std::ranges::count(trb::kRegisters, name) > 0; }

}  // namespace

std::vector<std::uint32_t> system_registers(const Spec& spec) {
  std::set<std::uint32_t> names;
  if (std::ranges::any_of(spec.cpus, &CpuSpec::trf)) names.insert(kTrfcrEl1);
  if (has_trace_system_registers(spec)) {
    names.insert(std::begin(trb::kRegisters), std::end(trb::kRegisters));
    for (const auto& [name, offset] : trace_offsets()) names.insert(name);
  }
  for (const auto& peripheral : spec.peripherals) {
    for (const std::uint32_t name : peripheral->system_registers()) names.insert(name);
  }
  return {names.begin(), names.end()};
}

Core::Core(const Spec& spec, Cpu cpu, TraceUnit* unit, Trbe* trbe, Host& host, TruthWriter& truth,
           const Peripherals& peripherals)
    : cpu_(cpu),
      unit_(unit),
      trbe_(trbe),
      host_(host),
      truth_(truth),
      peripherals_(peripherals),
      has_trace_registers_(unit && has_trace_system_registers(spec)) {
  if (spec.cpu(cpu).trf) trfcr_ = 0;
}

Peripheral* Core::owner_of(std::uint32_t name) const {
  for (const auto& peripheral : peripherals_) {
    if (peripheral->has_system_register(cpu_, name)) return peripheral.get();
  }
  return nullptr;
}

bool Core::has_system_register(std::uint32_t name) const {
  if (name == kInjectionRegister || owner_of(name)) return true;
  if (name == kTrfcrEl1) return trfcr_.has_value();
  if (is_trbe_register(name)) return trbe_ != nullptr;
  return has_trace_registers_ && trace_offsets().contains(name);
}

std::uint64_t Core::read_system_register(std::uint32_t name) const {
  if (name == kInjectionRegister) return 0;
  if (Peripheral* owner = owner_of(name)) return owner->read_system_register(cpu_, name);
  if (name == kTrfcrEl1) return trfcr_.value();
  if (is_trbe_register(name)) return trbe_->read(name);
  return unit_->read(trace_offsets().at(name));
}

void Core::write_system_register(std::uint32_t name, std::uint64_t value) {
  if (Peripheral* owner = owner_of(name)) {
    owner->write_system_register(cpu_, name, value);
  } else if (name == kTrfcrEl1) {
    trfcr_ = value;
  } else if (is_trbe_register(name)) {
    trbe_->write(name, value);
  } else {
    unit_->write_past_lock(trace_offsets().at(name), static_cast<std::uint32_t>(value));
  }
}

void Core::apply_controls() {
  const bool enabled = unit_ && unit_->enabled();
  const std::uint32_t allowed = kTrfcrTraceEnables.of(trfcr_.value_or(kTrfcrTraceEnables.mask()));
  visible_levels_ = enabled ? unit_->visible_levels() & allowed : 0;

  const bool observed = enabled && allowed != 0;
  const bool was_observed = std::exchange(observed_, observed);
  update_watch();
  if (observed == was_observed) return;
  if (observed) return truth_.start(cpu_);

  // The write that led here was the last instruction of its block.
  if (running_) truth_.executed(cpu_, running_->start, running_->end, running_->context);
  running_.reset();
  truth_.stop(cpu_);
  if (enabled) unit_->tracer().pause();
}

void Core::update_watch() {
  watchers_.clear();
  for (const auto& peripheral : peripherals_) {
    if (peripheral->watches(cpu_)) watchers_.push_back(peripheral.get());
  }
  const bool watched = observed_ || !watchers_.empty();
  if (watched != std::exchange(watched_, watched)) host_.watch(cpu_, watched);
}

void Core::begin_block(const AuxrigBlock& block, AuxrigContext context) {
  for (Peripheral* watcher : watchers_) watcher->begin_block(cpu_, block, context);
  if (!observed_) return;
  finish_block(block.resumes ? std::optional(block.address) : std::nullopt);
  arrive(block.address, context);
  running_ = {block.address, block.address + block.instructions * kOpcodeBytes,
              waypoint_of(block.last_opcode), context};
}

void Core::take_exception(const AuxrigException& exception, AuxrigContext context) {
  for (Peripheral* watcher : watchers_) watcher->take_exception(cpu_, exception, context);
  if (!observed_) return;
  const std::uint64_t address = exception.return_address;
  finish_block(cuts_block_short(exception) ? std::optional(address) : std::nullopt);
  arrive(address, context);
  truth_.exception(cpu_, exception, context);
  unit_->tracer().take_exception(type_of(exception), address);
}

void Core::finish_block(std::optional<std::uint64_t> cut_short_at) {
  if (!running_) return;
  Running& block = *running_;
  if (cut_short_at && *cut_short_at >= block.start && *cut_short_at < block.end) {
    block.end = *cut_short_at;
    block.last_instruction = Waypoint::kNone;
  }
  truth_.executed(cpu_, block.start, block.end, block.context);
  unit_->tracer().run_to(block.end, block.last_instruction);
  running_.reset();
}

void Core::arrive(std::uint64_t address, AuxrigContext context) {
  unit_->tracer().arrive(address, context, visible_levels_ & bit(context.exception_level));
}

}  // namespace auxrig::board
