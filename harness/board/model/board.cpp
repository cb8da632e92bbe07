#include "board/model/board.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <type_traits>

#include "board/log.hpp"

namespace auxrig::board {
namespace {

template <typename Key, typename T>
T* find(std::map<Key, T>& devices, const Key& key) {
  const auto device = devices.find(key);
  return device == devices.end() ? nullptr : &device->second;
}

std::uint32_t offset_of(std::uint64_t address) { return address % kDeviceSize; }

}  // namespace

Board::Board(const Spec& spec, Host& host, const fs::path& output_folder, Truth truth)
    : spec_(spec),
      truth_mode_(truth),
      journal_(output_folder / kBoardLogName),
      register_log_(output_folder / kRegisterLogName),
      truth_(output_folder / kTruthLogName, truth, spec.cpus.size()),
      peripherals_(make_peripherals(spec, {host, journal_})) {
  // Sinks first, so that each device finds the one that it feeds.
  std::for_each(spec_.devices.rbegin(), spec_.devices.rend(),
                [&](const Device& device) { add(device, host); });
  for (std::uint32_t n = 0; n < spec.cpus.size(); ++n) {
    cores_.emplace_back(spec, Cpu{n}, find(units_, Cpu{n}), find(trbes_, Cpu{n}), host, journal_,
                        truth_, peripherals_);
  }
}

template <typename Model>
void Board::wire(const Device& device, Model& model) {
  if constexpr (std::is_base_of_v<Upstream, Model>) {
    for (const Connection& output : device.outputs) input_of(output).connect(model);
  }
  if (device.address)
    mappings_[*device.address] = {&model, static_cast<std::size_t>(&device - spec_.devices.data())};
}

void Board::add(const Device& device, Host& host) {
  const auto emplace = [](auto& devices, const auto& key, auto&&... arguments) -> auto& {
    return devices.try_emplace(key, arguments...).first->second;
  };
  const auto output = [&](std::size_t n) -> Downstream& { return input_of(device.outputs.at(n)); };
  switch (device.kind) {
    case DeviceKind::kTrbe:
      emplace(trbes_, device.cpu.value(), device, journal_, host);
      return;
    case DeviceKind::kEtr: {
      Catu* catu = device.outputs.empty() ? nullptr : find(catus_, device.outputs[0].device);
      return wire(device, emplace(etrs_, device.name, device, journal_, host, catu));
    }
    case DeviceKind::kCatu:
      return wire(device, emplace(catus_, device.name, device, journal_, host));
    case DeviceKind::kEtb:
      return wire(device, emplace(etbs_, device.name, device, journal_));
    case DeviceKind::kEtf:
      return wire(device, emplace(etfs_, device.name, device, journal_,
                                  device.outputs.empty() ? nullptr : &output(0)));
    case DeviceKind::kReplicator:
      return wire(device,
                  emplace(replicators_, device.name, device, journal_, output(0), output(1)));
    case DeviceKind::kFunnel:
      return wire(device, emplace(funnels_, device.name, device, journal_, output(0)));
    case DeviceKind::kEtm4:
    case DeviceKind::kEte: {
      const Cpu cpu = device.cpu.value();
      Trbe* trbe = find(trbes_, cpu);
      TraceUnit& unit =
          emplace(units_, cpu, spec_, device, journal_, host, trbe ? *trbe : output(0));
      if (trbe) trbe->connect(unit);
      return wire(device, unit);
    }
    default:
      return wire(device, emplace(register_files_, device.name, device, journal_));
  }
}

Downstream& Board::input_of(const Connection& to) {
  if (Etr* etr = find(etrs_, to.device)) return *etr;
  if (Etf* etf = find(etfs_, to.device)) return *etf;
  if (Etb* etb = find(etbs_, to.device)) return *etb;
  if (RegisterFile* port = find(register_files_, to.device)) return *port;
  if (Replicator* replicator = find(replicators_, to.device)) return *replicator;
  return funnels_.at(to.device).input(to.port);
}

Peripheral* Board::peripheral_at(std::uint64_t address) const {
  for (const auto& peripheral : peripherals_) {
    if (peripheral->has_register(address)) return peripheral.get();
  }
  return nullptr;
}

const Board::Mapping* Board::accessed(std::uint64_t address) {
  const Mapping* mapping = find(mappings_, address - offset_of(address));
  if (mapping && spec_.gated_clocks && !gates_.bus_clock(mapping->device)) {
    journal_.broken(
        mapping->component->name(), rule::kNoClock,
        fmt::format("register {:#05x} was accessed with apb_pclk off", offset_of(address)));
  }
  if (mapping && spec_.power_domains && !power_.is_on(mapping->device)) {
    journal_.broken(
        mapping->component->name(), rule::kNoPower,
        fmt::format("register {:#05x} was accessed with its power domain off", offset_of(address)));
  }
  return mapping;
}

std::uint32_t Board::read_register(std::uint64_t address) {
  if (Gates::has_register(address)) return gates_.read(address);
  if (PowerController::has_register(address)) return power_.read(address);
  if (Peripheral* peripheral = peripheral_at(address)) {
    register_log_.read("pmu", offset_of(address));
    return peripheral->read_register(address);
  }
  const Mapping* mapping = accessed(address);
  if (mapping == nullptr) return 0;
  register_log_.read(describe(spec_.devices[mapping->device].kind).word, offset_of(address));
  return mapping->component->read(offset_of(address));
}

std::uint64_t Board::read_system_register(Cpu cpu, std::uint32_t name) {
  if (name != kInjectionRegister) register_log_.read_system_register(name);
  return core(cpu).read_system_register(name);
}

void Board::write_register(std::uint64_t address, std::uint32_t value) {
  const std::uint32_t offset = offset_of(address);
  if (Gates::has_register(address)) return gates_.write(address, value);
  if (PowerController::has_register(address)) return power_.write(address, value);
  if (Peripheral* peripheral = peripheral_at(address)) {
    register_log_.wrote("pmu", address - offset, offset, value);
    peripheral->write_register(address, value);
    for (Core& core : cores_) core.apply_controls();
    return;
  }
  const Mapping* mapping = accessed(address);
  if (mapping == nullptr) return;
  const Device& device = spec_.devices[mapping->device];
  const std::string_view kind = describe(device.kind).word;
  register_log_.wrote(kind, mapping->device, offset, value);
  const bool was_enabled = device.is_source() && is_enabled(*device.cpu);
  mapping->component->write(offset, value);
  if (device.is_source()) after_write(*device.cpu, was_enabled);
}

void Board::write_system_register(Cpu cpu, std::uint32_t name, std::uint64_t value) {
  if (name == kInjectionRegister) return obey(cpu, value);
  register_log_.wrote_system_register(number(cpu), name, value);
  const bool was_enabled = is_enabled(cpu);
  core(cpu).write_system_register(name, value);
  after_write(cpu, was_enabled);
}

void Board::obey(Cpu sender, std::uint64_t order) {
  const Cpu cpu{kInjectionCpu.of(order)};
  switch (const auto kind = static_cast<Injection>(kInjectionKind.of(order))) {
    case Injection::kAtRest:
      return check_at_rest();
    case Injection::kSweepBegins:
    case Injection::kSweepEnds:
      journal_.in_sweep = kind == Injection::kSweepBegins;
      return;
    case Injection::kPeek:
      if (TraceUnit* unit = find(units_, cpu)) {
        core(sender).peeked = unit->peek(static_cast<std::uint32_t>(order >> kPeekOffsetShift));
      }
      return;
    default:
      return inject(cpu, kind);
  }
}

void Board::check_at_rest() {
  if (spec_.gated_clocks) note_trace_clocks("after the last session");
  for (auto& [cpu, trbe] : trbes_) trbe.check_at_rest();
  for (auto& [cpu, unit] : units_) unit.check_at_rest();
  for (const auto& [address, mapping] : mappings_) {
    mapping.component->check_at_rest();
    if (spec_.power_domains && power_.is_on(mapping.device)) {
      journal_.broken(mapping.component->name(), rule::kLeftPowered,
                      "its power domain is still on after the last session");
    }
    if (spec_.gated_clocks && gates_.bus_clock(mapping.device)) {
      journal_.broken(mapping.component->name(), rule::kLeftClocked,
                      "apb_pclk is still on after the last session");
    }
  }
}

void Board::power_down(Cpu cpu) {
  if (spec_.idle_states) core(cpu).power_down();
  for (auto& [name, model] : register_files_) {
    if (spec_.find_device(name)->cpu == cpu) model.lose_context();
  }
}

void Board::inject(Cpu cpu, Injection injection) {
  if (number(cpu) >= cores_.size()) return;
  for (const auto& peripheral : peripherals_) peripheral->inject(cpu, injection);
  Etr* etr = find(etrs_, likeliest_sink(cpu, DeviceKind::kEtr));
  Etf* etf = find(etfs_, likeliest_sink(cpu, DeviceKind::kEtf));
  Trbe* trbe = find(trbes_, cpu);
  TraceUnit* unit = find(units_, cpu);
  if (injection == Injection::kEtrMemoryError && etr) etr->fail_next_write();
  if (injection == Injection::kFlushTimeout && etr) etr->hang_next_flush();
  if (injection == Injection::kFlushTimeout && !etr && etf) etf->hang_next_flush();
  if (injection == Injection::kTrbeSpuriousInterrupt && trbe) trbe->interrupt_at_next_write();
  if (injection == Injection::kTrbeFatalInterrupt && trbe) trbe->abort_next_write();
  if (injection == Injection::kEtmOverflow && unit) unit->overflow_soon();
}

// The sink of that kind which is taking the CPU's trace or, if no sink is, the nearest.
std::string Board::likeliest_sink(Cpu cpu, DeviceKind kind) const {
  const SinkNames open = is_enabled(cpu) ? units_.at(cpu).open_sinks() : SinkNames{};
  for (const Device* sink : sinks_of(spec_, cpu)) {
    if (sink->kind == kind && (open.empty() || open.contains(sink->name))) return sink->name;
  }
  return {};
}

void Board::flush_logs() { truth_.flush(); }

void Board::move_logs(const fs::path& output_folder) {
  flush_logs();
  journal_ = Journal(output_folder / kBoardLogName);
  register_log_ = RegisterLog(output_folder / kRegisterLogName);
  truth_ = TruthWriter(output_folder / kTruthLogName, truth_mode_, cores_.size());
}

bool Board::is_enabled(Cpu cpu) const { return units_.contains(cpu) && units_.at(cpu).enabled(); }

void Board::after_write(Cpu cpu, bool was_enabled) {
  core(cpu).apply_controls();
  if (was_enabled || !is_enabled(cpu)) return;

  const TraceUnit& unit = units_.at(cpu);
  journal_.configured(cpu, unit.written_config());
  const SinkNames sinks = unit.open_sinks();
  if (spec_.gated_clocks) note_trace_clocks("while tracing");
  if (sinks.empty()) journal_.enabled(cpu, unit.written_trace_id(), "");
  for (const std::string_view sink : sinks) {
    journal_.enabled(cpu, unit.written_trace_id(), sink);
    check_id_is_unique(unit, sink);
  }
}

// Drivers differ in when they keep atclk on, and none comes to harm by it. So this is no rule.
void Board::note_trace_clocks(std::string_view when) {
  for (std::size_t index = 0; index < spec_.devices.size(); ++index) {
    if (!gates_.trace_clock(index) || !clocked_.emplace(when, index).second) continue;
    register_log_.note(fmt::format("the devices whose atclk runs {}", when),
                       spec_.devices[index].name);
  }
}

void Board::check_id_is_unique(const TraceUnit& unit, std::string_view sink) {
  for (const auto& [cpu, other] : units_) {
    if (&other != &unit && other.enabled() && other.trace_id() == unit.trace_id() &&
        other.open_sinks().contains(sink)) {
      journal_.broken(unit.name(), rule::kDuplicateTraceId,
                      fmt::format("enabled with trace ID {:#04x}, which {} is using on {}",
                                  static_cast<unsigned>(unit.trace_id()), other.name(), sink));
    }
  }
}

}  // namespace auxrig::board
