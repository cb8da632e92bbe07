// The part of a trace unit's ViewInst function that looks at addresses: the ranges that it includes
// and excludes, and its start and stop points.
#pragma once

#include <array>
#include <cstdint>

#include "board/model/trace_registers.hpp"

namespace auxrig::board {

// Instructions at consecutive addresses.
struct Stretch {
  std::uint64_t start;
  std::uint64_t end;  // past the last
  std::uint32_t exception_level;
  std::uint32_t context_ids = 0;  // bit n if that comparator matches
  std::uint32_t vmids = 0;
};

struct AddressFilter {
  struct Comparator {
    std::uint64_t address = 0;
    std::uint32_t attributes = 0;  // TRCACATRn
  };

  // A bit for each comparator, or each pair, that one of the instructions matches.
  [[nodiscard]] std::uint32_t points_in(const Stretch& code) const;
  [[nodiscard]] std::uint32_t ranges_met_by(const Stretch& code) const;

  // Whether any of them is to be traced.
  [[nodiscard]] bool selects(const Stretch& code) const;

  // Follows the start and stop points among instructions that have run.
  void pass(const Stretch& code);

  [[nodiscard]] bool selects_all() const { return started && (include | exclude | stop) == 0; }

  std::array<Comparator, trc::kAddressComparators> comparators;
  std::uint32_t include = 0;  // bit n for the range of comparators 2n and 2n + 1
  std::uint32_t exclude = 0;
  std::uint32_t start = 0;  // bit n for comparator n
  std::uint32_t stop = 0;
  bool started = true;  // TRCVICTLR.SSSTATUS
};

}  // namespace auxrig::board
