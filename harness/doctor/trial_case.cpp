#include "doctor/trial_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "decode/decode.hpp"
#include "judge/checks/coresight/parts.hpp"
#include "os/text.hpp"
#include "scenario/planner.hpp"

namespace auxrig::doctor {
namespace {

using runfolder::Verb;
using End = Observation::End;
using Walk = Observation::Walk;

constexpr std::uint32_t kRingKib = 4096;
constexpr std::uint32_t kUnprivilegedRingKib = 256;  // within the default perf_event_mlock_kb
constexpr std::uint32_t kSmallRingKib = 32;
constexpr std::uint32_t kLeastWalkBytes = 512;  // a walk's trace, at its most compressed
constexpr std::uint32_t kSyncBytes = 4096;      // the period that the driver sets

// Well past the target residency of the deepest idle states, which is some milliseconds.
constexpr std::uint32_t kIdleMilliseconds = 50;

std::string event_of(const Trial& trial, const runfolder::Machine& machine, const CpuSet& cpus,
                     bool timestamps) {
  const bool context_ids = !trial.per_thread && std::ranges::all_of(cpus, [&](Cpu cpu) {
    return machine.cpus.at(cpu).context_ids;
  });
  return fmt::format("cs_etm/{}timestamp={:d},contextid={:d}/u",
                     trial.sink.empty() ? "" : '@' + trial.sink + ',', timestamps, context_ids);
}

// The agent and the recorder keep off the traced CPUs, where their own trace would fill a small
// sink. The recorder attaches to the workload, since some versions of perf miss a program that
// starts on a CPU which they do not trace.
Cpu home_for(const Trial& trial, const runfolder::Machine& machine, const CpuSet& traced) {
  for (const auto& entry : machine.cpus) {
    if (!traced.contains(entry.first)) return entry.first;
  }
  return trial.cpu;
}

struct Clock : decode::Listener {
  Clock(Cpu cpu, Observation& seen) : cpu_(cpu), seen_(seen) {}

  void on_timestamp(const decode::Origin& origin) override {
    if (origin.cpu.value_or(cpu_) != cpu_) return;
    if (seen_.timestamps++ == 0) seen_.first_time = origin.time;
    seen_.time_moves = seen_.time_moves || origin.time != seen_.first_time;
  }

 private:
  const Cpu cpu_;
  Observation& seen_;
};

void observe_buffers(const capture::Capture& capture, Observation& seen) {
  for (const capture::AuxRecord& record : capture.aux_records) {
    seen.failed_starts += record.size == 0 && record.has(capture::aux_flag::kTruncated) ? 1 : 0;
    seen.records += record.size > 0 ? 1 : 0;
    seen.bytes += record.size;
  }
  std::array<std::uint64_t, 256> counts{};
  std::uint64_t total = 0;
  for (const capture::AuxChunk& chunk : capture.chunks) {
    for (const auto byte : chunk.bytes) ++counts[static_cast<unsigned char>(byte)];
    total += chunk.bytes.size();
  }
  // The driver itself may write a barrier frame into each record.
  constexpr std::uint64_t kBarrierBytes = 16;
  seen.blank = total > 0 && total - std::ranges::max(counts) <= kBarrierBytes * seen.records;
}

void observe_walks(judge::DecodedRun& run, const judge::PathGolden& golden, Observation& seen) {
  using Kind = judge::Mismatch::Kind;
  std::vector<judge::ExpectedWalk> expected = judge::expected_walks(run, golden);
  // A walk that an overflow has torn counts as exact if its pieces are.
  judge::Sheet sheet;
  const judge::Windows whole =
      judge::sift_noise(run.windows, judge::blind_cpus(run), expected, sheet);
  seen.walks.assign(expected.size(), Walk::kExact);
  // A walk with the wrong thread, or no CPU, has still come through whole.
  for (const judge::Mismatch& mismatch : judge::compare_walks(expected, whole).mismatches) {
    if (mismatch.expected == nullptr) continue;
    Walk& walk = seen.walks[mismatch.expected - expected.data()];
    if (mismatch.kind == Kind::kDiverged) walk = Walk::kDiverged;
    if (mismatch.kind == Kind::kMissing) walk = Walk::kMissing;
    if (mismatch.kind != Kind::kWrongCpu) continue;
    walk = Walk::kElsewhere;
    seen.elsewhere = mismatch.window->first.cpu;
  }
  if (sheet.findings().empty()) return;
  const judge::Finding& torn = sheet.findings().front();
  seen.flagged_loss = torn.check == judge::kFlaggedLoss;
  seen.detail = torn.message;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (expected[index].fate == judge::Fate::kLost || !seen.flagged_loss) {
      seen.walks[index] = seen.flagged_loss ? Walk::kMissing : Walk::kDiverged;
    }
  }
}

// The kernel's log may start at boot, and what the drivers said then is not the trial's doing.
void observe_log(const runfolder::Folder& folder, const judge::Result& result, Observation& seen) {
  const fs::path file =
      fs::exists(folder.kernel_log()) ? folder.kernel_log() : folder.console_log();
  const std::string log = fs::exists(file) ? read_file(file) : "";
  const std::size_t mark = log.rfind(std::string(runfolder::kLogMark) + result.name);
  for (const judge::Finding& finding : result.findings) {
    const std::string& line = finding.quotation;
    if (line.empty()) continue;
    if (log.find(line, mark == std::string::npos ? 0 : mark) != std::string::npos) {
      seen.complaints.push_back(line);
    }
  }
}

// perf follows its reason with a page of advice.
std::string refusal_in(const runfolder::Folder& folder) {
  const std::string log = fs::exists(folder.record_log()) ? read_file(folder.record_log()) : "";
  std::vector<std::string_view> lines = split(log, '\n');
  lines.resize(std::min<std::size_t>(lines.size(), 2));
  return fmt::format("{}", fmt::join(lines, " "));
}

}  // namespace

runfolder::Case plan_trial(const Trial& trial, const runfolder::Machine& machine,
                           std::uint32_t page_bytes, std::uint32_t serial) {
  runfolder::Case planned{.name = fmt::format("doctor.{:03}.cpu{}.{}", serial, number(trial.cpu),
                                              trial.sink.empty() ? "default" : trial.sink),
                          .about = trial.purpose,
                          .machine = machine};
  CpuSet cpus = trial.also;
  cpus.insert(trial.cpu);
  for (auto& [cpu, traced] : planned.machine.cpus) {
    if (trial.per_thread) cpus.insert(cpu);
    if (std::ranges::count(traced.sinks, trial.sink) == 0) continue;
    traced.sink = trial.sink;
    traced.sink_kind = machine.sinks.at(trial.sink).kind;
  }
  const bool timestamps =
      std::ranges::all_of(cpus, [&](Cpu cpu) { return machine.cpus.at(cpu).timestamps; });

  runfolder::Plan& plan = planned.plan;
  plan = {.record_options = {"-e", event_of(trial, machine, cpus, timestamps)},
          .aux_kib = machine.privileged ? kRingKib : kUnprivilegedRingKib,
          .attach = !trial.per_thread,
          .workload = kWorkload,
          .home = home_for(trial, machine, cpus),
          .recorder = trial.native ? "native" : "perf",
          .whole_cpus = !trial.per_thread};
  if (trial.per_thread) {
    plan.record_options.emplace_back("--per-thread");
  } else {
    plan.record_options.insert(plan.record_options.end(), {"-C", format_cpu_list(cpus)});
  }

  std::uint32_t seed = 2 * serial;
  const auto walk = [&] {
    plan.steps.push_back(
        {.verb = Verb::kWalk, .walks = {{.cpu = trial.cpu, .seed = seed++ % scenario::kSeeds}}});
  };
  plan.steps.push_back({.verb = Verb::kStart});
  walk();
  if (trial.fill_ring) {
    // The driver takes two pages, but has no room left in them once it has filled one.
    plan.aux_kib = std::max(kSmallRingKib, 4 * page_bytes / 1024);
    while (plan.steps.size() <= plan.aux_kib * 1024 / kLeastWalkBytes) walk();
  } else {
    // A port that another CPU's path opens may open too late for the first sync.
    while (!trial.also.empty() && plan.steps.size() <= kSyncBytes / kLeastWalkBytes) walk();
    plan.steps.push_back({.verb = Verb::kDwell, .milliseconds = kIdleMilliseconds});
    walk();
  }
  plan.steps.push_back({.verb = Verb::kStop});

  planned.expected = {.golden = kWorkload, .described_cpus = cpus, .user_only = true};
  if (timestamps) planned.expected.timestamps = true;
  return planned;
}

Observation observe(const runfolder::Folder& folder, const judge::Result& result,
                    const judge::PathGolden& golden) {
  const runfolder::Case planned = folder.read_case();
  Observation seen{.ring_bytes = std::uint64_t{planned.plan.aux_kib} * 1024,
                   .timed = planned.expected.timestamps.has_value()};
  observe_log(folder, result, seen);
  const auto first_of = [&](const std::vector<std::string>& checks) {
    const auto found =
        std::ranges::find_first_of(result.findings, checks, {}, &judge::Finding::check);
    if (found != result.findings.end()) seen.detail = found->message;
    return found != result.findings.end();
  };
  if (first_of({"kernel-panic", "kernel-hang", "record-hang", "timeout"})) {
    seen.end = End::kHung;
  } else if (first_of({"record-failed", "record-crash"})) {
    seen.end = End::kRefused;
    seen.detail += ": " + refusal_in(folder);
  } else if (std::ranges::count(result.witnesses, "capture") == 0) {
    seen.end = End::kNoVerdict;
    seen.detail = result.message;
  }
  if (seen.end != End::kRecorded) return seen;

  judge::DecodedRun run(folder);
  observe_buffers(run.capture, seen);
  observe_walks(run, golden, seen);
  Clock clock(planned.plan.walks().front().cpu, seen);
  seen.packets = decode::decode(run.capture, run.images, {&clock}, {.jobs = 1}).packets;
  seen.flagged_loss = seen.flagged_loss || first_of({std::string(judge::kFlaggedLoss)});
  first_of({"diverged-walk"});
  for (const judge::Finding& finding : result.findings) {
    if (finding.fault == judge::Fault::kSession && result.status == judge::Status::kFail) {
      seen.remarks.push_back(finding.message);
    }
  }
  return seen;
}

}  // namespace auxrig::doctor
