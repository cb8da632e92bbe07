#include "decode/spe/packet.hpp"

#include <array>

namespace auxrig::decode::spe {
namespace {

// A header byte has these bits where the mask has ones. Its index is in the bits of `index`.
struct Pattern {
  std::uint8_t mask;
  std::uint8_t bits;
  Packet::Type type;
  std::uint8_t index = 0;
};

constexpr std::array<Pattern, 9> kPatterns{{
    {0b1111'1111, 0b0000'0000, Packet::kPadding},
    {0b1111'1111, 0b0000'0001, Packet::kEnd},
    {0b1111'1111, 0b0111'0001, Packet::kTimestamp},
    {0b1100'1111, 0b0100'0010, Packet::kEvents},
    {0b1100'1111, 0b0100'0011, Packet::kDataSource},
    {0b1111'1100, 0b0110'0100, Packet::kContext, 0b11},
    {0b1111'1100, 0b0100'1000, Packet::kOperation, 0b11},
    {0b1111'1000, 0b1011'0000, Packet::kAddress, 0b111},
    {0b1111'1000, 0b1001'1000, Packet::kCounter, 0b111},
}};

// The first of two header bytes. Its low bits are the top of the index.
constexpr std::uint8_t kExtendedMask = 0b1111'1100;
constexpr std::uint8_t kExtended = 0b0010'0000;
constexpr int kShortIndexBits = 3;

constexpr std::array<Packet, 256> kByHeader = [] {
  std::array<Packet, 256> table{};
  for (unsigned header = 0; header < table.size(); ++header) {
    for (const Pattern& pattern : kPatterns) {
      if ((header & pattern.mask) != pattern.bits) continue;
      const unsigned payload = pattern.type <= Packet::kEnd ? 0 : 1U << (header >> 4 & 3);
      table[header] = {pattern.type, static_cast<std::uint8_t>(header & pattern.index),
                       static_cast<std::uint8_t>(1 + payload)};
    }
  }
  return table;
}();

}  // namespace

Packet read_packet(capture::Bytes bytes, std::uint64_t position) {
  Packet packet = kByHeader[bytes[0]];
  std::size_t header = 1;
  if ((bytes[0] & kExtendedMask) == kExtended) {
    if (bytes.size() == 1) return {Packet::kCut};
    const unsigned high = bytes[0] & ~kExtendedMask;
    packet = kByHeader[bytes[1]];
    if (packet.type == Packet::kPadding) {  // an Alignment packet
      const unsigned alignment = 2U << high;
      packet.size = alignment - position % alignment;
      return packet.size <= bytes.size() ? packet : Packet{Packet::kCut};
    }
    if (packet.type != Packet::kAddress && packet.type != Packet::kCounter) return {};
    packet.index |= high << kShortIndexBits;
    ++packet.size;
    ++header;
  }
  if (packet.size > bytes.size()) return {Packet::kCut};
  for (std::size_t at = packet.size; at > header; --at) {
    packet.payload = packet.payload << 8 | bytes[at - 1];
  }
  return packet;
}

}  // namespace auxrig::decode::spe
