// How SPE, PTT and PMCU sessions describe themselves: in AUXTRACE_INFO, and in PMCU's one header.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "capture/records.hpp"

namespace auxrig::capture {

// The type of the session's event; nothing for other kinds of AUX data. Throws Malformed.
std::optional<std::uint32_t> parse_pmu_type(const AuxInfo& info);

// The first bytes of a PMCU session. Its sizes are known to agree with each other.
struct PmcuHeader {
  static constexpr std::uint32_t kSlotsPerCluster = 8;
  static constexpr std::uint32_t kNullEvent = 0xc000;  // pads `events` to a multiple of `counters`

  std::uint32_t size = 0;         // with its padding
  std::uint32_t chunk_bytes = 0;  // of physically contiguous memory, which no sample crosses
  std::uint32_t counters = 0;     // events that are counted at once
  std::uint32_t cpus = 0;         // slots, whether or not a CPU is there
  bool compatible = false;        // the cycle counter is left to the cores
  std::uint32_t subsample_bytes = 0;
  std::uint32_t subsamples = 0;  // in a sample
  std::vector<std::uint32_t> events;

  [[nodiscard]] std::uint64_t sample_bytes() const {
    return std::uint64_t{subsample_bytes} * subsamples;
  }
};

// `first` is the capture's first AUX data. Throws Malformed.
PmcuHeader parse_pmcu_header(const AuxChunk& first);

}  // namespace auxrig::capture
