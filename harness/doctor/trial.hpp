// One short recording of the known workload, and what came of it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/cpu.hpp"

namespace auxrig::doctor {

struct Trial {
  std::string purpose;  // for people; printed before the hardware is touched
  Cpu cpu{};            // where the workload runs
  std::string sink;     // empty leaves it to the kernel
  CpuSet also;          // further CPUs whose paths are enabled meanwhile
  bool per_thread = false;
  bool native = false;  // record without perf
  // By default the workload walks, lets the CPU idle, and walks again. This has it outrun a small
  // ring instead.
  bool fill_ring = false;
};

struct Observation {
  enum class End {
    kRecorded,
    kRefused,    // the recorder failed
    kHung,       // the machine or the recorder stopped answering, or the kernel panicked
    kNoVerdict,  // the trial itself went wrong
  };
  enum class Walk {
    kExact,
    kElsewhere,  // exact, but in another CPU's trace
    kDiverged,
    kMissing,
  };

  End end = End::kRecorded;
  std::string detail;  // of any other end, or of the first walk that is not exact
  std::vector<Walk> walks;
  std::optional<Cpu> elsewhere;
  bool flagged_loss = false;  // the driver or the hardware owned up to losing trace

  std::uint64_t failed_starts = 0;  // empty AUX records that are flagged as truncated
  std::uint64_t records = 0;        // AUX records with data
  std::uint64_t bytes = 0;          // in those
  std::uint64_t ring_bytes = 0;
  std::uint64_t packets = 0;
  bool blank = false;  // hardly a byte differs from the rest

  bool timed = false;  // the session asked for timestamps
  std::uint64_t timestamps = 0;
  std::uint64_t first_time = 0;
  bool time_moves = false;

  std::vector<std::string> complaints;  // what the kernel logged during the trial
  std::vector<std::string> remarks;     // anything else that the judge found
};

using Experiment = std::function<Observation(const Trial&)>;

}  // namespace auxrig::doctor
