// AUX records against AUXTRACE data, against each other, and against the bytes that they describe.
#include <fmt/core.h>

#include "decode/coresight/frames.hpp"
#include "inspect/findings.hpp"

namespace auxrig::inspect {
namespace {

namespace aux_flag = capture::aux_flag;
using capture::AuxChunk;
using capture::AuxRecord;
using decode::Fragment;
using decode::Layout;
using decode::Queue;

const char* claimed_format(const AuxRecord& record) {
  return record.has(aux_flag::kRaw) ? "raw" : "formatted";
}

std::string describe(const AuxRecord& record) {
  return fmt::format("the AUX record of {} bytes at {:#x} in its ring", record.size, record.offset);
}

void check_coverage(const Layout& layout, Findings& findings) {
  for (const Fragment& fragment : layout.fragments) {
    const AuxRecord* record = fragment.record;
    if (record == nullptr) {
      findings.add(
          "no-aux-record",
          {fragment.file_offset(), fragment.queue.cpu,
           fmt::format("AUXTRACE data at {:#x} in its ring", fragment.offset), fragment.size()});
    } else if (const std::uint64_t missing = fragment.missing_before + fragment.missing_after) {
      findings.add(
          layout.snapshot ? "overwritten" : "missing-data",
          {record->file_offset, record->cpu, "no AUXTRACE data for " + describe(*record), missing});
    }
  }
}

void check_record_order(const capture::Capture& capture, const Layout& layout, Findings& findings) {
  std::map<Queue, const AuxRecord*> latest;
  for (const AuxRecord& record : capture.aux_records) {
    const AuxRecord* previous = std::exchange(latest[layout.queue_of(record)], &record);
    if (previous == nullptr) continue;
    // A driver may skip forward to align its buffer. Coverage shows if that skipped any trace.
    if (const std::uint64_t end = previous->offset + previous->size; record.offset < end) {
      findings.add("aux-offsets", {record.file_offset, record.cpu,
                                   fmt::format("{} starts before {:#x}, where the last one ended",
                                               describe(record), end)});
    }
    if (record.time < previous->time) {
      findings.add("time-backwards", {record.file_offset, record.cpu,
                                      "an AUX record is older than the one before it"});
    }
  }
}

void check_chunk_order(const capture::Capture& capture, Findings& findings) {
  std::map<Queue, const AuxChunk*> latest;
  for (const AuxChunk& chunk : capture.chunks) {
    const AuxChunk* previous = std::exchange(latest[Layout::queue_of(chunk)], &chunk);
    if (previous == nullptr) continue;
    const std::uint64_t padded_end = previous->offset + previous->bytes.size();
    if (padded_end - chunk.offset < capture::kRecordAlignment) continue;
    findings.add(
        "aux-offsets",
        {chunk.record_offset, chunk.cpu,
         fmt::format("AUXTRACE data starts at {:#x} in its ring, but the last ended at {:#x}",
                     chunk.offset, padded_end)});
  }
}

void check_loss_flags(const capture::Capture& capture, Findings& findings) {
  for (const AuxRecord& record : capture.aux_records) {
    for (const auto& [flag, invariant] :
         {std::pair(aux_flag::kTruncated, "truncated"), std::pair(aux_flag::kPartial, "partial"),
          std::pair(aux_flag::kCollision, "collision")}) {
      if (record.has(flag))
        findings.add(invariant, {record.file_offset, record.cpu, describe(record)});
    }
  }
}

void check_formats(const Layout& layout, Findings& findings) {
  using decode::coresight::Format;
  std::map<Queue, const AuxRecord*> first_with_trace;
  for (const Fragment& fragment : layout.fragments) {
    if (fragment.record != nullptr && fragment.record->size != 0) {
      first_with_trace.try_emplace(fragment.queue, fragment.record);
    }
  }
  for (const Fragment& fragment : layout.fragments) {
    if (fragment.record == nullptr || !fragment.first) continue;
    const AuxRecord& record = *fragment.record;
    const auto report = [&](std::string_view invariant, const std::string& contrary) {
      findings.add(invariant, {record.file_offset, record.cpu,
                               fmt::format("{} is flagged {}, but {}", describe(record),
                                           claimed_format(record), contrary)});
    };
    const std::optional<Format> evident = decode::coresight::evident_format(fragment);
    if (evident && (evident == Format::kRaw) != record.has(aux_flag::kRaw)) {
      report("format-flag", evident == Format::kRaw ? "its bytes are raw" : "its bytes are frames");
    }
    const auto first = first_with_trace.find(fragment.queue);
    if (first != first_with_trace.end() &&
        first->second->has(aux_flag::kRaw) != record.has(aux_flag::kRaw)) {
      report(record.size == 0 ? "format-flag" : "mixed-format",
             fmt::format("the ring's first is {}", claimed_format(*first->second)));
    }
  }
}

}  // namespace

void check_aux(const capture::Capture& capture, const Layout& layout, Findings& findings) {
  if (!layout.chunks_stand_alone) {
    check_coverage(layout, findings);
    check_record_order(capture, layout, findings);
  }
  if (!layout.snapshot) check_chunk_order(capture, findings);
  check_loss_flags(capture, findings);
  if (capture.aux_kind() == capture::AuxKind::kCoreSight) check_formats(layout, findings);
}

}  // namespace auxrig::inspect
