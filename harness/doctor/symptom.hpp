// What is wrong with a path, at first sight, and which device to suspect of it.
#pragma once

#include "doctor/examination.hpp"
#include "doctor/trial.hpp"

namespace auxrig::doctor {

enum class Symptom {
  kNone,
  kNoVerdict,
  kLossy,  // trace was lost, and flagged as lost
  kHang,
  kRefused,
  kNotStarted,   // the driver could not enable the path
  kSilent,       // it did, and nothing of the workload came
  kBlank,        // the sink gave bytes that hold nothing
  kUndecodable,  // or that hold no packet
  kGarbled,
  kCutShort,  // the walk before the CPU idled came, and the one after did not
  kNoTime,
  kStuckTime,
};

Symptom symptom_of(const Observation& seen);
std::string_view describe(Symptom symptom);

// Whether the workload's path came through, which clears each device on the way of losing trace.
constexpr bool trace_flows(Symptom symptom) {
  return symptom == Symptom::kNone || symptom == Symptom::kNoTime || symptom == Symptom::kStuckTime;
}

struct TriedPath {
  Path* path = nullptr;
  Observation seen;
  Symptom symptom = Symptom::kNone;
  bool explained = false;  // a diagnosis covers it
};

// Covers every path that has a symptom and no explanation yet. A device is suspect if the kernel
// names it, or else if no working path passes through it.
Diagnoses explain_by_elimination(const survey::Survey& survey, std::vector<TriedPath> tried);

// "CPU 3" or "CPUs 0-2".
std::string cpus_text(const CpuSet& cpus);

}  // namespace auxrig::doctor
