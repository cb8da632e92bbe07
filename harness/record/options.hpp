// The part of perf record's command line that the native recorder takes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/cpu.hpp"

namespace auxrig::record {

enum class PmuKind { kCoreSight, kSpe, kPtt, kPmcu };

struct Term {
  std::string name;  // a sink's starts with '@'
  std::uint64_t value = 1;
};

// cs_etm/@tmc_etr0,timestamp=0/u
struct EventSpec {
  std::string text;
  std::string pmu;  // without its number, it means every instance
  PmuKind kind{};
  std::vector<Term> terms;
  std::string levels;  // of "ukh"; empty for all
  std::string filter;
};

struct Options {
  std::vector<EventSpec> events;
  std::string output = "perf.data";
  std::optional<std::uint64_t> record_ring_bytes;
  std::optional<std::uint64_t> aux_ring_bytes;
  std::optional<std::uint64_t> period;

  bool per_thread = false;
  bool system_wide = false;
  std::optional<CpuSet> cpus;
  std::vector<pid_t> pids;
  std::vector<std::string> command;

  bool snapshot = false;
  bool snapshot_on_exit = false;
  std::optional<std::uint64_t> snapshot_bytes;

  bool inherit = true;
  bool stamp_time = false;
  bool switch_records = true;
  bool start_disabled = false;
  int control_fd = -1;
  int acknowledgement_fd = -1;

  // perf has none of these.
  std::optional<std::string>
      sysfs;  // trace through sysfs, with an ETR in this mode if it names one
  std::uint64_t rehearsals = 0;
  bool read_events = false;
  std::optional<std::uint64_t> probe;  // a PERF_COUNT_HW_ number
  std::string probe_name;
};

// Takes what follows `perf record`. Throws BadInput.
Options parse_options(const std::vector<std::string>& arguments);

// The terms of an event, or of one of a PMU's aliases. Throws BadInput.
std::vector<Term> parse_terms(std::string_view text);

// Why the native recorder cannot take these options of perf record on any machine, if it cannot.
std::optional<std::string> why_beyond_native(const std::vector<std::string>& arguments);

// The first of the options that perf record does not have, if there is one.
std::optional<std::string> native_only_option(const std::vector<std::string>& arguments);

}  // namespace auxrig::record
