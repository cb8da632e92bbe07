#include "capture/format.hpp"

#include <fmt/core.h>

namespace auxrig::capture {
namespace {

// clang-format off
constexpr std::array kKernelRecords = {
    "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE", "MMAP2",
    "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL",
    "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID"};
constexpr std::array kRecorderRecords = {
    "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
    "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT",
    "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT",
    "COMPRESSED2"};
constexpr std::array kAuxKinds = {
    "none", "Intel PT", "Intel BTS", "CoreSight", "Arm SPE", "s390 CPU-MF", "HiSilicon PTT",
    "HiSilicon PMCU"};
// clang-format on

}  // namespace

std::string name(RecordType type) {
  const auto value = static_cast<std::uint32_t>(type);
  const std::uint32_t kernel = value - static_cast<std::uint32_t>(RecordType::kMmap);
  const std::uint32_t recorder = value - static_cast<std::uint32_t>(RecordType::kAttr);
  if (kernel < kKernelRecords.size()) return kKernelRecords[kernel];
  if (recorder < kRecorderRecords.size()) return kRecorderRecords[recorder];
  return fmt::format("type {}", value);
}

std::string name(AuxKind kind) {
  if (kind == AuxKind::kVpaDtl) return "PowerPC VPA DTL";
  if (kind == AuxKind::kUnnamedType7) return "type 7 (its PMU is not named as PMCU or VPA DTL)";
  const auto value = static_cast<std::uint32_t>(kind);
  return value < kAuxKinds.size() ? kAuxKinds[value] : fmt::format("type {}", value);
}

}  // namespace auxrig::capture
