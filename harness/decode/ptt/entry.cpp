#include "decode/ptt/entry.hpp"

namespace auxrig::decode::ptt {
namespace {

constexpr std::uint32_t bits(std::uint32_t word, int high, int low) {
  return word << (31 - high) >> (31 - high + low);
}

// The bits of Fmt.
constexpr std::uint8_t kLongHeader = 1;
constexpr std::uint8_t kWithData = 2;
constexpr std::uint8_t kPrefix = 4;

struct Kind {
  std::string_view name = "reserved";
  Flow flow = Flow::kUnknown;
  bool addressed = false;
};

// PCIe's table of Fmt and Type encodings.
Kind kind_of(const Entry& entry) {
  using enum Flow;
  const bool data = (entry.format & kWithData) != 0;
  if ((entry.format & kPrefix) != 0) return {};
  if (entry.type >> 3 == 0b10) return {data ? "MsgD" : "Msg", kPosted};
  switch (entry.type) {
    case 0b00000:
      return data ? Kind{"MWr", kPosted, true} : Kind{"MRd", kNonPosted, true};
    case 0b00001:
      return data ? Kind{} : Kind{"MRdLk", kNonPosted, true};
    case 0b00010:
      return {data ? "IOWr" : "IORd", kNonPosted, true};
    case 0b00100:
      return {data ? "CfgWr0" : "CfgRd0", kNonPosted};
    case 0b00101:
      return {data ? "CfgWr1" : "CfgRd1", kNonPosted};
    case 0b01010:
      return {data ? "CplD" : "Cpl", kCompletion};
    case 0b01011:
      return {data ? "CplDLk" : "CplLk", kCompletion};
    case 0b01100:
      return data ? Kind{"FetchAdd", kNonPosted, true} : Kind{};
    case 0b01101:
      return data ? Kind{"Swap", kNonPosted, true} : Kind{};
    case 0b01110:
      return data ? Kind{"CAS", kNonPosted, true} : Kind{};
    case 0b11011:
      return data ? Kind{"DMWr", kNonPosted, true} : Kind{};
    default:
      return {};
  }
}

// The word with the requester's ID and the tag.
std::uint32_t transaction_of(const Entry& entry) {
  return entry.words[entry.flow() == Flow::kCompletion ? 2 : 1];
}

}  // namespace

bool starts_8dw(capture::Bytes bytes) {
  return bits(capture::Cursor(bytes).u32(), 31, 11) == bits(~0U, 31, 11);
}

Entry Entry::from_4dw(capture::Bytes bytes) {
  Entry entry{.words = capture::Cursor(bytes).read<decltype(words)>()};
  const std::uint32_t first = entry.words[0];
  entry.format = bits(first, 31, 30);
  entry.type = bits(first, 29, 25);
  entry.t9 = bits(first, 24, 24) != 0;
  entry.t8 = bits(first, 23, 23) != 0;
  entry.th = bits(first, 22, 22) != 0;
  entry.so = bits(first, 21, 21) != 0;
  entry.length = bits(first, 20, 11);
  entry.time = bits(first, 10, 0);
  return entry;
}

Entry Entry::from_8dw(capture::Bytes bytes) {
  capture::Cursor cursor(bytes);
  cursor.u32();  // the mark
  Entry entry{.wide = true, .prefix = cursor.u32(), .words = cursor.read<decltype(words)>()};
  cursor.u32();  // reserved
  entry.time = cursor.u32();
  const std::uint32_t first = entry.words[0];
  entry.format = bits(first, 31, 29);
  entry.type = bits(first, 28, 24);
  entry.t9 = bits(first, 23, 23) != 0;
  entry.t8 = bits(first, 19, 19) != 0;
  entry.th = bits(first, 16, 16) != 0;
  entry.length = bits(first, 9, 0);
  return entry;
}

std::string_view Entry::name() const { return kind_of(*this).name; }
Flow Entry::flow() const { return kind_of(*this).flow; }
std::uint16_t Entry::requester() const { return bits(transaction_of(*this), 31, 16); }

std::uint16_t Entry::tag() const {
  return (t9 ? 1 << 9 : 0) | (t8 ? 1 << 8 : 0) | bits(transaction_of(*this), 15, 8);
}

std::optional<std::uint16_t> Entry::completer() const {
  if (flow() != Flow::kCompletion) return std::nullopt;
  return bits(words[1], 31, 16);
}

std::optional<std::uint64_t> Entry::address() const {
  constexpr std::uint64_t kHint = 3;
  if (!kind_of(*this).addressed) return std::nullopt;
  const bool long_header = (format & kLongHeader) != 0;
  return (long_header ? std::uint64_t{words[2]} << 32 | words[3] : words[2]) & ~kHint;
}

}  // namespace auxrig::decode::ptt
