#include "judge/known_failures.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "judge/blame.hpp"
#include "os/text.hpp"

namespace auxrig::judge {
namespace {

using Listing = KnownFailure::Listing;
using Symptom = KnownFailure::Symptom;

bool any_matches(const std::vector<std::string>& globs, const std::string& name) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

bool shows(const Finding& finding, const Symptom& symptom) {
  const std::string text = finding.message + '\n' + finding.detail;
  return std::ranges::count(symptom.checks, finding.check) > 0 &&
         (!symptom.cpus || std::ranges::includes(*symptom.cpus, finding.cpus)) &&
         std::ranges::any_of(symptom.says, [&](const std::string& phrase) {
           return text.find(phrase) != std::string::npos;
         });
}

bool shows_signature(const Findings& findings, const KnownFailure& bug) {
  return std::ranges::all_of(bug.signature, [&](const Symptom& symptom) {
    return std::ranges::any_of(findings, [&](const Finding& one) { return shows(one, symptom); });
  });
}

bool explains(const KnownFailure& bug, const Finding& finding) {
  const auto is_it = [&](const Symptom& symptom) { return shows(finding, symptom); };
  return std::ranges::any_of(bug.signature, is_it) || std::ranges::any_of(bug.consequences, is_it);
}

std::size_t raw_cpus_traced(const runfolder::Case& planned) {
  CpuSet cpus;
  for (const runfolder::Walk& walk : planned.plan.walks()) {
    const auto cpu = planned.machine.cpus.find(walk.cpu);
    if (walk.traced && cpu != planned.machine.cpus.end() && cpu->second.raw())
      cpus.insert(walk.cpu);
  }
  return cpus.size();
}

// What one known failure has to say of one case.
class Claim {
 public:
  Claim(const KnownFailure& bug, const runfolder::Case& planned) : bug_(bug), planned_(planned) {}

  [[nodiscard]] bool must_fail() const {
    return listed([](const Listing& listing) { return !listing.intermittent; });
  }

  [[nodiscard]] bool intermittent() const {
    return listed([](const Listing& listing) { return listing.intermittent; });
  }

  [[nodiscard]] bool may_fail() const {
    const bool has_bug = std::ranges::any_of(
        bug_.fails, [&](const Listing& listing) { return covers_software(listing); });
    return possible() && raw_cpus_traced(planned_) >= bug_.raw_cpus &&
           (must_fail() || intermittent() ||
            ((has_bug || stock().empty()) && any_matches(bug_.may_fail, planned_.name)));
  }

  // Whether the software is just what the file names, so that a pass shows the file to be stale.
  [[nodiscard]] bool is_exact() const {
    const runfolder::Software& software = planned_.software;
    const bool patched = bug_.in_perf ? software.perf_patched : software.kernel_patched;
    return !patched && (!bug_.board.empty() || !stock().empty());
  }

  // The kernels on which the file says that this very result fails.
  [[nodiscard]] std::vector<std::string> listed_on() const {
    std::vector<std::string> kernels;
    for (const Listing& listing : bug_.fails) {
      if (!possible() || !any_matches(listing.results, planned_.name)) continue;
      kernels.insert(kernels.end(), listing.on.begin(), listing.on.end());
    }
    return kernels;
  }

 private:
  // Empty for the user's own build, which may have any bug of any stock one.
  [[nodiscard]] const std::string& stock() const {
    return bug_.in_perf ? planned_.software.stock_perf : planned_.software.stock_kernel;
  }

  [[nodiscard]] bool possible() const {
    const auto records_so = [&](const auto& session) {
      return session.second.plan.recorder == bug_.recorder;
    };
    return (bug_.board.empty() || bug_.board == planned_.machine.name) &&
           (bug_.recorder.empty() || bug_.recorder == planned_.plan.recorder ||
            std::ranges::any_of(planned_.sessions, records_so));
  }

  [[nodiscard]] bool covers_software(const Listing& listing) const {
    if (bug_.board.empty()) return stock().empty() || std::ranges::count(listing.on, stock()) > 0;
    return any_matches(listing.on, stock()) ||
           any_matches(listing.on, planned_.software.kernel_version);
  }

  [[nodiscard]] bool listed(bool (*of_kind)(const Listing&)) const {
    return possible() && std::ranges::any_of(bug_.fails, [&](const Listing& listing) {
             return of_kind(listing) && covers_software(listing) &&
                    any_matches(listing.results, planned_.name);
           });
  }

  const KnownFailure& bug_;
  const runfolder::Case& planned_;
};

void name_bug(const KnownFailure& bug, Result& result) {
  if (std::ranges::count(result.known_failures, bug.name) == 0) {
    result.known_failures.push_back(bug.name);
  }
}

// No list of checks or kernels is kept, so a slip in a file is caught where it matters: here.
void note_near_miss(const KnownFailure& bug, const Claim& claim, Result& result) {
  if (!claim.may_fail()) {
    const std::vector<std::string> kernels = claim.listed_on();
    const auto explained = [&](const Finding& finding) { return explains(bug, finding); };
    if (kernels.empty() || !shows_signature(result.findings, bug) ||
        !std::ranges::all_of(result.findings, explained)) {
      return;
    }
    result.notes.push_back(fmt::format("this looks like the known failure {}, listed only for {}",
                                       bug.name, fmt::join(kernels, " and ")));
    return;
  }
  for (const auto* symptoms : {&bug.signature, &bug.consequences}) {
    for (const Symptom& symptom : *symptoms) {
      for (const Finding& finding : result.findings) {
        if (std::ranges::count(symptom.checks, finding.check) > 0) continue;
        if (const auto misspelt = closest_word(finding.check, symptom.checks)) {
          result.notes.push_back(
              fmt::format("the known failure {} names the check '{}'; did you mean '{}'?", bug.name,
                          *misspelt, finding.check));
        }
      }
    }
  }
}

void excuse_failure(const std::vector<KnownFailure>& known, const runfolder::Case& planned,
                    Result& result) {
  Findings unexplained = result.findings;
  std::vector<std::string> reasons;
  for (const KnownFailure& bug : known) {
    if (!Claim(bug, planned).may_fail() || !shows_signature(result.findings, bug)) continue;
    std::erase_if(unexplained, [&](const Finding& finding) { return explains(bug, finding); });
    name_bug(bug, result);
    reasons.push_back(fmt::format("{}: {}", bug.name, bug.about));
  }
  if (!reasons.empty() && unexplained.empty()) {
    result.status = Status::kXfail;
    result.red = false;
    result.message = fmt::format("{}", fmt::join(reasons, " "));
    return;
  }
  if (!reasons.empty()) {
    // What is new decides the blame, and so comes first.
    if (const std::optional<Blame> blame = assign_blame(unexplained)) {
      result.blame = blame;
      std::stable_partition(
          result.findings.begin(), result.findings.end(),
          [&](const Finding& finding) { return finding.message == unexplained.front().message; });
    }
    result.message =
        fmt::format("beyond the known failure {}: {}", fmt::join(result.known_failures, " and "),
                    unexplained.front().message);
  }
  for (const KnownFailure& bug : known) note_near_miss(bug, Claim(bug, planned), result);
}

void question_pass(const std::vector<KnownFailure>& known, const runfolder::Case& planned,
                   Result& result) {
  for (const KnownFailure& bug : known) {
    const Claim claim(bug, planned);
    if (!claim.must_fail()) continue;
    name_bug(bug, result);
    result.red |= claim.is_exact();
  }
  if (result.known_failures.empty()) return;
  result.status = Status::kXpass;
  result.message =
      fmt::format("{} did not show{}", fmt::join(result.known_failures, " and "),
                  result.red ? ", though it is listed for this very software: update its file"
                             : " in this build");
}

}  // namespace

void apply_known_failures(const std::vector<KnownFailure>& known, const runfolder::Case& planned,
                          Result& result) {
  result.intermittent = std::ranges::any_of(
      known, [&](const KnownFailure& bug) { return Claim(bug, planned).intermittent(); });
  if (result.status == Status::kFail) {
    excuse_failure(known, planned, result);
  } else if (result.status == Status::kPass) {
    question_pass(known, planned, result);
  }
}

}  // namespace auxrig::judge
