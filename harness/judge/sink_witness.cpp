// Signs that the driver mishandled a sink, which say why a capture's walks are wrong.
#include <fmt/format.h>

#include <algorithm>

#include "decode/layout.hpp"
#include "judge/witnesses.hpp"

namespace auxrig::judge {
namespace {

std::optional<Finding> discard_in(const board::BoardLog& log) {
  if (log.discards.empty()) return std::nullopt;
  return Finding{.check = "trace-discarded",
                 .evidence = Evidence::kKernel,
                 .message = fmt::format("the driver disabled {} without reading the trace in it",
                                        fmt::join(log.discards, " and ")),
                 .devices = log.discards};
}

std::optional<Finding> closed_path_in(const board::BoardLog& log) {
  const auto enable = std::ranges::find(log.enables, "", &board::SourceEnable::sink);
  if (enable == log.enables.end()) return std::nullopt;
  return Finding{.check = "no-open-sink",
                 .evidence = Evidence::kKernel,
                 .message = fmt::format("the driver traced CPU {} with no running sink in reach",
                                        number(enable->cpu))};
}

std::vector<std::uint8_t> bytes_of(const decode::Fragment& fragment) {
  std::vector<std::uint8_t> bytes;
  for (const decode::Extent& extent : fragment.extents) {
    bytes.insert(bytes.end(), extent.bytes.begin(), extent.bytes.end());
  }
  return bytes;
}

// Whoever empties a shared sink finds its own trace there, under its own ID. So two CPUs cannot
// be given the same frames, unless the sink was read twice.
bool repeats(const decode::Fragment& earlier, const decode::Fragment& later) {
  return earlier.queue.cpu && later.queue.cpu && earlier.queue.cpu != later.queue.cpu &&
         earlier.size() == later.size() && bytes_of(earlier) == bytes_of(later);
}

std::optional<Finding> repeat_in(const capture::Capture& capture) {
  std::vector<decode::Fragment> fragments = decode::Layout(capture).fragments;
  std::erase_if(fragments, [](const decode::Fragment& fragment) {
    return fragment.size() == 0 || fragment.record == nullptr ||
           fragment.record->has(capture::aux_flag::kRaw);
  });
  const auto first = std::ranges::adjacent_find(fragments, repeats);
  if (first == fragments.end()) return std::nullopt;
  return Finding{.check = "trace-repeated",
                 .evidence = Evidence::kKernel,
                 .message = fmt::format("the driver gave the same {} bytes to CPU {} and to CPU {}",
                                        first->size(), number(first->queue.cpu.value()),
                                        number(std::next(first)->queue.cpu.value()))};
}

}  // namespace

Findings check_sinks(const DecodedRun& run, const WalkComparison& comparison,
                     const board::BoardLog& board_log) {
  if (comparison.mismatches.empty()) return {};
  Findings findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  if (comparison.has(Mismatch::Kind::kMissing)) add(discard_in(board_log));
  add(closed_path_in(board_log));
  add(repeat_in(run.capture));
  return findings;
}

}  // namespace auxrig::judge
