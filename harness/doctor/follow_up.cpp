#include "doctor/follow_up.hpp"

#include <fmt/format.h>

#include <array>
#include <set>

namespace auxrig::doctor {
namespace {

using Walk = Observation::Walk;

// After this many paths that no trial explains, the rest are left to elimination.
constexpr int kMostFruitless = 4;
constexpr std::size_t kMostCompanions = 64;  // well within a sink's 111 trace IDs

bool all_walks(const Observation& seen, Walk kind) {
  return seen.end == Observation::End::kRecorded && !seen.walks.empty() &&
         std::ranges::all_of(seen.walks, [&](Walk walk) { return walk == kind; });
}

// A whole-CPU session is never switched out, so only an interrupt ends one record and starts the
// next. `least` tells a full buffer from one that trace stopped reaching.
bool never_refilled(const Observation& seen, std::uint64_t least) {
  return seen.end == Observation::End::kRecorded && seen.records == 1 && seen.bytes >= least &&
         !seen.walks.empty() && seen.walks.back() != Walk::kExact;
}

bool is_dark(const TriedPath& one) {
  return one.symptom == Symptom::kSilent || one.symptom == Symptom::kCutShort;
}

// Where a path enters a link.
struct Inlet {
  std::string link;
  std::string from;
  auto operator<=>(const Inlet&) const = default;
};

class Investigator {
 public:
  Investigator(const Means& means, std::vector<TriedPath>& tried, Diagnoses& found)
      : means_(means), survey_(means.survey), tried_(tried), found_(found) {}

  void run() {
    for (TriedPath& one : tried_) {
      if (survey_.device(one.path->sink())->kind == "trbe") check_interrupt(one);
    }
    std::array guesses{&Investigator::loses_context, &Investigator::is_another_cpus,
                       &Investigator::uses_another_port};
    int fruitless = 0;
    for (TriedPath& one : tried_) {
      if (one.explained || !is_dark(one)) continue;
      const auto right =
          std::ranges::find_if(guesses, [&](auto guess) { return (this->*guess)(one); });
      if (right != guesses.end()) {
        std::rotate(guesses.begin(), right, right + 1);  // faults come in pairs
      } else if (++fruitless == kMostFruitless) {
        return;
      }
    }
  }

 private:
  Observation run_trial(Trial trial) const {
    trial.native = means_.native;
    return means_.experiment(trial);
  }

  // The diagnosis of that check and first component, or of that check alone, made if need be.
  Diagnosis& diagnosis(const std::string& check, const std::string& component = "") {
    const auto known = std::ranges::find_if(found_, [&](const Diagnosis& one) {
      return one.check == check && (component.empty() || one.components.front() == component);
    });
    return known != found_.end() ? *known : found_.emplace_back(Diagnosis{.check = check});
  }

  template <typename Predicate>
  void explain(Predicate covers) {
    for (TriedPath& one : tried_) {
      if (is_dark(one) && covers(*one.path)) one.explained = true;
    }
  }

  void check_interrupt(TriedPath& one) {
    Path& path = *one.path;
    Observation seen = one.seen;
    if (one.symptom == Symptom::kNone) {
      seen = run_trial({.purpose = fmt::format("CPU {}: {} fills, and must interrupt",
                                               number(path.cpu), path.sink()),
                        .cpu = path.cpu,
                        .sink = path.sink(),
                        .fill_ring = true});
    }
    if (seen.end == Observation::End::kHung) {
      one = {.path = &path, .seen = seen, .symptom = Symptom::kHang};
      path.outcome = Outcome::kFails;
      path.note = "it hung when the buffer filled";
    }
    if (!never_refilled(seen, seen.ring_bytes / 4)) return;
    one.explained = true;
    path.outcome = Outcome::kFails;
    path.note = "trace stops when the buffer first fills";

    unheard_.insert(path.cpu);
    const auto wire = std::ranges::find(survey_.interrupts, "arm_trbe", &survey::Interrupt::name);
    Diagnosis& told = diagnosis("wrong-interrupt");
    told.components.push_back(path.sink());
    told.saw = fmt::format("on {}, the TRBE filled its buffer once and was never given another",
                           cpus_text(unheard_));
    if (wire != survey_.interrupts.end()) told.saw += "; the driver waits on " + wire->wire;
    told.expected = "an interrupt at each full buffer";
    told.cause =
        "the firmware names a PPI that TRBIRQ is not wired to, or the secure world has "
        "kept that PPI";
    told.fix = survey_.firmware == "acpi"
                   ? "correct the TRBE interrupt in the MADT's GICC entries"
                   : "correct `interrupts` in the trbe node; its PPI number is the INTID less 16";
  }

  // A per-thread session programs the trace unit each time that the thread is switched in.
  bool loses_context(TriedPath& one) {
    const Path& path = *one.path;
    if (!means_.per_thread) return false;
    const Observation seen =
        run_trial({.purpose = fmt::format("CPU {}: to {} per thread, which idling cannot disturb",
                                          number(path.cpu), path.sink()),
                   .cpu = path.cpu,
                   .sink = path.sink(),
                   .per_thread = true});
    if (!all_walks(seen, Walk::kExact)) return false;
    // If the unit outlasts an idle on its way to another sink, it is a link or this sink that
    // does not.
    const auto outlasts = [&](const TriedPath& other) {
      return other.path->cpu == path.cpu && trace_flows(other.symptom);
    };
    if (std::ranges::any_of(tried_, outlasts)) {
      one.symptom = Symptom::kCutShort;
      return true;
    }
    explain([&](const Path& other) { return other.cpu == path.cpu; });

    forgetful_.insert(path.cpu);
    Diagnosis& told = diagnosis("loses-context");
    told.components.push_back(path.source());
    told.saw = fmt::format(
        "on {}, a per-CPU session's trace ends when the CPU idles; a per-thread session, which "
        "programs the trace unit at each switch, is exact",
        cpus_text(forgetful_));
    told.expected = "the trace unit to keep its registers, or the driver to restore them";
    told.cause = "the trace unit is powered down with its CPU, and ignores TRCPDCR.PU";
    told.fix =
        "add arm,coresight-loses-context-with-cpu to its node, or load coresight-etm4x with "
        "pm_save_enable=2; if that is done already, disable the idle state that resets it";
    return true;
  }

  // If two nodes name each other's CPU, each CPU is silent alone, and both are heard together.
  bool is_another_cpus(TriedPath& one) {
    if (one.symptom != Symptom::kSilent) return false;
    const Path& path = *one.path;
    CpuSet others;
    for (const TriedPath& other : tried_) {
      if (other.symptom == Symptom::kSilent && other.path->cpu != path.cpu &&
          other.path->is_default && others.size() < kMostCompanions) {
        others.insert(other.path->cpu);
      }
    }
    if (others.empty() || !path.is_default) return false;
    const Observation seen =
        run_trial({.purpose = fmt::format("CPU {}: with the trace units of {} enabled too",
                                          number(path.cpu), cpus_text(others)),
                   .cpu = path.cpu,
                   .also = others});
    const survey::Device* const unit =
        seen.elsewhere ? survey_.source_of(*seen.elsewhere) : nullptr;
    if (unit == nullptr) return false;
    explain([&](const Path& other) { return other.cpu == path.cpu; });

    Diagnosis& told = diagnosis("swapped-cpus");
    told.components.push_back(unit->name);
    told.saw += fmt::format("{}what CPU {} ran came out of {} ({}), which is described as CPU {}'s",
                            told.saw.empty() ? "" : "; ", number(path.cpu), unit->name,
                            unit->parent, number(*seen.elsewhere));
    told.expected = "each trace unit to trace the CPU that it is described with";
    told.cause = "the firmware gives trace units the wrong CPUs";
    told.fix += fmt::format("{}give {} to CPU {}", told.fix.empty() ? "" : ", and ", unit->node,
                            number(path.cpu));
    return true;
  }

  [[nodiscard]] int port_of(const Inlet& inlet) const {
    const auto& outputs = survey_.device(inlet.from)->outputs;
    return std::ranges::find(outputs, inlet.link, &survey::Connection::to)->to_port;
  }

  // For each other inlet of each link on the path, a CPU that opens it. The silent come first.
  [[nodiscard]] std::vector<std::pair<Inlet, Cpu>> neighbours(const Path& path) const {
    std::vector<std::pair<Inlet, Cpu>> found;
    std::set<Inlet> seen;
    for (const bool silent : {true, false}) {
      for (const TriedPath& other : tried_) {
        const Path& beside = *other.path;
        const bool fit = silent ? other.symptom == Symptom::kSilent : trace_flows(other.symptom);
        if (!fit || beside.cpu == path.cpu || beside.sink() != path.sink()) continue;
        const auto meeting = std::ranges::find_first_of(beside.devices, path.devices);
        const Inlet inlet{*meeting, *std::prev(meeting)};
        if (found.size() < kMostCompanions && seen.insert(inlet).second) {
          found.emplace_back(inlet, beside.cpu);
        }
      }
    }
    return found;
  }

  // A funnel passes trace only through the ports that some session has opened.
  bool uses_another_port(TriedPath& one) {
    if (one.symptom != Symptom::kSilent) return false;
    const Path& path = *one.path;
    const auto flows_with = [&](const CpuSet& others) {
      const Observation seen =
          run_trial({.purpose = fmt::format("CPU {}: to {}, with the ports of {} open",
                                            number(path.cpu), path.sink(), cpus_text(others)),
                     .cpu = path.cpu,
                     .sink = path.sink(),
                     .also = others});
      return std::ranges::count(seen.walks, Walk::kExact) > 0;  // the first may come before a sync
    };
    const std::vector<std::pair<Inlet, Cpu>> candidates = neighbours(path);
    CpuSet all;
    for (const auto& candidate : candidates) all.insert(candidate.second);
    if (all.empty() || !flows_with(all)) return false;
    for (const auto& [inlet, cpu] : candidates) {
      if (all.size() > 1 && !flows_with({cpu})) continue;
      tell_of_port({inlet.link, *std::prev(std::ranges::find(path.devices, inlet.link))}, inlet);
      return true;
    }
    return false;
  }

  void tell_of_port(const Inlet& described, const Inlet& real) {
    explain([&](const Path& other) {
      return other.passes(described.link) && other.passes(described.from);
    });
    Diagnosis& told = diagnosis("swapped-ports", described.link);
    if (told.components.empty()) told.components.push_back(described.link);
    told.components.push_back(described.from);
    told.saw += fmt::format(
        "{}{} is described on port {} of {}, but its trace passes only while port {} is open",
        told.saw.empty() ? "" : "; ", described.from, port_of(described), described.link,
        port_of(real));
    told.expected = "each path to work by itself";
    told.cause =
        "the firmware numbers the funnel's inputs wrongly. Sessions on all CPUs hide "
        "that, since they open every port";
    told.fix += told.fix.empty() ? fmt::format("in {}, link ", survey_.device(described.link)->node)
                                 : ", and ";
    told.fix += fmt::format("{} to input {}", survey_.device(described.from)->node, port_of(real));
  }

  const Means& means_;
  const survey::Survey& survey_;
  std::vector<TriedPath>& tried_;
  Diagnoses& found_;
  CpuSet unheard_;    // whose TRBE never interrupts
  CpuSet forgetful_;  // whose trace unit loses its registers
};

}  // namespace

void follow_up(const Means& means, std::vector<TriedPath>& tried, Diagnoses& found) {
  Investigator(means, tried, found).run();
}

}  // namespace auxrig::doctor
