// A trace unit's stack of return addresses. A decoder keeps the same one, so a branch to the top
// address needs no address packet.
#pragma once

#include <cstdint>
#include <deque>

namespace auxrig::board {

class ReturnStack {
 public:
  void push(std::uint64_t address) {
    if (addresses_.size() == kDepth) addresses_.pop_front();
    addresses_.push_back(address);
  }

  bool pop_if_top_is(std::uint64_t address) {
    if (addresses_.empty() || addresses_.back() != address) return false;
    addresses_.pop_back();
    return true;
  }

  void clear() { addresses_.clear(); }

 private:
  static constexpr std::size_t kDepth = 15;
  std::deque<std::uint64_t> addresses_;
};

}  // namespace auxrig::board
