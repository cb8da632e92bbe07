// All that is fixed about each kind of CoreSight device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace auxrig::board {

enum class DeviceKind {
  kEtm4,
  kEte,
  kFunnel,
  kReplicator,
  kEtf,
  kEtr,
  kTrbe,
  kEtb,
  kCatu,
  // These have registers and rules, and carry no trace.
  kTpiu,
  kCti,
  kCpuDebug,
  kStm,
  kTpdm,
  kTpda,
  kCtcu,
  kDummySource,
};

// The ID registers by which a bus and its drivers recognise a component.
struct Identity {
  std::uint32_t peripheral = 0;    // PIDR3 to PIDR0, a byte each
  std::uint32_t architecture = 0;  // DEVARCH
  std::uint32_t type = 0;          // DEVTYPE
};

struct KindOfDevice {
  DeviceKind kind;
  std::string_view word;  // that its name and its node's start with
  std::string_view module;
  std::string_view compatible;
  Identity identity;                 // one with a peripheral ID is on the AMBA bus
  std::uint32_t first_page;          // of the register window, for the first of the kind
  std::string_view platform_driver;  // that takes it in place of AMBA's, under ACPI
};

constexpr KindOfDevice kKindsOfDevice[] = {
    {DeviceKind::kEtm4,
     "etm",
     "coresight-etm4x",
     "arm,coresight-etm4x",
     {0xbbd0c, 0x4774'4a13, 0x13},
     0,
     "coresight-etm4x"},
    {DeviceKind::kEte,
     "ete",
     "coresight-etm4x",
     "arm,embedded-trace-extension",
     {0, 0x4770'5a13, 0x13}},
    {DeviceKind::kFunnel,
     "funnel",
     "coresight-funnel",
     "arm,coresight-dynamic-funnel",
     {0xbb908, 0, 0x12},
     0x100,
     "coresight-funnel"},
    {DeviceKind::kReplicator,
     "replicator",
     "coresight-replicator",
     "arm,coresight-dynamic-replicator",
     {0xbb909, 0, 0x22},
     0x300,
     "coresight-replicator"},
    {DeviceKind::kEtf,
     "etf",
     "coresight-tmc",
     "arm,coresight-tmc",
     {0xbb961, 0, 0x32},
     0x240,
     "coresight-tmc-platform"},
    {DeviceKind::kEtr,
     "etr",
     "coresight-tmc",
     "arm,coresight-tmc",
     {0xbb961, 0, 0x21},
     0x200,
     "coresight-tmc-platform"},
    {DeviceKind::kTrbe, "trbe", "coresight-trbe", "arm,trace-buffer-extension"},
    {DeviceKind::kEtb, "etb", "coresight-etb10", "arm,coresight-etb10", {0xbb907, 0, 0x21}, 0x340},
    {DeviceKind::kCatu,
     "catu",
     "coresight-catu",
     "arm,coresight-catu",
     {0xbb9ee},
     0x380,
     "coresight-catu-platform"},
    {DeviceKind::kTpiu,
     "tpiu",
     "coresight-tpiu",
     "arm,coresight-tpiu",
     {0xbb912, 0, 0x11},
     0x3c0,
     "coresight-tpiu-platform"},
    {DeviceKind::kCti, "cti", "coresight-cti", "arm,coresight-cti", {0xbb906, 0, 0x14}, 0x1c0},
    {DeviceKind::kCpuDebug,
     "debug",
     "coresight-cpu-debug",
     "arm,coresight-cpu-debug",
     {0xbbd03, 0, 0x15},
     0x1c4,
     "coresight-debug-platform"},
    {DeviceKind::kTpdm,
     "tpdm",
     "coresight-tpdm",
     "qcom,coresight-tpdm",
     {0x1f0e06, 0, 0x03},
     0x1c8},
    {DeviceKind::kTpda, "tpda", "coresight-tpda", "qcom,coresight-tpda", {0xf0f00, 0, 0x12}, 0x1cc},
    {DeviceKind::kCtcu, "ctcu", "coresight-ctcu", "qcom,sa8775p-ctcu", {}, 0x400},
    {DeviceKind::kStm,
     "stm",
     "coresight-stm",
     "arm,coresight-stm",
     {0xbb963, 0, 0x63},
     0x1d0,
     "coresight-stm-platform"},
    {DeviceKind::kDummySource, "dummy", "coresight-dummy", "arm,coresight-dummy-source"},
};

constexpr const KindOfDevice& describe(DeviceKind kind) {
  return *std::ranges::find(kKindsOfDevice, kind, &KindOfDevice::kind);
}

}  // namespace auxrig::board
