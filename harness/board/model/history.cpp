#include "board/model/history.hpp"

#include <cstring>

namespace auxrig::board {
namespace {

constexpr std::size_t kMostAccesses = 1 << 20;

}  // namespace

std::uint64_t History::make(Board& board, const Access& access) {
  if (accesses_.size() < kMostAccesses) accesses_.push_back(access);
  const auto name = static_cast<std::uint32_t>(access.place);
  switch (access.kind) {
    case Access::Kind::kRead:
      return board.read_register(access.place);
    case Access::Kind::kSystemRead:
      return board.read_system_register(access.cpu, name);
    case Access::Kind::kWrite:
      board.write_register(access.place, static_cast<std::uint32_t>(access.value));
      break;
    case Access::Kind::kSystemWrite:
      board.write_system_register(access.cpu, name, access.value);
      break;
  }
  return 0;
}

std::optional<std::span<const std::byte>> History::saved() const {
  if (accesses_.size() == kMostAccesses) return std::nullopt;
  return std::as_bytes(std::span(accesses_));
}

void History::restore(Board& board, std::span<const std::byte> saved) {
  accesses_.clear();
  for (; saved.size() >= sizeof(Access); saved = saved.subspan(sizeof(Access))) {
    Access access{};
    std::memcpy(&access, saved.data(), sizeof access);
    make(board, access);
    // The barriers that came between were not recorded.
    if (access.kind == Access::Kind::kSystemWrite) board.core(access.cpu).synchronise();
  }
}

}  // namespace auxrig::board
