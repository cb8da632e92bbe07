#include "doctor/paths.hpp"

#include <fmt/format.h>

#include "doctor/follow_up.hpp"
#include "os/error.hpp"
#include "survey/routes.hpp"

namespace auxrig::doctor {
namespace {

constexpr int kTriesAfterLoss = 3;

class PathTrier {
 public:
  PathTrier(const Experiment& experiment, Examination& examination)
      : experiment_(experiment),
        examination_(examination),
        survey_(examination.survey),
        whole_cpus_(may_trace_cpus(survey_.rights)),
        // A per-thread session powers up every path, and perf reads every trace unit for it.
        may_follow_threads_(examination.count(Outcome::kExcluded) == 0) {}

  void run() {
    try {
      for (Path& path : examination_.paths) {
        if (path.outcome != Outcome::kNotTried || !path.note.empty()) continue;
        if (whole_cpus_ || may_follow_threads_) {
          try_path(path);
        } else {
          path.note = "only a per-CPU session keeps clear of excluded devices, and it needs root";
        }
      }
      if (whole_cpus_) {
        follow_up({survey_, experiment_, may_follow_threads_, perf_fails_}, tried_,
                  examination_.diagnoses);
      }
    } catch (const CannotRun& error) {
      examination_.stopped = error.what();
    }
    for (Diagnosis& diagnosis : explain_by_elimination(survey_, tried_)) add(std::move(diagnosis));
    for (const TriedPath& tried : tried_) pass_on_remarks(tried);
  }

 private:
  void add(Diagnosis diagnosis) { examination_.diagnoses.push_back(std::move(diagnosis)); }

  void attempt(const Trial& trial, TriedPath& tried) {
    tried.seen = experiment_(trial);
    tried.symptom = symptom_of(tried.seen);
    const bool unclear = tried.symptom == Symptom::kLossy || tried.symptom == Symptom::kNoVerdict;
    Path& path = *tried.path;
    path.outcome = tried.symptom == Symptom::kNone ? Outcome::kWorks
                   : unclear                       ? Outcome::kUnclear
                                                   : Outcome::kFails;
    path.note = tried.symptom == Symptom::kNone ? "" : describe(tried.symptom);
  }

  void try_path(Path& path) {
    const std::string route =
        fmt::format("CPU {}: {}", number(path.cpu), fmt::join(path.devices, " > "));
    Trial trial{.purpose = route,
                .cpu = path.cpu,
                .sink = path.sink(),
                .per_thread = !whole_cpus_,
                .native = perf_fails_};
    TriedPath fresh{.path = &path};
    attempt(trial, fresh);  // a path that could not be tried must clear no device of suspicion
    TriedPath& tried = tried_.emplace_back(std::move(fresh));

    if (tried.symptom == Symptom::kRefused && !trial.native && !survey_.perf.version.empty()) {
      const std::string refusal = tried.seen.detail;
      trial.purpose = route + ", without perf";
      trial.native = true;
      attempt(trial, tried);
      if (tried.symptom != Symptom::kRefused) blame_perf(route, refusal);
    }
    for (int tries = 1; tried.symptom == Symptom::kLossy && tries < kTriesAfterLoss; ++tries) {
      // A per-thread session leaves out the other tasks, which may be what fills the sink.
      trial.per_thread = trial.per_thread || (may_follow_threads_ && tries + 1 == kTriesAfterLoss);
      trial.purpose = route + (trial.per_thread ? ", per thread" : ", again");
      attempt(trial, tried);
    }
    const bool once_is_enough = tried.symptom == Symptom::kNone ||
                                tried.symptom == Symptom::kHang || tried.symptom == Symptom::kLossy;
    if (once_is_enough || !confirmed_.insert(tried.symptom).second) return;

    // A symptom must show twice, on one path or two, before anything is blamed for it.
    const Symptom first = tried.symptom;
    trial.purpose = route + ", again";
    attempt(trial, tried);
    if (tried.symptom != Symptom::kNone) return;
    confirmed_.erase(first);
    add({.check = "intermittent",
         .severity = Severity::kWarning,
         .components = path.devices,
         .saw = fmt::format("from CPU {} to {}, {}; a second try was exact", number(path.cpu),
                            path.sink(), describe(first)),
         .expected = "the same each time",
         .cause = "a device that is slow to power up, or another trace session",
         .fix = "run again a few times with --out DIR, and compare the captures"});
  }

  void blame_perf(const std::string& route, const std::string& refusal) {
    perf_fails_ = true;
    add({.check = "perf-refuses",
         .severity = Severity::kWarning,
         .components = {"perf"},
         .saw = fmt::format("perf would not record {}: {}", route, refusal),
         .expected = "a recording, since the kernel accepts the same session from auxrig",
         .cause = "this perf lacks CoreSight support, is too old, or asks for a feature that the "
                  "trace unit lacks",
         .fix = "use the perf of this kernel's tree. The remaining paths were tried without perf"});
  }

  // The path works, so what else the judge saw is the software's doing.
  void pass_on_remarks(const TriedPath& tried) {
    if (tried.symptom != Symptom::kNone) return;
    const auto tell = [&](const std::string& text, const char* check, const char* cause) {
      if (!told_.insert(check).second) return;
      add({.check = check,
           .severity = Severity::kWarning,
           .components = {"kernel"},
           .saw = fmt::format("from CPU {} to {} the trace is exact, but: {}",
                              number(tried.path->cpu), tried.path->sink(), text),
           .expected = "a clean session",
           .cause = cause,
           .fix = "`auxrig run` on this machine tells known bugs from new ones"});
    };
    for (const std::string& line : tried.seen.complaints) {
      tell(line, "kernel-complaint", "a bug in the driver, or a device that answers it late");
    }
    for (const std::string& remark : tried.seen.remarks) {
      tell(remark, "flawed-capture", "a bug in the driver or the recorder");
    }
  }

  const Experiment& experiment_;
  Examination& examination_;
  const survey::Survey& survey_;
  const bool whole_cpus_;
  const bool may_follow_threads_;
  bool perf_fails_ = false;
  std::vector<TriedPath> tried_;
  std::set<Symptom> confirmed_;
  std::set<std::string> told_;
};

}  // namespace

bool may_trace_cpus(const survey::Rights& rights) {
  return rights.perfmon || rights.paranoid.value_or(1) <= 0;
}

std::vector<Path> list_paths(const survey::Survey& survey,
                             const std::vector<std::string>& excluded) {
  std::vector<Path> paths;
  for (const survey::Processor& processor : survey.processors) {
    const survey::Device* const source = survey.source_of(processor.cpu);
    if (source == nullptr) continue;
    const survey::Device* const usual = survey::default_sink(survey, *source);
    for (const survey::Route& route : survey::routes_from(survey, *source)) {
      Path& path =
          paths.emplace_back(Path{.cpu = processor.cpu, .is_default = route.back() == usual});
      if (!processor.online) path.note = "the CPU is offline";
      for (const survey::Device* const device : route) {
        path.devices.push_back(device->name);
        if (std::ranges::any_of(excluded,
                                [&](const auto& word) { return device->is_called(word); })) {
          path.outcome = Outcome::kExcluded;
          path.note = device->name + " is excluded";
        } else if (device->in_use && path.note.empty()) {
          path.note = device->name + " is in use through sysfs";
        }
      }
    }
  }
  return paths;
}

void try_paths(const Experiment& experiment, Examination& examination) {
  PathTrier(experiment, examination).run();
}

}  // namespace auxrig::doctor
