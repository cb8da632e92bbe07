// Writes P0 elements as a CPU that speculates would: before they are known to have run, with wrong
// guesses that are then corrected, and with commits. QEMU runs no wrong path, so this makes one up.
#pragma once

#include <cstdint>

#include "board/model/mishaps.hpp"
#include "board/model/packet_writer.hpp"

namespace auxrig::board {

class Speculator {
 public:
  Speculator(PacketWriter& packets, Mishaps& mishaps)
      : packets_(packets), mishaps_(mishaps), max_depth_(mishaps.noise().speculation_depth) {}

  void atom(bool taken, bool conditional) {
    if (max_depth_ == 0) return packets_.atom(taken);
    guess(taken, conditional);
  }
  void exception(ExceptionType type, std::uint64_t return_address);
  void commit_all() { commit(depth_); }
  void forget() { depth_ = 0; }  // an overflow discards what is not committed

 private:
  void guess(bool taken, bool conditional);
  void put_atom(bool taken);
  void take_wrong_path(bool mispredicted);
  void commit(std::uint32_t count);
  void deepen();

  PacketWriter& packets_;
  Mishaps& mishaps_;
  std::uint32_t max_depth_;
  std::uint32_t depth_ = 0;
};

}  // namespace auxrig::board
