// The ID registers by which a bus and its drivers recognise each CoreSight component.
#pragma once

#include <cstdint>

#include "board/spec.hpp"

namespace auxrig::board {

struct Identity {
  std::uint32_t peripheral = 0;    // PIDR3 to PIDR0, a byte each
  std::uint32_t architecture = 0;  // DEVARCH
  std::uint32_t type = 0;          // DEVTYPE
};

inline Identity identity_of(const Device& device) {
  constexpr Identity kNeoverseN1Etm{0x000b'bd0c, 0x4774'4a13, 0x13};
  constexpr Identity kEte{0, 0x4770'5a13, 0x13};
  constexpr Identity kSoc400Funnel{0x000b'b908, 0, 0x12};
  constexpr Identity kSoc400Replicator{0x000b'b909, 0, 0x22};
  constexpr Identity kSoc400Etf{0x000b'b961, 0, 0x32};
  constexpr Identity kSoc400Etr{0x000b'b961, 0, 0x21};
  constexpr Identity kUnknownPart{0x000b'bfff, 0, 0};

  if (device.fault == Fault::kWrongId) return kUnknownPart;
  switch (device.kind) {
    case DeviceKind::kEtm4:
      return kNeoverseN1Etm;
    case DeviceKind::kEte:
      return kEte;
    case DeviceKind::kFunnel:
      return kSoc400Funnel;
    case DeviceKind::kReplicator:
      return kSoc400Replicator;
    case DeviceKind::kEtf:
      return kSoc400Etf;
    case DeviceKind::kEtr:
      return kSoc400Etr;
    case DeviceKind::kTrbe:
      break;  // part of the CPU, not a CoreSight component
  }
  return {};
}

}  // namespace auxrig::board
