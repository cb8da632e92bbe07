#include "record/family.hpp"

#include "record/coresight.hpp"

namespace auxrig::record {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

// perf copies these to the samples that it makes of the trace.
void prepare_spe(AuxEvent& event) {
  perf_event_attr& fields = event.attribute.fields;
  fields.sample_type |= PERF_SAMPLE_DATA_SRC;
  if (event.pmu.value_of("pa_enable", event.attribute.config) != 0) {
    fields.sample_type |= PERF_SAMPLE_PHYS_ADDR;
  }
}

// The first version of SPE's metadata, which every perf reads.
Metadata describe_spe(const Request& request) {
  return {request.events.front().pmu.type(), request.scope != Scope::kThreads};
}

Metadata describe_type(const Request& request) { return {request.events.front().pmu.type()}; }

constexpr Family kCoreSight{
    .auxtrace_type = 3,
    .aux_ring_bytes = 4 * kMiB,
    .time_term = "timestamp",
    .thread_term = "contextid",
    .prepare = coresight::check_units,
    .describe = coresight::describe,
    .assume_fixed_ids = coresight::assume_fixed_ids,
    .why_no_ring =
        "the CPU has no path to the sink, the sink has no trace ID left, or there is no "
        "memory for its buffer"};

constexpr Family kSpe{.auxtrace_type = 4,
                      .aux_ring_bytes = 4 * kMiB,
                      .head_wraps = true,
                      .time_term = "ts_enable",
                      .prepare = prepare_spe,
                      .describe = describe_spe,
                      .why_no_ring = "SPE needs a ring of at least two pages"};

constexpr Family kPtt{
    .auxtrace_type = 6,
    .aux_ring_bytes = 16 * kMiB,
    .uncore = true,
    .describe = describe_type,
    .why_no_ring = "PTT needs a ring of at least 16 MiB, and has no snapshot mode"};

constexpr Family kPmcu{.auxtrace_type = 7,
                       .aux_ring_bytes = 16 * kMiB,
                       .uncore = true,
                       .describe = describe_type,
                       .why_no_ring = "PMCU needs room for a sample, and has no snapshot mode"};

}  // namespace

const Family& family_of(PmuKind kind) {
  static constexpr std::array kFamilies = {&kCoreSight, &kSpe, &kPtt, &kPmcu};
  return *kFamilies.at(static_cast<std::size_t>(kind));
}

}  // namespace auxrig::record
