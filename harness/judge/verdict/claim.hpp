// What one known failure has to say of one case.
#pragma once

#include "judge/verdict/known_failures.hpp"

namespace auxrig::judge {

class Claim {
 public:
  Claim(const KnownFailure& bug, const runfolder::Case& planned);

  // The three things that an excuse takes.
  [[nodiscard]] bool possible() const { return !sessions_.empty(); }  // the preconditions hold
  [[nodiscard]] bool software_has_it() const;
  [[nodiscard]] bool covers_result() const;

  [[nodiscard]] bool must_fail() const { return listed(false); }
  [[nodiscard]] bool intermittent() const { return listed(true); }

  // Whether the software is just what the file names, so that a pass shows the file to be stale.
  [[nodiscard]] bool is_exact() const;

  // Why the software is not taken to have it, as in "listed only for debian-6.1".
  [[nodiscard]] std::string why_not_software() const;

  // The findings that are the bug's own. None, unless its whole signature shows.
  [[nodiscard]] std::set<const Finding*> own_findings(const Findings& findings) const;

  // Those that may be, where no check could look for the signature.
  [[nodiscard]] std::set<const Finding*> likely_findings(const Result& result) const;

 private:
  [[nodiscard]] const std::string& stock() const;    // empty for the user's own build
  [[nodiscard]] const std::string& version() const;  // of the side that has the bug
  [[nodiscard]] bool names_software(const KnownFailure::Listing& listing) const;
  [[nodiscard]] bool listed(bool intermittent) const;
  [[nodiscard]] bool shows(const Finding& finding, const KnownFailure::Symptom& symptom) const;
  [[nodiscard]] bool may_follow(const Finding& finding, const Finding& cause) const;

  const KnownFailure& bug_;
  const runfolder::Case& planned_;
  std::set<std::string> sessions_;  // that meet the preconditions
};

}  // namespace auxrig::judge
