// The PCIe traffic that a board's PTT sees: the same finite script each time that it is enabled.
// This is the stimulus alone, which a judge may know. It says nothing of filters or trace entries.
#pragma once

#include <array>
#include <cstdint>

namespace auxrig::board::ptt {

// A function's bus, device and function numbers, as in a Requester ID.
using Bdf = std::uint16_t;

struct Endpoint {
  Bdf id;  // once Linux has numbered the buses
  Bdf root_port;
};

constexpr std::array<Bdf, 3> kRootPorts{0x0080, 0x0088, 0x0090};
constexpr std::array<Endpoint, 4> kEndpoints{{{0x0100, kRootPorts[0]},
                                              {0x0101, kRootPorts[0]},
                                              {0x0200, kRootPorts[1]},
                                              {0x0300, kRootPorts[2]}}};

// First every kind of TLP, to and from all endpoints but the last. Then the last one writes enough
// to fill five of the driver's buffers with 8DW entries.
constexpr std::uint32_t kMixedTlps = 4096;
constexpr std::uint32_t kBulkTlps = 655'360;
constexpr std::uint32_t kTlps = kMixedTlps + kBulkTlps;

enum class Direction : std::uint8_t { kInbound, kOutbound };

// An outbound completion counts as kCompletionA.
enum class Type : std::uint8_t { kPosted, kNonPosted, kCompletionA, kCompletionB };

struct Tlp {
  std::uint32_t nanoseconds;  // since the enable
  Bdf root_port;
  Bdf requester;
  Direction direction;
  Type type;
  std::array<std::uint32_t, 4> header;  // as PCIe defines it; no TLP has a prefix
};

constexpr std::uint32_t time_of(std::uint32_t n) {
  constexpr std::uint32_t kMixedGap = 16;
  constexpr std::uint32_t kBulkGap = 256;
  return n < kMixedTlps ? n * kMixedGap : kMixedTlps * kMixedGap + (n - kMixedTlps) * kBulkGap;
}

// TLP `n`, from 0 and below kTlps. No two have the same header.
constexpr Tlp scripted_tlp(std::uint32_t n) {
  using enum Direction;
  using enum Type;
  struct Kind {
    Direction direction;
    Type type;
    std::uint32_t format_and_type;
  };
  constexpr std::uint32_t kMemoryWrite = 0x60;
  constexpr std::uint32_t kMemoryRead = 0x20;
  constexpr std::uint32_t kCompletionWithData = 0x4a;
  constexpr std::array<Kind, 7> kKinds{{{kInbound, kPosted, kMemoryWrite},
                                        {kInbound, kNonPosted, kMemoryRead},
                                        {kOutbound, kCompletionA, kCompletionWithData},
                                        {kOutbound, kPosted, kMemoryWrite},
                                        {kOutbound, kNonPosted, kMemoryRead},
                                        {kInbound, kCompletionA, kCompletionWithData},
                                        {kInbound, kCompletionB, kCompletionWithData}}};

  const bool mixed = n < kMixedTlps;
  const Kind kind = kKinds[mixed ? n % kKinds.size() : 0];
  const Endpoint endpoint = mixed ? kEndpoints[n % (kEndpoints.size() - 1)] : kEndpoints.back();
  const bool inbound = kind.direction == kInbound;
  const std::uint32_t sender = inbound ? endpoint.id : endpoint.root_port;
  const std::uint32_t receiver = inbound ? endpoint.root_port : endpoint.id;
  const bool completes = kind.format_and_type == kCompletionWithData;
  const std::uint32_t requester = completes ? receiver : sender;

  // The tag has ten bits, of which the top two, T9 and T8, lie in the first word.
  const std::uint32_t words = 2 + n % 30;
  const std::uint32_t first =
      kind.format_and_type << 24 | (n >> 9 & 1) << 23 | (n >> 8 & 1) << 19 | words;
  const std::uint32_t transaction = requester << 16 | (n & 0xff) << 8;
  constexpr std::uint32_t kAllByteEnables = 0xff;
  constexpr std::uint32_t kHighAddress = 4;

  Tlp tlp{time_of(n), endpoint.root_port, static_cast<Bdf>(requester), kind.direction, kind.type};
  if (completes) {
    tlp.header = {first, sender << 16 | words * 4, transaction, 0};
  } else {
    tlp.header = {first, transaction | kAllByteEnables, kHighAddress, n << 7};
  }
  return tlp;
}

}  // namespace auxrig::board::ptt
