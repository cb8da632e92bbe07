#include "doctor/symptom.hpp"

#include <fmt/format.h>

#include <map>

namespace auxrig::doctor {
namespace {

using Names = std::vector<std::string>;
using Group = std::vector<TriedPath*>;

// A TMC that is stopped with nothing in it may still pad out a few 16-byte frames.
constexpr std::uint64_t kMoreThanPadding = 256;

bool says(const Observation& seen, std::string_view phrase) {
  return std::ranges::any_of(seen.complaints, [&](const std::string& line) {
    return line.find(phrase) != std::string::npos;
  });
}

// The driver's messages start with a device's own name or its parent's, and a colon.
std::optional<std::string> named_by_kernel(const survey::Survey& survey, const TriedPath& tried) {
  for (const std::string& name : tried.path->devices) {
    if (says(tried.seen, ' ' + name + ':') ||
        says(tried.seen, ' ' + survey.device(name)->parent + ':')) {
      return name;
    }
  }
  return std::nullopt;
}

Names suspects_of(const survey::Survey& survey, const TriedPath& tried,
                  const std::set<std::string>& cleared) {
  const Path& path = *tried.path;
  if (const auto named = named_by_kernel(survey, tried)) return {*named};
  if (tried.symptom == Symptom::kBlank || tried.symptom == Symptom::kUndecodable) {
    return {path.sink()};
  }
  if (trace_flows(tried.symptom)) return {path.source()};
  Names suspects = path.devices;
  std::erase_if(suspects, [&](const std::string& name) { return cleared.contains(name); });
  return suspects.empty() ? path.devices : suspects;
}

// TRCAUTHSTATUS.NSNID is 0b10 if non-secure trace is implemented and forbidden.
bool trace_is_forbidden(const survey::Device& source) {
  return (source.value("mgmt/trcauthstatus").value_or(0) >> 2 & 0b11) == 0b10;
}

void tell_not_started(const survey::Device& suspect, const Observation& seen, Diagnosis& told) {
  told.expected = "the driver to enable the path";
  if (says(seen, "TMC to be Ready")) {
    told.check = "never-ready";
    told.expected = "STS.TMCReady to be set while capture is off";
    told.cause =
        "the TMC's trace clock is off, it is held in reset, or a write to memory from "
        "before has never completed";
    told.fix =
        "check its atclk, its power domain and the bus that it writes to, and that firmware "
        "leaves it stopped";
  } else if (seen.complaints.empty()) {
    told.check = "claimed";
    told.cause = fmt::format(
        "most likely an external debugger or firmware has set bit 0 of {}, and the driver then "
        "gives up without a word. Another trace session that holds the device looks the same",
        suspect.traces_cpu() ? "TRCCLAIMSET" : "CLAIMSET");
    told.fix =
        "detach the debugger, or have it or the firmware clear the claim tag; end any other "
        "trace session";
  } else {
    told.check = "not-started";
    told.cause = "the device does not answer its driver as it should";
    told.fix = "check its clocks and power domain, starting from the kernel's message";
  }
}

void tell_silent(const survey::Device& source, Diagnosis& told) {
  told.check = "no-trace";
  told.expected = "the workload's branches";
  if (trace_is_forbidden(source)) {
    told.components = {source.name};
    told.saw += "; TRCAUTHSTATUS says that non-secure trace is forbidden";
    told.cause = "the NIDEN signal is low, as on a part that is fused for production";
    told.fix = "have the secure firmware allow non-invasive debug";
    return;
  }
  told.cause =
      "the firmware describes a port or a link that is not the wired one, or leaves out a "
      "funnel or a replicator; or the trace bus has no clock; or EL3 or EL2 forbids trace";
  told.fix = "compare each link of the path with the SoC's manual, then check atclk";
}

void tell(const survey::Survey& survey, const TriedPath& first, Diagnosis& told) {
  const Observation& seen = first.seen;
  const survey::Device& suspect = *survey.device(told.components.front());
  const auto set = [&](const char* check, const char* expected, std::string cause,
                       std::string fix) {
    told.check = check;
    told.expected = expected;
    told.cause = std::move(cause);
    told.fix = std::move(fix);
  };
  switch (first.symptom) {
    case Symptom::kNone:
    case Symptom::kNoVerdict:
      told.severity = Severity::kWarning;
      told.saw += ": " + seen.detail;
      return set("no-verdict", "the trial to run to its end", "not known; the hardware may be fine",
                 "run again with --out DIR, and read the logs there");
    case Symptom::kLossy:
      told.severity = Severity::kWarning;
      return set("lossy", "a few KiB of trace to arrive whole",
                 "the trace bus is too slow for the CPU, or other tasks fill a small sink",
                 "raise the trace clock, or try again on an idle machine");
    case Symptom::kHang:
      told.saw += ": " + seen.detail;
      return set("hang", "the session to end",
                 "a device was touched without its clock or power, or the secure world owns it",
                 fmt::format("check its clocks and power domain; --exclude {} steps round it",
                             suspect.name));
    case Symptom::kRefused:
      told.saw += ": " + seen.detail;
      return set(
          "refused", "a session on the path",
          "the sink's buffer could not be allocated, the sink has no free trace ID, or "
          "perf's ring is over this user's limit of locked memory; all read as ENOMEM or EPERM",
          "end other trace sessions; for an ETR, check its iommus and dma-ranges");
    case Symptom::kNotStarted:
      return tell_not_started(suspect, seen, told);
    case Symptom::kSilent:
      return tell_silent(*survey.device(first.path->source()), told);
    case Symptom::kBlank:
      told.saw += fmt::format(" ({} bytes, all alike)", seen.bytes);
      return set(
          "writes-nowhere", "the buffer to hold what the write pointer has passed over",
          "the sink's writes do not reach the memory that the CPU reads: an SMMU or a "
          "firewall drops them, or it sees memory at other addresses",
          "check its iommus and dma-ranges, and that firmware lets it write non-secure memory");
    case Symptom::kUndecodable:
      told.saw += fmt::format(" ({} bytes)", seen.bytes);
      return set("undecodable", "trace packets",
                 "the CPU reads stale cache lines, or a bridge changes trace IDs on the way",
                 "check that dma-coherent and arm,scatter-gather are true of the sink");
    case Symptom::kGarbled:
      told.saw += ": " + seen.detail;
      return set("garbled", "every branch of the workload, or a flag where trace was lost",
                 "bytes are dropped or changed on the way, or two sources share a trace ID",
                 "check the trace clock's rate and the CPU's errata; keep the capture with --out");
    case Symptom::kCutShort:
      return set("stops-in-idle", "trace to go on when the CPU wakes",
                 "a device loses its registers when the CPU idles",
                 "disable the deeper idle states to confirm it; see "
                 "arm,coresight-loses-context-with-cpu");
    case Symptom::kNoTime:
    case Symptom::kStuckTime:
      if (seen.timestamps > 0) {
        told.saw += fmt::format(" ({} timestamps, each {:#x})", seen.timestamps, seen.first_time);
      }
      return set(seen.timestamps > 0 ? "stuck-timestamp" : "no-timestamps",
                 "timestamps that advance",
                 "the timestamp generator is not running, or its count does not reach this trace "
                 "unit. perf cannot then order the trace of different CPUs",
                 "have firmware enable the generator (CNTCR.EN), and check the clock of the "
                 "timestamp's path to the CPU");
  }
}

// The suspects that lie on the most paths, and those paths. No trial tells such suspects apart.
std::pair<Names, Group> likeliest(const std::map<const TriedPath*, Names>& suspects,
                                  const Group& open) {
  std::map<std::string, Group> paths_of;
  for (TriedPath* const tried : open) {
    for (const std::string& name : suspects.at(tried)) paths_of[name].push_back(tried);
  }
  const Group most = std::ranges::max_element(paths_of, {}, [](const auto& entry) {
                       return entry.second.size();
                     })->second;
  Names tied = suspects.at(most.front());
  std::erase_if(tied, [&](const std::string& name) { return paths_of[name] != most; });
  return {tied, most};
}

}  // namespace

std::string cpus_text(const CpuSet& cpus) {
  return fmt::format("CPU{} {}", cpus.size() > 1 ? "s" : "", format_cpu_list(cpus));
}

Symptom symptom_of(const Observation& seen) {
  using End = Observation::End;
  using Walk = Observation::Walk;
  if (seen.end == End::kHung) return Symptom::kHang;
  if (seen.end == End::kRefused) return Symptom::kRefused;
  if (seen.end == End::kNoVerdict) return Symptom::kNoVerdict;
  const auto walks = [&](Walk kind) {
    return static_cast<std::size_t>(std::ranges::count(seen.walks, kind));
  };
  if (walks(Walk::kExact) == seen.walks.size()) {
    if (!seen.timed || seen.time_moves) return Symptom::kNone;
    return seen.timestamps == 0 ? Symptom::kNoTime : Symptom::kStuckTime;
  }
  if (seen.bytes >= kMoreThanPadding && seen.blank) return Symptom::kBlank;
  if (seen.bytes >= kMoreThanPadding && seen.packets == 0) return Symptom::kUndecodable;
  if (seen.failed_starts > 0 && seen.bytes == 0) return Symptom::kNotStarted;
  if (seen.flagged_loss) return Symptom::kLossy;
  if (walks(Walk::kDiverged) > 0) return Symptom::kGarbled;
  if (walks(Walk::kExact) == 0) return Symptom::kSilent;
  return seen.walks.front() == Walk::kExact ? Symptom::kCutShort : Symptom::kGarbled;
}

std::string_view describe(Symptom symptom) {
  constexpr std::string_view kTexts[] = {"exact",
                                         "no verdict",
                                         "trace was lost each time, and flagged as lost",
                                         "it hung",
                                         "the recording failed",
                                         "the driver could not enable the path",
                                         "no trace of the workload arrived",
                                         "the sink's buffer is blank",
                                         "the sink's buffer holds no packet",
                                         "the trace is not what the CPU ran",
                                         "trace stops when the CPU idles",
                                         "the trace has no timestamps",
                                         "time stands still"};
  return kTexts[static_cast<int>(symptom)];
}

Diagnoses explain_by_elimination(const survey::Survey& survey, std::vector<TriedPath> tried) {
  std::set<std::string> cleared;
  for (const TriedPath& one : tried) {
    if (trace_flows(one.symptom))
      cleared.insert(one.path->devices.begin(), one.path->devices.end());
  }
  std::map<const TriedPath*, Names> suspects;
  std::map<Symptom, Group> by_symptom;
  for (TriedPath& one : tried) {
    if (one.symptom == Symptom::kNone || one.explained) continue;
    suspects[&one] = suspects_of(survey, one, cleared);
    by_symptom[one.symptom].push_back(&one);
  }

  Diagnoses found;
  for (auto& [symptom, open] : by_symptom) {
    while (!open.empty()) {
      auto [names, group] = likeliest(suspects, open);
      if (trace_flows(symptom)) {  // one generator serves many CPUs
        group = open;
        for (const TriedPath* const one : open) {
          if (std::ranges::count(names, one->path->source()) == 0) {
            names.push_back(one->path->source());
          }
        }
      }
      CpuSet cpus;
      std::set<std::string> sinks;
      for (TriedPath* const one : group) {
        cpus.insert(one->path->cpu);
        sinks.insert(one->path->sink());
        std::erase(open, one);
      }
      Diagnosis& told = found.emplace_back();
      told.components = names;
      told.saw = fmt::format("from {} to {}, {}", cpus_text(cpus), fmt::join(sinks, " and "),
                             describe(symptom));
      tell(survey, *group.front(), told);
      if (!group.front()->seen.complaints.empty()) {
        told.saw += "; the kernel says: " + group.front()->seen.complaints.front();
      }
    }
  }
  return found;
}

}  // namespace auxrig::doctor
