// All that differs between one kind of AUX PMU and another.
#pragma once

#include "record/request.hpp"

namespace auxrig::record {

// The private words of PERF_RECORD_AUXTRACE_INFO.
using Metadata = std::vector<std::uint64_t>;

struct Family {
  std::uint32_t auxtrace_type;
  std::uint64_t aux_ring_bytes;  // unless -m says otherwise
  bool uncore = false;           // one device, opened on one CPU, and tied to no task
  bool head_wraps = false;       // in snapshot mode its head is a place in the ring, not a count

  // Terms that are on by default where rings must be merged by time, and split by thread.
  std::string_view time_term;
  std::string_view thread_term;

  // Completes an event, or throws Refusal. May be null.
  void (*prepare)(AuxEvent& event) = nullptr;

  Metadata (*describe)(const Request& request);

  // Corrects the metadata if trace came with no HW_ID record. May be null.
  void (*assume_fixed_ids)(Metadata& metadata) = nullptr;

  // Its driver gives no more than ENOMEM for any of these.
  std::string_view why_no_ring;
};

const Family& family_of(PmuKind kind);

}  // namespace auxrig::record
