// Lays out a board: its devices, their addresses, the funnels between them, and what each CPU's
// ID register says about them.
#pragma once

#include <cstdint>
#include <vector>

#include "board/fabric.hpp"
#include "board/spec.hpp"

namespace auxrig::board {

// QEMU's virt machine has nothing between its virtio-mmio transports and its platform bus.
constexpr std::uint64_t kRegisterWindow = 0x0b00'0000;
constexpr std::uint64_t kRegisterWindowSize = 0x44'0000;
constexpr std::uint64_t kDeviceSize = 0x1000;

constexpr std::uint64_t kStimulusBase = kRegisterWindow + 0x1e'0000;  // of the STM
constexpr std::uint32_t kStimulusSize = 0x1'0000;

// With Spec::gated_clocks, device n's bus clock and trace clock are GPIO lines 2n and 2n + 1, of
// PL061s that have a page each.
constexpr std::uint64_t kGateBase = kRegisterWindow + 0x1f'0000;
constexpr std::uint32_t kGatesPerPage = 8;
constexpr std::uint32_t kMostGatedDevices = 64;

constexpr std::uint64_t kPowerBase = kRegisterWindow + 0x1d'f000;  // with Spec::power_domains

constexpr std::uint32_t kFunnelPorts = 8;
constexpr std::uint32_t kTrbePpi = 6;

std::vector<Device> lay_out_devices(const std::vector<CpuSpec>& cpus, Fabric fabric,
                                    const std::vector<std::string>& extras);

const Device& trace_unit_of(const Spec& spec, Cpu cpu);  // which must have one

// Every sink that the CPU's trace can reach, the nearest first.
std::vector<const Device*> sinks_of(const Spec& spec, Cpu cpu);

// The devices after `from` on a way to `sink`, which is the last. Empty if there is no way.
std::vector<const Device*> path_between(const Spec& spec, const Device& from, const Device& sink);

// An ETE needs them, and Linux taints itself if CPUs differ in this, so one ETE gives them to all.
bool has_trace_system_registers(const Spec& spec);

// The trace and profiling fields of ID_AA64DFR0_EL1.
std::uint64_t debug_features(const Spec& spec, Cpu cpu);

}  // namespace auxrig::board
