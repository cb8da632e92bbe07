#include "judge/pmu_witnesses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/event_terms.hpp"
#include "judge/pmu_run.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::judge {
namespace {

using capture::AuxKind;
namespace aux_flag = capture::aux_flag;

constexpr PmuWitness kWitnesses[] = {
    {"arm_spe", AuxKind::kArmSpe, spe_views, hear_spe, hear_perf_on_spe},
    {"hisi_ptt", AuxKind::kHisiPtt, ptt_views, hear_ptt, hear_perf_on_ptt},
    {"hisi_pmcu", AuxKind::kHisiPmcu, pmcu_views, hear_pmcu, hear_perf_on_pmcu},
};

const PmuWitness& witness_of(const runfolder::Case& planned) {
  const auto* found = std::ranges::find(kWitnesses, planned.plan.pmu, &PmuWitness::pmu);
  if (found != std::end(kWitnesses)) return *found;
  throw BadInput(fmt::format("{}: no witness knows the PMU '{}'", planned.name, planned.plan.pmu));
}

// The capture's event must have each term that the recorder was given.
void check_terms(const PmuRun& run, Breaches& breaches) {
  const std::vector<std::string>& options = run.manifest.record_command;
  const auto event = std::ranges::find_if(
      options, [&](const std::string& word) { return word.starts_with(run.planned.plan.pmu); });
  if (event == options.end()) return;
  for (const std::string_view term : terms_of(*event)) {
    const std::size_t equals = term.find('=');
    const std::string_view name = term.substr(0, equals);
    const auto asked = equals == term.npos ? 1 : parse_number(term.substr(equals + 1), 10);
    if (!asked || !run.settings.contains(name) || run.setting(name) == *asked) continue;
    breaches.add("event-term", fmt::format("the event was to have {}, but was recorded with {:#x}",
                                           term, run.setting(name)));
  }
}

void check_flags(const PmuRun& run, Findings& findings) {
  const std::optional<runfolder::Loss>& loss = run.planned.expected.loss;
  const std::vector<std::string> wanted = loss ? loss->flags : std::vector<std::string>{};
  bool seen = wanted.empty();
  for (const auto& [flag, label] :
       {std::pair(aux_flag::kTruncated, "truncated"), std::pair(aux_flag::kPartial, "partial"),
        std::pair(aux_flag::kCollision, "collision")}) {
    if (!run.flagged(flag)) continue;
    // Real samples collide now and then, and a churn may outrun any recorder.
    const bool natural = flag == aux_flag::kCollision ? !run.planned.machine.emulated
                                                      : run.has_step(runfolder::Verb::kChurn);
    if (std::ranges::count(wanted, label) > 0) {
      seen = true;
    } else if (!natural) {
      const bool more_room_may_help = !loss && flag != aux_flag::kCollision;
      findings.push_back({more_room_may_help ? std::string(kFlaggedLoss) : "wrong-flag",
                          more_room_may_help ? Evidence::kInconclusive : Evidence::kSession,
                          fmt::format("an AUX record has the flag '{}'", label)});
    }
  }
  if (seen) return;
  findings.push_back({"loss-not-flagged", Evidence::kSession,
                      fmt::format("no AUX record has the flag '{}'", fmt::join(wanted, "' or '"))});
}

void hear_view(const PmuRun& run, const std::string& view, const runfolder::PerfScript& ended,
               Findings& findings) {
  if (!ended.status || !ended.status->ok()) {
    findings.push_back({"perf-" + view, Evidence::kDecoder,
                        fmt::format("perf {} in the view '{}'",
                                    ended.status ? ended.status->describe() : "hung", view),
                        ended.errors});
    return;
  }
  const std::string output = read_file(run.folder.view_output(view));
  std::ranges::move(witness_of(run.planned).hear_perf(run, view, output),
                    std::back_inserter(findings));
}

}  // namespace

Findings check_pmu_capture(const PmuRun& run) {
  const PmuWitness& witness = witness_of(run.planned);
  Findings findings;
  std::set<std::string_view> seen;
  for (const inspect::Finding& broken : run.checked.findings) {
    if (broken.severity == inspect::Severity::kBroken && seen.insert(broken.invariant).second) {
      findings.push_back({std::string(broken.invariant), Evidence::kSession, broken.describe(),
                          std::string(broken.meaning)});
    }
  }
  if (run.capture.aux_kind() != witness.kind || run.capture.aux_event() == nullptr) {
    findings.push_back({"wrong-pmu", Evidence::kSession,
                        fmt::format("the capture has no event for {} data; its AUX data is {}",
                                    name(witness.kind), name(run.capture.aux_kind()))});
    return findings;
  }
  if (run.pmus.empty()) {
    throw BadInput(run.folder.case_file().string() + ": its events name no PMU of its machine");
  }

  Breaches breaches;
  check_terms(run, breaches);
  const std::uint64_t least = run.planned.expected.least_records;
  if (run.checked.totals.records < least) {
    breaches.add("too-few-records", fmt::format("the capture has {} records, and needs {}",
                                                run.checked.totals.records, least));
  }
  std::ranges::move(witness.hear_capture(run), std::back_inserter(findings));
  std::ranges::move(breaches.findings(), std::back_inserter(findings));
  check_flags(run, findings);
  return findings;
}

std::vector<View> pmu_views(const runfolder::Case& planned) {
  return witness_of(planned).views(planned);
}

std::optional<std::string> pmu_skip(const runfolder::Folder& folder,
                                    const runfolder::Case& planned) {
  if (planned.plan.pmu != "hisi_pmcu" || planned.plan.recorder != "perf") return std::nullopt;
  // Such a perf opens the event as a counter, and so writes no AUXTRACE_INFO.
  try {
    if (capture::Capture::open(folder.capture()).aux_info) return std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;
  }
  return "this perf does not know PMCU: only the RFC's does";
}

void hear_pmu(const runfolder::Folder& folder, const runfolder::Ending& ending, Result& result) {
  std::optional<PmuRun> run;
  try {
    run.emplace(folder);
  } catch (const BadInput& error) {
    result.findings.push_back({"unreadable-capture", Evidence::kSession, error.what()});
    return;
  }
  result.witnesses.emplace_back("capture");
  if (run->planned.plan.pmu == "hisi_pmcu" && run->planned.machine.emulated) {
    result.notes.emplace_back("no kernel ships a PMCU driver, so this ran auxrig's stand-in");
  }
  Findings findings = check_pmu_capture(*run);
  if (findings.empty() && !ending.views.empty()) {
    result.witnesses.emplace_back("perf");
    for (const View& view : pmu_views(run->planned)) {
      const auto ended = ending.views.find(view.name);
      if (ended != ending.views.end()) hear_view(*run, view.name, ended->second, findings);
    }
  }
  std::ranges::move(findings, std::back_inserter(result.findings));
}

}  // namespace auxrig::judge
