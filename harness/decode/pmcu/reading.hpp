// What PMCU read from one CPU in one sub-sample.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace auxrig::decode::pmcu {

// The capture does not say where the die's CPUs start, so the CPU in its Origin counts from the
// first of them. The thread there is the context ID that is not zero.
struct Reading {
  std::uint64_t sample = 0;       // from 0, by its place in the ring's stream
  std::uint32_t subsample = 0;    // within that
  std::uint32_t context_el1 = 0;  // PMCID1SR
  std::uint32_t context_el2 = 0;  // PMCID2SR
  std::span<const std::uint32_t> events;
  std::span<const std::uint64_t> counts;  // one for each event; they last only for the call
  std::optional<std::uint64_t> cycles;    // nothing in compatibility mode
};

}  // namespace auxrig::decode::pmcu
