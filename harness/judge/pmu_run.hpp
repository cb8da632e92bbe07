// A run folder of SPE, PTT or PMCU, and what each PMU's witnesses must provide.
#pragma once

#include <map>

#include "inspect/check.hpp"
#include "inspect/event_settings.hpp"
#include "judge/result.hpp"
#include "judge/views.hpp"

namespace auxrig::judge {

struct PmuRun {
  explicit PmuRun(const runfolder::Folder& run_folder);  // throws BadInput

  void decode(decode::Listener& listener) const;

  // A term of the event as it was recorded. check_pmu_capture() holds those to the plan.
  [[nodiscard]] std::uint64_t setting(std::string_view term) const;
  [[nodiscard]] bool flagged(std::uint64_t aux_flags) const;  // any of them, on any AUX record
  [[nodiscard]] bool has_step(runfolder::Verb verb) const;

  const runfolder::Folder folder;
  const runfolder::Case planned;
  const runfolder::Manifest manifest;
  const capture::Capture capture;
  const inspect::Settings settings;
  mutable decode::ImageStore images;
  const inspect::CheckResult checked;
  std::vector<runfolder::Pmu> pmus;  // those that the plan's events name
};

// Keeps the first breach of each check, and counts the rest.
class Breaches {
 public:
  explicit Breaches(Evidence evidence = Evidence::kSession) : evidence_(evidence) {}

  void add(std::string_view check, const decode::Origin& origin, const std::string& what);
  void add(std::string_view check, const std::string& what);

  [[nodiscard]] Findings findings() const;

 private:
  const Evidence evidence_;
  std::vector<std::pair<Finding, std::uint64_t>> tallies_;
};

struct PmuWitness {
  std::string_view pmu;  // as in Plan::pmu
  capture::AuxKind kind;
  std::vector<View> (*views)(const runfolder::Case& planned);
  Findings (*hear_capture)(const PmuRun& run);
  // Given what perf printed for one of the views, and only if the capture is right.
  Findings (*hear_perf)(const PmuRun& run, const std::string& view, std::string_view output);
};

Findings hear_spe(const PmuRun& run);
std::vector<View> spe_views(const runfolder::Case& planned);
Findings hear_perf_on_spe(const PmuRun& run, const std::string& view, std::string_view output);

Findings hear_ptt(const PmuRun& run);
std::vector<View> ptt_views(const runfolder::Case& planned);
Findings hear_perf_on_ptt(const PmuRun& run, const std::string& view, std::string_view output);

Findings hear_pmcu(const PmuRun& run);
std::vector<View> pmcu_views(const runfolder::Case& planned);
Findings hear_perf_on_pmcu(const PmuRun& run, const std::string& view, std::string_view output);

// All that is wrong with the capture: what holds for any of the three, then its own PMU's checks.
Findings check_pmu_capture(const PmuRun& run);

// The word as a whole number, or nothing.
std::optional<std::uint64_t> parse_number(std::string_view word, int base);

}  // namespace auxrig::judge
