#include "judge/verdict/known_failures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/checks/table.hpp"
#include "judge/verdict/blame.hpp"
#include "judge/verdict/claim.hpp"
#include "os/text.hpp"

namespace auxrig::judge {
namespace {

void name_bug(const KnownFailure& bug, Result& result) {
  if (std::ranges::count(result.known_failures, bug.name) == 0) {
    result.known_failures.push_back(bug.name);
  }
}

// A slip in one entry must not keep a lab's whole file from loading, so it is told here.
void note_misspelt_checks(const KnownFailure& bug, Result& result) {
  std::vector<std::string> names;
  for (const Check& check : all_checks()) names.emplace_back(check.name);
  for (const auto* symptoms : {&bug.signature, &bug.consequences}) {
    for (const KnownFailure::Symptom& symptom : *symptoms) {
      for (const std::string& check : symptom.checks) {
        if (find_check(check) != nullptr) continue;
        result.notes.push_back(fmt::format("the known failure {} names the check '{}'{}", bug.name,
                                           check, suggestion(check, names)));
      }
    }
  }
}

void note_likeness(const KnownFailure& bug, const Claim& claim, Result& result) {
  if (!claim.software_has_it()) {
    result.notes.push_back(fmt::format("this looks like the known failure {}, {}", bug.name,
                                       claim.why_not_software()));
  } else if (bug.board.empty()) {
    result.notes.push_back(
        fmt::format("this looks like the known failure {0}: {1} See `auxrig "
                    "explain {0}`",
                    bug.name, bug.about));
  }
}

void excuse_failure(const std::vector<KnownFailure>& known, const std::vector<Claim>& claims,
                    Result& result) {
  std::set<const Finding*> explained;
  std::vector<std::string> reasons;
  std::vector<std::size_t> alike;
  std::string unproven_race;
  for (std::size_t index = 0; index < known.size(); ++index) {
    const Claim& claim = claims[index];
    if (!claim.possible()) continue;
    const bool excuses = claim.software_has_it() && claim.covers_result();
    if (excuses) note_misspelt_checks(known[index], result);
    std::set<const Finding*> own = claim.own_findings(result.findings);
    if (excuses && own.empty()) {
      own = claim.likely_findings(result);
      if (!own.empty()) {
        result.notes.push_back(fmt::format(
            "this board cannot show the signature of {}, so its consequences stand for it",
            known[index].name));
        if (std::ranges::all_of(known[index].fails, &KnownFailure::Listing::intermittent)) {
          unproven_race = known[index].name;
        }
      }
    }
    if (excuses && !own.empty()) {
      explained.merge(own);
      name_bug(known[index], result);
      reasons.push_back(fmt::format("{}: {}", known[index].name, known[index].about));
    } else if (own.size() == result.findings.size()) {
      alike.push_back(index);
    }
  }

  // What a race does now and then, a new bug may do every time.
  if (explained.size() == result.findings.size() && !unproven_race.empty()) {
    result.status = Status::kError;
    result.red = false;
    result.blame.reset();
    result.message = fmt::format("{}; only --repeat can tell that from the known race {}",
                                 result.message, unproven_race);
    return;
  }
  if (explained.size() == result.findings.size()) {
    result.status = Status::kXfail;
    result.red = false;
    result.message = fmt::format("{}", fmt::join(reasons, " "));
    return;
  }
  for (const std::size_t index : alike) note_likeness(known[index], claims[index], result);
  if (explained.empty()) return;

  // What is new decides the status and the blame, and so comes first.
  Findings news;
  Findings old;
  for (const Finding& one : result.findings) (explained.contains(&one) ? old : news).push_back(one);
  result.blame = assign_blame(news);
  result.red = result.blame.has_value();
  result.status = result.red ? Status::kFail : Status::kError;
  result.message = fmt::format("beyond the known failure {}: {}",
                               fmt::join(result.known_failures, " and "), news.front().message);
  result.findings = std::move(news);
  result.findings.insert(result.findings.end(), old.begin(), old.end());
}

void question_pass(const std::vector<KnownFailure>& known, const std::vector<Claim>& claims,
                   Result& result) {
  for (std::size_t index = 0; index < known.size(); ++index) {
    const auto ran = [&](const std::string& check) {
      const auto outcome = std::ranges::find(result.checks, check, &CheckOutcome::name);
      return outcome == result.checks.end() || outcome->kind != CheckOutcome::Kind::kNotRun;
    };
    // A bug that nothing looked for has not gone.
    const bool looked = std::ranges::all_of(known[index].signature, [&](const auto& symptom) {
      return std::ranges::any_of(symptom.checks, ran);
    });
    if (!claims[index].must_fail() || !looked) continue;
    name_bug(known[index], result);
    result.red |= claims[index].is_exact();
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
  std::vector<Claim> claims;
  for (const KnownFailure& bug : known) claims.emplace_back(bug, planned);
  result.intermittent = std::ranges::any_of(claims, &Claim::intermittent);
  if (result.status == Status::kFail) {
    excuse_failure(known, claims, result);
  } else if (result.status == Status::kPass) {
    question_pass(known, claims, result);
  }
}

}  // namespace auxrig::judge
