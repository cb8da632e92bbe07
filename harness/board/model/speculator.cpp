#include "board/model/speculator.hpp"

#include <algorithm>

namespace auxrig::board {
namespace {

// One branch in so many.
constexpr std::uint32_t kMispredictEvery = 8;
constexpr std::uint32_t kReplayEvery = 32;  // the guess was right, but what followed runs again
constexpr std::uint32_t kCommitEvery = 8;

constexpr std::uint32_t kLongestWrongPath = 7;  // in atoms; enough for every form of cancel packet
constexpr std::uint32_t kWrongTargetEvery = 4;
constexpr std::uint32_t kWrongTargets = 1 << 20;

}  // namespace

void Speculator::exception(ExceptionType type, std::uint64_t return_address) {
  packets_.exception(type, return_address);
  deepen();
}

void Speculator::guess(bool taken, bool conditional) {
  const bool mispredicted = conditional && mishaps_.roll(kMispredictEvery) == 0;
  put_atom(taken != mispredicted);
  if (mispredicted || (conditional && mishaps_.roll(kReplayEvery) == 0)) {
    take_wrong_path(mispredicted);
  }
  if (mishaps_.roll(kCommitEvery) == 0) commit(1 + mishaps_.roll(depth_));
}

void Speculator::take_wrong_path(bool mispredicted) {
  // The guess itself must stay within the depth, or it would be committed.
  const std::uint32_t length = mishaps_.roll(std::min(kLongestWrongPath + 1, max_depth_));
  for (std::uint32_t n = 0; n < length; ++n) {
    const bool has_target = mishaps_.roll(kWrongTargetEvery) == 0;
    put_atom(has_target || mishaps_.roll(2) == 0);
    if (has_target) packets_.address(mishaps_.roll(kWrongTargets) * sizeof(std::uint32_t));
  }
  if (mispredicted || length != 0) packets_.cancel(length, mispredicted);
  depth_ -= length;
}

void Speculator::put_atom(bool taken) {
  packets_.atom(taken);
  deepen();
}

// An element that goes past the greatest depth commits the oldest one, with no packet.
void Speculator::deepen() { depth_ = std::min(depth_ + 1, max_depth_); }

void Speculator::commit(std::uint32_t count) {
  if (count != 0) packets_.commit(count);
  depth_ -= count;
}

}  // namespace auxrig::board
