// SPE's packets, as the Arm ARM's chapter "Statistical Profiling Extension Sample Record
// Specification" lays them out.
#pragma once

#include <string>

#include "capture/bytes.hpp"

namespace auxrig::decode::spe {

struct Packet {
  enum Type : std::uint8_t {
    kPadding,
    kEnd,
    kTimestamp,
    kAddress,
    kCounter,
    kContext,
    kOperation,
    kEvents,
    kDataSource,
    kBad,  // no packet has this header
    kCut,  // the bytes end inside it
  };
  enum Address : std::uint8_t { kPc, kTarget, kData, kPhysical, kPreviousTarget };
  enum Counter : std::uint8_t { kTotal, kIssue, kTranslation };

  Type type = kBad;
  std::uint8_t index = 0;  // which address, counter, context or class of operation
  std::uint8_t size = 1;
  std::uint64_t payload = 0;

  // The fields of an address.
  [[nodiscard]] std::uint64_t low_bytes() const { return payload << 8 >> 8; }
  [[nodiscard]] unsigned level() const { return payload >> 61 & 3; }
  [[nodiscard]] unsigned non_secure() const { return payload >> 63; }

  [[nodiscard]] std::string describe() const;  // as `perf report -D` does
};

// `bytes` is not empty, and starts at `position` in the ring's stream.
Packet read_packet(capture::Bytes bytes, std::uint64_t position);

}  // namespace auxrig::decode::spe
