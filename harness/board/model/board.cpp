#include "board/model/board.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "board/log.hpp"

namespace auxrig::board {
namespace {

template <typename T>
T* find(std::map<Cpu, T>& devices, Cpu cpu) {
  const auto device = devices.find(cpu);
  return device == devices.end() ? nullptr : &device->second;
}

std::uint32_t offset_of(std::uint64_t address) { return address % kDeviceSize; }

}  // namespace

Board::Board(const Spec& spec, Host& host, const fs::path& output_folder, Truth truth)
    : journal_(output_folder / kBoardLogName),
      truth_(output_folder / kTruthLogName, truth, spec.cpus.size()),
      peripherals_(make_peripherals(spec, {host, journal_, output_folder})) {
  // Sinks first, so that each device finds the one that it feeds.
  std::for_each(spec.devices.rbegin(), spec.devices.rend(),
                [&](const Device& device) { add(spec, device, host); });
  for (std::uint32_t n = 0; n < spec.cpus.size(); ++n) {
    cores_.emplace_back(spec, Cpu{n}, find(units_, Cpu{n}), find(trbes_, Cpu{n}), host, truth_,
                        peripherals_);
  }
}

void Board::add(const Spec& spec, const Device& device, Host& host) {
  const auto emplace = [](auto& devices, const auto& key, auto&&... arguments) -> auto& {
    return devices.try_emplace(key, arguments...).first->second;
  };
  Component* component = nullptr;
  switch (device.kind) {
    case DeviceKind::kTrbe:
      emplace(trbes_, device.cpu.value(), device, journal_, host);
      break;
    case DeviceKind::kEtf:
    case DeviceKind::kReplicator:
      throw std::logic_error(device.name + " has no model");
    case DeviceKind::kEtr:
      component = &emplace(etrs_, device.name, device, journal_, host);
      break;
    case DeviceKind::kFunnel: {
      Funnel& funnel = emplace(funnels_, device.name, device, journal_, output_of(device));
      connect(device.outputs.at(0), funnel);
      component = &funnel;
      break;
    }
    case DeviceKind::kEtm4:
    case DeviceKind::kEte: {
      const Cpu cpu = device.cpu.value();
      TraceUnit& unit = emplace(units_, cpu, spec, device, journal_, host, output_of(device));
      if (!device.outputs.empty()) {
        connect(device.outputs[0], unit);
      } else {
        trbes_.at(cpu).connect(unit);
      }
      component = &unit;
      break;
    }
  }
  if (device.address) mappings_[*device.address] = {component, device.cpu};
}

Downstream& Board::output_of(const Device& device) {
  if (device.outputs.empty()) return trbes_.at(device.cpu.value());
  const auto& [name, port] = device.outputs[0];
  if (etrs_.contains(name)) return etrs_.at(name);
  return funnels_.at(name).input(port);
}

void Board::connect(const Connection& to, Upstream& source) {
  if (etrs_.contains(to.device)) return etrs_.at(to.device).connect(source);
  funnels_.at(to.device).connect(to.port, source);
}

Peripheral* Board::peripheral_at(std::uint64_t address) const {
  for (const auto& peripheral : peripherals_) {
    if (peripheral->has_register(address)) return peripheral.get();
  }
  return nullptr;
}

std::uint32_t Board::read_register(std::uint64_t address) const {
  if (Peripheral* peripheral = peripheral_at(address)) return peripheral->read_register(address);
  const auto mapping = mappings_.find(address - offset_of(address));
  return mapping == mappings_.end() ? 0 : mapping->second.component->read(offset_of(address));
}

void Board::write_register(std::uint64_t address, std::uint32_t value) {
  if (Peripheral* peripheral = peripheral_at(address)) {
    peripheral->write_register(address, value);
    for (Core& core : cores_) core.apply_controls();
    return;
  }
  const auto mapping = mappings_.find(address - offset_of(address));
  if (mapping == mappings_.end()) return;
  const auto [component, cpu] = mapping->second;
  const bool was_enabled = cpu && is_enabled(*cpu);
  component->write(offset_of(address), value);
  if (cpu) after_write(*cpu, was_enabled);
}

void Board::write_system_register(Cpu cpu, std::uint32_t name, std::uint64_t value) {
  if (name == kInjectionRegister) {
    return inject(Cpu{kInjectionCpu.of(value)}, static_cast<Injection>(kInjectionKind.of(value)));
  }
  const bool was_enabled = is_enabled(cpu);
  core(cpu).write_system_register(name, value);
  after_write(cpu, was_enabled);
}

void Board::inject(Cpu cpu, Injection injection) {
  if (number(cpu) >= cores_.size()) return;
  for (const auto& peripheral : peripherals_) peripheral->inject(cpu, injection);
}

void Board::flush_logs() {
  truth_.flush();
  for (const auto& peripheral : peripherals_) peripheral->flush_logs();
}

bool Board::is_enabled(Cpu cpu) const { return units_.contains(cpu) && units_.at(cpu).enabled(); }

void Board::after_write(Cpu cpu, bool was_enabled) {
  core(cpu).apply_controls();
  if (was_enabled || !is_enabled(cpu)) return;

  const TraceUnit& unit = units_.at(cpu);
  const std::string_view sink = unit.open_sink();
  journal_.enabled(cpu, unit.written_trace_id(), sink);
  if (sink.empty()) return;
  for (const auto& [other_cpu, other] : units_) {
    if (other_cpu != cpu && other.enabled() && other.trace_id() == unit.trace_id() &&
        other.open_sink() == sink) {
      journal_.broken(unit.name(), rule::kDuplicateTraceId,
                      fmt::format("enabled with trace ID {:#04x}, which {} is using on {}",
                                  static_cast<unsigned>(unit.trace_id()), other.name(), sink));
    }
  }
}

}  // namespace auxrig::board
