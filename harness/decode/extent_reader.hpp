// Reads a run of a ring's bytes that the file may hold in several pieces.
#pragma once

#include <algorithm>
#include <vector>

#include "decode/layout.hpp"

namespace auxrig::decode {

class ExtentReader {
 public:
  // `position` is that of the first byte in the ring's stream. No extent is empty.
  ExtentReader(std::span<const Extent> extents, std::uint64_t position)
      : extents_(extents), position_(position) {}

  [[nodiscard]] bool empty() const { return extents_.empty(); }
  [[nodiscard]] std::uint64_t position() const { return position_; }

  // Of the byte that is `ahead` of the next one, which must be there.
  [[nodiscard]] std::uint64_t file_offset(std::uint64_t ahead = 0) const {
    ahead += used_;
    auto extent = extents_.begin();
    for (; ahead >= extent->bytes.size(); ++extent) ahead -= extent->bytes.size();
    return extent->file_offset + ahead;
  }

  // The next `size` bytes, or all that are left. They last until the next call.
  capture::Bytes peek(std::size_t size) {
    const capture::Bytes here = extents_.front().bytes.subspan(used_);
    if (here.size() >= size || extents_.size() == 1) return here.first(std::min(size, here.size()));
    joined_.assign(here.begin(), here.end());
    for (const Extent& extent : extents_.subspan(1)) {
      const std::size_t wanted = std::min(size - joined_.size(), extent.bytes.size());
      if (wanted == 0) break;
      joined_.insert(joined_.end(), extent.bytes.data(), extent.bytes.data() + wanted);
    }
    return joined_;
  }

  void skip(std::uint64_t size) {
    position_ += size;
    for (used_ += size; !empty() && used_ >= extents_.front().bytes.size();) {
      used_ -= extents_.front().bytes.size();
      extents_ = extents_.subspan(1);
    }
  }

 private:
  std::span<const Extent> extents_;
  std::uint64_t used_ = 0;  // of the first extent
  std::uint64_t position_;
  std::vector<std::uint8_t> joined_;
};

}  // namespace auxrig::decode
