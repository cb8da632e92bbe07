#include "judge/judge.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "judge/blame.hpp"
#include "judge/ledger_witness.hpp"
#include "judge/noise_checks.hpp"
#include "judge/pmu_witnesses.hpp"
#include "judge/witnesses.hpp"
#include "os/error.hpp"

namespace auxrig::judge {
namespace {

// Empty for a real board, which keeps none.
board::BoardLog board_log_of(const runfolder::Folder& folder) {
  const fs::path file = folder.path() / board::kBoardLogName;
  return fs::exists(file) ? board::read_board_log(file) : board::BoardLog{};
}

// Calls the witnesses of one run in turn, as far as there is anything for them to see.
class Hearing {
 public:
  Hearing(const runfolder::Folder& folder, const runfolder::Case& planned, GoldenStore& goldens,
          Result& result)
      : folder_(folder),
        planned_(planned),
        ending_(folder.read_ending()),
        board_log_(board_log_of(folder)),
        goldens_(goldens),
        result_(result) {}

  void hold() {
    result_.seconds = ending_.seconds;
    std::optional<runfolder::Manifest> manifest;
    if (fs::exists(folder_.manifest_file())) manifest = folder_.read_manifest();
    if (fs::exists(folder_.kernel_log()) || fs::exists(folder_.console_log()))
      result_.witnesses.emplace_back("kernel");
    add(hear_kernel(folder_, planned_, manifest ? &*manifest : nullptr, ending_, board_log_));

    if (!ending_.error.empty() || ending_.board == runfolder::BoardEnd::kLost) {
      add({{"could-not-run", Evidence::kInconclusive,
            ending_.error.empty() ? "the board was lost" : ending_.error}});
      return;
    }
    if (ending_.board != runfolder::BoardEnd::kFinished) return;
    if (!manifest || !(manifest->complete || manifest->record_hung)) {
      add({{"timeout", Evidence::kSession,
            "the scenario ran out of time, though the kernel lives"}});
      return;
    }
    if (manifest->complete && planned_.machine.privileged && !fs::exists(folder_.kernel_log())) {
      throw BadInput(folder_.kernel_log().string() + ": it is missing");
    }
    skip_ = manifest->skip;
    if (skip_.empty()) skip_ = pmu_skip(folder_, planned_).value_or("");
    if (!skip_.empty()) return;
    hear_session(*manifest);
    for (const auto& entry : planned_.sessions) hear_extra_session(entry.first);
    // A session that fails leaves the others unfinished, so its own finding goes first.
    std::stable_partition(result_.findings.begin(), result_.findings.end(),
                          [](const Finding& finding) { return finding.check != "unfinished"; });
  }

  // Why the agent found the machine unfit, if it did.
  [[nodiscard]] const std::string& skip() const { return skip_; }

 private:
  void hear_extra_session(const std::string& name) {
    const runfolder::Folder folder = folder_.session(name);
    const runfolder::Case planned = planned_.of_session(name);
    const runfolder::Manifest manifest = folder.read_manifest();
    // Whatever stopped the steps before this session has been told already.
    if (manifest.record_command.empty() && !result_.findings.empty()) return;
    Result own;
    Hearing(folder, planned, goldens_, own).hear_session(manifest);
    for (Finding& finding : own.findings)
      finding.message.insert(0, fmt::format("session '{}': ", name));
    add(std::move(own.findings));
    result_.branches += own.branches;
    for (const std::string& witness : own.witnesses) {
      if (std::ranges::count(result_.witnesses, witness) == 0) result_.witnesses.push_back(witness);
    }
  }

  void hear_session(const runfolder::Manifest& manifest) {
    if (add(check_recording(folder_, planned_, manifest)) || planned_.expected.record_refusal)
      return;
    if (add(check_walks_ran(planned_, manifest))) return;
    if (planned_.plan.pmu != runfolder::kCoreSightPmu) return hear_pmu(folder_, ending_, result_);

    std::optional<DecodedRun> run;
    try {
      run.emplace(folder_);
    } catch (const BadInput& error) {
      add({{"unreadable-capture", Evidence::kSession, error.what()}});
      return;
    }
    judge_capture(*run);
  }

  // Whether there were any.
  bool add(Findings findings) {
    std::ranges::move(findings, std::back_inserter(result_.findings));
    return !findings.empty();
  }

  void judge_capture(const DecodedRun& run) {
    result_.witnesses.emplace_back("capture");
    const std::string& name = planned_.expected.golden;
    const Golden* golden = goldens_.find(name);
    if (golden == nullptr) {
      add({{"missing-golden", Evidence::kGolden,
            fmt::format("there is no golden '{}' in {}", name, goldens_.root().string())}});
      leave_pending_golden();
      return;
    }

    std::vector<ExpectedWalk> walks = expected_walks(run, *golden);
    add(check_scope(run, walks));
    const bool lossy = planned_.expected.loss.has_value();
    const Survivors survivors = lossy ? judge_loss(run, walks) : Survivors{};
    add(survivors.findings);
    const bool noisy = !lossy && is_noisy(planned_.machine);
    const Remains remains = noisy ? judge_noise(run, walks) : Remains{};
    add(remains.findings);
    result_.branches += remains.torn_branches;
    const WalkComparison comparison = compare_walks(walks, lossy   ? survivors.windows
                                                           : noisy ? remains.windows
                                                                   : run.windows);
    for (const inspect::Window* window : comparison.matched) {
      if (window != nullptr) result_.branches += window->steps.size();
    }
    add(check_paths(run, comparison));
    add(check_capture(run, board_log_));
    add(check_options(run, board_log_));
    add(check_sinks(run, comparison, board_log_));
    if (comparison.has(Mismatch::Kind::kDiverged)) leave_pending_golden();
    if (const auto truth = true_windows(run)) {
      result_.witnesses.emplace_back("truth");
      add(hear_truth(walks, comparison, *truth));
    }
    if (ending_.script && comparison.mismatches.empty()) {
      result_.witnesses.emplace_back("perf");
      // The paths are the same, but a divergence should point into this capture.
      for (std::size_t index = 0; index < walks.size(); ++index) {
        if (comparison.matched[index] != nullptr)
          walks[index].path = comparison.matched[index]->steps;
      }
      add(hear_perf(run, walks, ending_));
    }
  }

  void leave_pending_golden() const {
    if (access(folder_.path().c_str(), W_OK) != 0) return;
    write_file(folder_.pending_golden(), planned_.expected.golden + '\n');
  }

  const runfolder::Folder& folder_;
  const runfolder::Case& planned_;
  const runfolder::Ending ending_;
  const board::BoardLog board_log_;
  GoldenStore& goldens_;
  Result& result_;
  std::string skip_;
};

// Gives the reason to skip, if the agent found one.
std::string hear(const runfolder::Folder& folder, const runfolder::Case& planned,
                 GoldenStore& goldens, Result& result) {
  // Outside the try, since a bad golden is wrong for every result.
  if (!planned.expected.golden.empty()) goldens.find(planned.expected.golden);
  try {
    Hearing hearing(folder, planned, goldens, result);
    hearing.hold();
    if (hearing.skip().empty()) hear_ledger(folder, planned, result);
    return hearing.skip();
  } catch (const BadInput& error) {
    result.findings.push_back({"unreadable-evidence", Evidence::kInconclusive, error.what()});
    return {};
  }
}

// A refusal leaves nothing for any witness but the kernel to see.
void require_witnesses(const std::vector<std::string>& required, const runfolder::Case& planned,
                       Result& result) {
  if (!result.findings.empty() || planned.expected.record_refusal) return;
  for (const std::string& witness : required) {
    // The truth log is of CoreSight's trace, and no stock perf opens a PMCU capture.
    const bool impossible = (witness == "truth" && planned.plan.pmu != runfolder::kCoreSightPmu) ||
                            (witness == "perf" && planned.plan.pmu == "hisi_pmcu");
    if (impossible || std::ranges::count(result.witnesses, witness) > 0) continue;
    result.findings.push_back({"missing-witness", Evidence::kSession,
                               fmt::format("the required witness '{}' did not run", witness)});
  }
}

}  // namespace

Result unjudged(const runfolder::Case& planned) {
  return {.name = planned.name,
          .tags = planned.tags,
          .status = planned.skip.empty() ? Status::kNotRun : Status::kSkip,
          .message = planned.skip.empty() ? "the run ended before this scenario did" : planned.skip,
          .replay = planned.replay};
}

Judge::Judge(Standards standards)
    : standards_(std::move(standards)),
      goldens_(std::make_unique<GoldenStore>(standards_.goldens)) {}

Judge::~Judge() = default;

Result Judge::judge(const runfolder::Folder& folder) const {
  const runfolder::Case planned = folder.read_case();
  Result result = unjudged(planned);
  result.folder = folder.path();
  result.retried = fs::exists(folder.first_try());
  if (planned.skip.empty() && !fs::exists(folder.ending_file())) return result;

  // Missing hardware must not look green, nor hide behind the skips that it causes.
  for (const std::string& missing : planned.machine.missing) {
    result.findings.push_back({"missing-hardware", Evidence::kBoard, missing});
  }
  const std::string skip =
      planned.skip.empty() ? hear(folder, planned, *goldens_, result) : planned.skip;
  if (!skip.empty() && result.findings.empty()) {
    result.status = Status::kSkip;
    result.message = skip;
    return result;
  }
  require_witnesses(standards_.required_witnesses, planned, result);
  result.blame = assign_blame(result.findings);
  result.red = result.blame.has_value();
  result.status = result.red                ? Status::kFail
                  : result.findings.empty() ? Status::kPass
                                            : Status::kError;
  result.message = result.findings.empty() ? "" : result.findings.front().message;
  apply_known_failures(standards_.known_failures, planned, result);
  weigh_reruns(folder, planned, result,
               [this](const runfolder::Folder& rerun) { return judge(rerun); });
  return result;
}

}  // namespace auxrig::judge
