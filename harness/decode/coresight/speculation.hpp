// Resolves the speculation in ETMv4 and ETE trace before OpenCSD's decoder sees any of it.
//
// That decoder can crash on cancel and mispredict packets in 1.3.3, and up to 1.5.5 at least it
// overlooks the commits in cycle count packets and the depth in a Trace Info packet. So a second
// packet parser reads ahead until each packet's fate is known. The decoder is told that the unit
// never speculates, and each packet is rewritten on its way there to say what really ran.
#pragma once

#include <deque>
#include <vector>

#include "decode/coresight/opencsd.hpp"
#include "decode/coresight/slice.hpp"

namespace auxrig::decode::coresight {

class Speculation {
 public:
  struct Stretch {
    ocsd_trc_index_t index = 0;  // of its first byte
    capture::Bytes bytes;
  };

  explicit Speculation(const capture::TraceUnit& unit);

  // Takes the next bytes of trace, and gives those that may be decoded now. They are valid until
  // the next call. What is not committed when the trace stops is taken never to have run.
  Stretch settle(Stretch next, Slice::End end);

  // Call this on each packet that the decoder is about to get.
  void rewrite(ocsd_trc_index_t index, const void* packet);

  // For the OpenCsd that reads ahead.
  void on_packet(ocsd_trc_index_t index, const void* packet, capture::Bytes bytes);

 private:
  enum class Fate : std::uint8_t { kKept, kDropped, kImpossible };

  struct Verdict {
    ocsd_trc_index_t index;
    Fate fate = Fate::kKept;
    std::uint8_t atom_count = 0;
    std::uint32_t atoms = 0;  // the oldest in bit 0; set for E
  };

  // A packet that may yet be cancelled.
  struct Open {
    enum class Kind : std::uint8_t {
      kAtoms,
      kOtherP0,
      kUnseen,  // stands for the P0 elements from before the sync
      kAddress,
      kOther,
    };
    Kind kind;
    std::uint32_t uncommitted;  // P0 elements
    Verdict* verdict;
  };

  bool apply(const ocsd_etmv4_i_pkt& packet, capture::Bytes bytes, Verdict& verdict);
  [[nodiscard]] std::uint32_t commits_of(const ocsd_etmv4_i_pkt& cycle_count,
                                         capture::Bytes bytes) const;
  void open(Open::Kind kind, std::uint32_t elements, Verdict& verdict);
  bool commit(std::uint32_t elements);
  bool cancel(std::uint32_t elements);
  bool mispredict();
  void discard();

  const std::uint32_t max_depth_;
  const std::uint32_t idr0_;
  OpenCsd scout_;

  std::vector<std::uint8_t> held_;  // bytes that the decoder has not had
  ocsd_trc_index_t held_from_ = 0;
  std::size_t given_ = 0;  // of them, by the last call

  std::deque<Verdict> verdicts_;  // of every packet between the decoder and the scout
  std::deque<Open> open_;         // the first holds the oldest uncommitted element
  std::uint32_t depth_ = 0;
  bool synchronised_ = false;
};

}  // namespace auxrig::decode::coresight
