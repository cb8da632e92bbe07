// Matches AUX records, which say what the driver wrote, with AUXTRACE chunks, which hold the bytes.
// It knows no trace protocol.
#pragma once

#include <compare>
#include <vector>

#include "capture/capture.hpp"

namespace auxrig::decode {

// One AUX ring: a CPU's, or else a thread's.
struct Queue {
  std::optional<Cpu> cpu;
  capture::Tid tid = capture::kNoTid;

  auto operator<=>(const Queue&) const = default;
};

struct Extent {
  std::uint64_t file_offset = 0;
  capture::Bytes bytes;
};

// Bytes that follow one another in a ring, and that a decoder takes from a fresh start.
// An AUX record gives one, unless there are holes in its data.
struct Fragment {
  Queue queue;
  const capture::AuxRecord* record = nullptr;  // nullptr if no record describes the bytes
  std::uint64_t offset = 0;                    // in the ring's stream
  std::vector<Extent> extents;                 // may be none
  std::uint64_t missing_before = 0;            // bytes of the record that are not in the file
  std::uint64_t missing_after = 0;
  bool first = true;  // of its record
  bool last = true;

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::uint64_t file_offset() const;  // of its bytes, or else of its record
};

struct Layout {
  explicit Layout(const capture::Capture& capture);

  [[nodiscard]] Queue queue_of(const capture::AuxRecord& record) const;
  [[nodiscard]] static Queue queue_of(const capture::AuxChunk& chunk);

  bool per_thread = false;
  bool snapshot = false;
  // SPE's snapshots. Its driver's offsets wrap with the ring, so no AUX record can be matched with
  // saved bytes. Each chunk is then a fragment, and may repeat what an earlier one holds.
  bool chunks_stand_alone = false;
  std::vector<Fragment> fragments;  // in the order that they were written
};

}  // namespace auxrig::decode
