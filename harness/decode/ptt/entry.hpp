// One TLP header, as PTT traced it. The layouts are those of Documentation/trace/hisi-ptt.rst.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "capture/bytes.hpp"

namespace auxrig::decode::ptt {

constexpr std::size_t k4dwBytes = 16;
constexpr std::size_t k8dwBytes = 32;

// As the bits of the event's `type`.
enum class Flow : std::uint8_t { kUnknown = 0, kPosted = 1, kNonPosted = 2, kCompletion = 4 };

struct Entry {
  static Entry from_4dw(capture::Bytes bytes);
  static Entry from_8dw(capture::Bytes bytes);

  bool wide = false;         // 8DW
  std::uint32_t prefix = 0;  // only in 8DW
  std::uint32_t time = 0;    // 11 bits in 4DW

  // DW0 to DW3 of the TLP's header. In 4DW the first is the entry's own, with the fields below.
  std::array<std::uint32_t, 4> words{};
  std::uint8_t format = 0;
  std::uint8_t type = 0;
  bool t9 = false;
  bool t8 = false;
  bool th = false;
  bool so = false;           // only in 4DW
  std::uint16_t length = 0;  // in DW

  bool operator==(const Entry&) const = default;

  // What PCIe makes of the header.
  [[nodiscard]] std::string_view name() const;  // "MWr", "CplD", or "reserved"
  [[nodiscard]] Flow flow() const;
  [[nodiscard]] std::uint16_t requester() const;
  [[nodiscard]] std::uint16_t tag() const;
  [[nodiscard]] std::optional<std::uint16_t> completer() const;  // of a completion
  [[nodiscard]] std::optional<std::uint64_t> address() const;    // of a memory or I/O request
};

// Whether these bytes, at least four, start with the mark of an 8DW entry.
bool starts_8dw(capture::Bytes bytes);

}  // namespace auxrig::decode::ptt
