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
};

struct AddressFilter {
  struct Comparator {
    std::uint64_t address = 0;
    std::uint32_t excluded_levels = 0;  // bit n for ELn
  };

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
