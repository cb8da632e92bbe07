#include "capture/raw.hpp"

#include <algorithm>

namespace auxrig::capture {

void read_pmcu_header(Capture& capture) {
  const auto first = std::ranges::find_if(
      capture.chunks, [](const AuxChunk& chunk) { return !chunk.bytes.empty(); });
  if (first == capture.chunks.end()) return;
  try {
    capture.pmcu = parse_pmcu_header(*first);
  } catch (const Malformed& error) {
    capture.damage.push_back({first->file_offset, std::string("bad PMCU header: ") + error.what()});
  }
}

Capture raw_capture(AuxKind kind, Bytes bytes, std::string name) {
  static const std::string kEmptyPipe = [] {
    std::string header(kMagic);
    append(header, std::uint64_t{sizeof(PipeHeader)});
    return header;
  }();
  Capture capture{Container(as_bytes(kEmptyPipe), std::move(name))};
  capture.aux_info = {.kind = kind};
  capture.chunks.push_back({.bytes = bytes});
  capture.aux_records.emplace_back().size = bytes.size();
  if (kind == AuxKind::kHisiPmcu) read_pmcu_header(capture);
  return capture;
}

}  // namespace auxrig::capture
