#include "decode/layout.hpp"

#include <algorithm>
#include <map>

namespace auxrig::decode {
namespace {

using capture::AuxChunk;
using capture::AuxRecord;

// Saved bytes of one ring.
struct Span {
  std::uint64_t offset;
  Extent extent;

  [[nodiscard]] std::uint64_t end() const { return offset + extent.bytes.size(); }
  [[nodiscard]] Span clip(std::uint64_t from, std::uint64_t to) const {
    from = std::clamp(from, offset, end());
    to = std::clamp(to, from, end());
    return {from,
            {extent.file_offset + (from - offset), extent.bytes.subspan(from - offset, to - from)}};
  }
};

// Chunks overlap by their padding, and snapshots by more. The later start wins.
std::vector<Span> without_overlap(std::vector<Span> spans) {
  std::ranges::stable_sort(spans, {}, &Span::offset);
  std::vector<Span> result;
  for (const Span& span : spans) {
    if (!result.empty()) {
      Span& previous = result.back();
      if (span.end() + capture::kRecordAlignment <= previous.end()) continue;
      previous = previous.clip(previous.offset, span.offset);
      if (previous.extent.bytes.empty()) result.pop_back();
    }
    result.push_back(span);
  }
  return result;
}

// The recorder pads with zeros, and so does SPE's driver. TRBE's pads with ETE's Ignore packet.
bool is_padding(const Fragment& fragment) {
  constexpr std::uint8_t kIgnore = 0x70;
  return std::ranges::all_of(fragment.extents, [](const Extent& extent) {
    return std::ranges::all_of(extent.bytes,
                               [](std::uint8_t byte) { return byte == 0 || byte == kIgnore; });
  });
}

// PMCU's driver may skip the end of a chunk, where no sample fits, and leave stale bytes there.
bool is_chunk_tail(const Fragment& fragment, const capture::PmcuHeader& header) {
  const std::uint64_t left = header.chunk_bytes - fragment.offset % header.chunk_bytes;
  return fragment.record == nullptr && fragment.size() <= left && left < header.sample_bytes();
}

class Ring {
 public:
  Ring(Queue queue, std::vector<Span> spans)
      : queue_(queue), spans_(without_overlap(std::move(spans))) {}

  // In the order of their offsets.
  std::vector<Fragment> fragments(std::vector<const AuxRecord*> records) {
    std::ranges::stable_sort(records, {}, &AuxRecord::offset);
    for (const AuxRecord* record : records) {
      add_undescribed(record->offset);
      add_record(*record);
    }
    add_undescribed(~std::uint64_t{0});
    return std::move(fragments_);
  }

 private:
  // Each byte is given out once, even if records overlap, so the work stays linear.
  std::vector<Fragment> take_until(std::uint64_t end) {
    std::vector<Fragment> runs;
    std::uint64_t run_end = 0;
    for (; next_ < spans_.size() && spans_[next_].offset < end; ++next_) {
      const Span part = spans_[next_].clip(position_, end);
      if (!part.extent.bytes.empty()) {
        if (runs.empty() || run_end != part.offset) {
          runs.push_back({.queue = queue_, .offset = part.offset});
        }
        runs.back().extents.push_back(part.extent);
        run_end = part.end();
      }
      if (spans_[next_].end() > end) break;
    }
    position_ = std::max(position_, end);
    return runs;
  }

  void add_undescribed(std::uint64_t end) {
    for (Fragment& run : take_until(end)) {
      if (!is_padding(run)) fragments_.push_back(std::move(run));
    }
  }

  void add_record(const AuxRecord& record) {
    const std::uint64_t end = record.offset + record.size;
    std::uint64_t at = std::min(position_, end);
    std::vector<Fragment> runs = take_until(end);
    if (runs.empty()) runs.push_back({.queue = queue_, .offset = end});
    for (Fragment& run : runs) {
      run.record = &record;
      run.missing_before = run.offset - at;
      run.first = &run == &runs.front();
      run.last = &run == &runs.back();
      at = run.offset + run.size();
      if (run.last) run.missing_after = end - at;
      fragments_.push_back(std::move(run));
    }
  }

  const Queue queue_;
  const std::vector<Span> spans_;
  std::size_t next_ = 0;
  std::uint64_t position_ = 0;
  std::vector<Fragment> fragments_;
};

}  // namespace

std::uint64_t Fragment::size() const {
  std::uint64_t total = 0;
  for (const Extent& extent : extents) total += extent.bytes.size();
  return total;
}

std::uint64_t Fragment::file_offset() const {
  return extents.empty() ? record->file_offset : extents.front().file_offset;
}

Queue Layout::queue_of(const AuxRecord& record) const {
  return per_thread ? Queue{.tid = record.tid} : Queue{.cpu = record.cpu};
}

Queue Layout::queue_of(const AuxChunk& chunk) {
  return chunk.cpu ? Queue{.cpu = chunk.cpu} : Queue{.tid = chunk.tid};
}

Layout::Layout(const capture::Capture& capture) {
  const std::vector<AuxRecord>& records = capture.aux_records;
  per_thread = capture.chunks.empty() ? !records.empty() && !records.front().cpu
                                      : !capture.chunks.front().cpu;
  snapshot = (capture.coresight && capture.coresight->snapshot) ||
             std::ranges::any_of(records, [](const AuxRecord& record) {
               return record.has(capture::aux_flag::kOverwrite);
             });
  chunks_stand_alone = snapshot && capture.aux_kind() == capture::AuxKind::kArmSpe;
  if (chunks_stand_alone) {
    for (const AuxChunk& chunk : capture.chunks) {
      if (chunk.bytes.empty()) continue;
      fragments.push_back({.queue = queue_of(chunk),
                           .offset = chunk.offset,
                           .extents = {{chunk.file_offset, chunk.bytes}}});
    }
    return;
  }

  std::map<Queue, std::pair<std::vector<Span>, std::vector<const AuxRecord*>>> rings;
  for (const AuxChunk& chunk : capture.chunks) {
    if (chunk.bytes.empty()) continue;
    rings[queue_of(chunk)].first.push_back({chunk.offset, {chunk.file_offset, chunk.bytes}});
  }
  for (const AuxRecord& record : records) rings[queue_of(record)].second.push_back(&record);

  // The recorder saves one ring after another, so only time orders the records of different rings.
  const bool timed =
      std::ranges::all_of(records, [](const AuxRecord& r) { return r.time.has_value(); });
  std::vector<std::pair<std::uint64_t, Fragment>> ordered;
  for (auto& [queue, ring] : rings) {
    std::uint64_t when = 0;
    for (Fragment& fragment :
         Ring(queue, std::move(ring.first)).fragments(std::move(ring.second))) {
      if (capture.pmcu && is_chunk_tail(fragment, *capture.pmcu)) continue;
      if (const AuxRecord* record = fragment.record) {
        when = std::max(when, timed ? *record->time : record->sequence);
      }
      ordered.emplace_back(when, std::move(fragment));
    }
  }
  std::ranges::stable_sort(ordered, {}, [](const auto& entry) { return entry.first; });
  fragments.reserve(ordered.size());
  for (auto& [when, fragment] : ordered) fragments.push_back(std::move(fragment));
}

}  // namespace auxrig::decode
