#include "board/hisilicon/ptt.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace auxrig::board {
namespace {

using namespace ptt;

constexpr std::uint32_t kDefaultTuning = 1;
constexpr std::uint32_t kHighestTuning = 2;

constexpr std::uint32_t kWordBytes = 4;
constexpr std::uint32_t kLongEntryBytes = 8 * kWordBytes;

// The script's time moves by this much at each timer, so a late timer cannot bring a burst.
constexpr std::uint32_t kStepNanoseconds = 250'000;

std::uint32_t port_bit(Bdf root_port) {
  constexpr Field kPortInCore{5, 3};
  return bit(2 * kPortInCore.of(root_port));
}

std::uint32_t type_bit(Type type) {
  if (type == Type::kPosted) return kCtrlPosted;
  return type == Type::kNonPosted ? kCtrlNonPosted : kCtrlCompletions;
}

// The table of Documentation/trace/hisi-ptt.rst.
bool direction_selects(std::uint32_t direction, bool long_entries, const Tlp& tlp) {
  enum : std::uint32_t { kInbound, kOutbound, kSetA, kSetB };
  if (tlp.direction == Direction::kOutbound) {
    return direction == kOutbound || (direction != kInbound && !long_entries);
  }
  if (direction == kInbound) return !long_entries;
  return direction == (tlp.type == Type::kCompletionA ? kSetB : kSetA);
}

void append_long_entry(const Tlp& tlp, std::vector<std::uint32_t>& words) {
  constexpr std::uint32_t kMarker = ~0U;
  constexpr std::uint32_t kNoPrefix = 0;
  const auto& [dw0, dw1, dw2, dw3] = tlp.header;
  words.insert(words.end(), {kMarker, kNoPrefix, dw0, dw1, dw2, dw3, 0, tlp.nanoseconds});
}

void append_short_entry(const Tlp& tlp, std::vector<std::uint32_t>& words) {
  struct Move {
    Field in_header;
    Field in_entry;
  };
  constexpr Move kMoves[] = {
      {{30, 29}, {31, 30}},  // Fmt
      {{28, 24}, {29, 25}},  // Type
      {{23, 23}, {24, 24}},  // T9
      {{19, 19}, {23, 23}},  // T8
      {{16, 16}, {22, 22}},  // TH
      {{9, 0}, {20, 11}},    // Length
  };
  constexpr Field kTime{10, 0};
  const auto& [dw0, dw1, dw2, dw3] = tlp.header;
  std::uint32_t first = kTime.holding(tlp.nanoseconds);
  for (const Move& move : kMoves) first |= move.in_entry.holding(move.in_header.of(dw0));
  words.insert(words.end(), {first, dw1, dw2, dw3});
}

}  // namespace

std::uint32_t* Ptt::buffer_register(std::uint32_t offset) {
  if (offset == kBufferSize) return &buffer_size_;
  const std::uint32_t word = (offset - kBufferBases) / kWordBytes;
  return word < base_words_.size() ? &base_words_[word] : nullptr;
}

std::uint32_t Ptt::read_register(std::uint64_t address) {
  const auto offset = static_cast<std::uint32_t>(address - PttSpec::kRegisters);
  if (const std::uint32_t* reg = buffer_register(offset)) return *reg;
  switch (offset) {
    case kTuningCtrl:
      return tuning_control_;
    case kTuningData:
      return tuning_data_;
    case kCtrl:
      return control_;
    case kIntStat:
      return full_buffers_;
    case kIntMask:
      return masked_buffers_;
    case kWriteStatus:
      return kWriteStatusBuffer.holding(buffer_) | kWriteStatusOffset.holding(offset_);
    case kStatus:
      return enabled() ? 0 : kStatusIdle;
    case kDeviceRange:
      return kRootPorts.back() << 16 | kRootPorts.front();
    case kLocation:
      return PttSpec::kSicl << 16 | PttSpec::kCore;
    default:
      return 0;
  }
}

void Ptt::write_register(std::uint64_t address, std::uint32_t value) {
  const auto offset = static_cast<std::uint32_t>(address - PttSpec::kRegisters);
  if (std::uint32_t* reg = buffer_register(offset)) {
    if (!enabled()) *reg = value;
    if (enabled()) {
      report(rule::kWriteWhileEnabled,
             fmt::format("register {:#x} was written while tracing", offset));
    }
  }
  if (offset == kTuningCtrl) tuning_control_ = value;
  if (offset == kTuningData) tune(value);
  if (offset == kCtrl) write_control(value);
  if (offset == kIntStat) full_buffers_ &= ~value;
  if (offset == kIntMask) masked_buffers_ = value;
}

void Ptt::tune(std::uint32_t value) {
  std::uint32_t& level =
      tuned_.try_emplace(kTuningCtrlEvent.of(tuning_control_), kDefaultTuning).first->second;
  if (value != kTuningDataRead) level = std::min(value, kHighestTuning);
  tuning_data_ = level;
}

void Ptt::write_control(std::uint32_t value) {
  if (enabled() && (value & kCtrlEnable)) {
    if (value != control_) report(rule::kWriteWhileEnabled, "TRACE_CTRL was changed while tracing");
    return;
  }
  if (enabled()) play_until(time_of(kMixedTlps));  // so that even the shortest session has them all
  control_ = value;
  if (value & kCtrlReset) buffer_ = offset_ = 0;
  next_tlp_ = kTlps;
  if (!enabled()) return;

  if (buffer_size_ % kLongEntryBytes != 0) {
    return report(rule::kMisalignedBuffer,
                  fmt::format("a buffer of {:#x} bytes ends inside an entry", buffer_size_));
  }
  if (offset_ >= buffer_size_) {
    return report(
        rule::kBadBufferBounds,
        fmt::format("a buffer of {:#x} bytes has no room at offset {:#x}", buffer_size_, offset_));
  }
  next_tlp_ = played_nanoseconds_ = 0;
  host_.start_timer(Timer::kPtt, kStepNanoseconds);
}

void Ptt::on_timer(Timer timer) {
  if (timer != Timer::kPtt) return;
  play_until(played_nanoseconds_ += kStepNanoseconds);
  if (next_tlp_ < kTlps) host_.start_timer(Timer::kPtt, kStepNanoseconds);
}

bool Ptt::selects(const Tlp& tlp) const {
  const std::uint32_t target = kCtrlTarget.of(control_);
  const bool targeted = control_ & kCtrlByRequester ? tlp.requester == target
                                                    : (port_bit(tlp.root_port) & target) != 0;
  return targeted && (control_ & type_bit(tlp.type)) &&
         direction_selects(kCtrlDirection.of(control_), control_ & kCtrl8Dw, tlp);
}

void Ptt::play_until(std::uint32_t nanoseconds) {
  const auto append = control_ & kCtrl8Dw ? append_long_entry : append_short_entry;
  std::vector<std::uint32_t> words;
  for (; next_tlp_ < kTlps && time_of(next_tlp_) < nanoseconds; ++next_tlp_) {
    if (const Tlp tlp = scripted_tlp(next_tlp_); selects(tlp)) append(tlp, words);
  }
  store(words);
}

void Ptt::store(const std::vector<std::uint32_t>& words) {
  Bytes bytes(reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * kWordBytes);
  while (!bytes.empty()) {
    const std::size_t low_word = std::size_t{2} * buffer_;
    const std::uint64_t base =
        std::uint64_t{base_words_[low_word + 1]} << 32 | base_words_[low_word];
    const Bytes part = bytes.first(std::min<std::size_t>(bytes.size(), buffer_size_ - offset_));
    if (!host_.write_memory(base + offset_, part)) {
      report(rule::kBadBufferBounds, fmt::format("buffer {} at {:#x} is not RAM", buffer_, base));
    }
    bytes = bytes.subspan(part.size());
    offset_ += part.size();
    if (offset_ < buffer_size_) continue;

    full_buffers_ |= bit(buffer_);
    if (!(masked_buffers_ & bit(buffer_))) host_.send_msi(PttSpec::kRegisters);
    buffer_ = (buffer_ + 1) % kBuffers;
    offset_ = 0;
  }
}

}  // namespace auxrig::board
