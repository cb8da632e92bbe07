// The part of a run that is about the user's change: which scenarios to run for it, what of it they
// ran, and how they differ on its base.
#pragma once

#include <mutex>

#include "coverage/gcov.hpp"
#include "report/patch_verdict.hpp"
#include "runner/base_index.hpp"
#include "runner/change.hpp"
#include "runner/site.hpp"

namespace auxrig::runner {

struct TreeOutcome {
  std::set<std::string> new_faults;
  bool ran_on_twin = false;
};

// Compares a compiled device tree with its base's, whose path is empty if the tree is new. Gives
// nothing if neither has a trace device.
using TreeChecker =
    std::function<std::optional<TreeOutcome>(const fs::path& before, const fs::path& after)>;

class PatchTrial {
 public:
  // `site` is the virtual one that `choice` opens. This builds the base too.
  PatchTrial(Site& site, SiteChoice choice, const target::Progress& progress,
             std::chrono::seconds timeout);

  // Drops the jobs that are known not to reach the change. If none does, it keeps the quick ones.
  void choose(std::vector<Job>& jobs) const;

  // For each job, its place in the order to run them in.
  [[nodiscard]] std::vector<std::size_t> ranks(const std::vector<Job>& jobs) const;

  // Any thread may call these, in this order, for a job that has a verdict.
  void take_coverage(const Job& job, const runfolder::Folder& folder, bool is_well);
  void compare_with_base(const Job& job, const runfolder::Folder& folder);
  void take_perfs_coverage(const Job& job, const runfolder::Folder& folder);

  // For a search, which has more results than it can keep the lines of.
  [[nodiscard]] coverage::Lines perfs_lines(const Job& job, const runfolder::Folder& folder) const;
  void take_lines(const std::string& result, const coverage::Lines& lines);

  [[nodiscard]] Site& base() const { return *base_; }
  [[nodiscard]] const Change& change() const { return change_; }
  [[nodiscard]] bool loads_change(const board::Spec& board) const;
  [[nodiscard]] coverage::Lines changed_lines() const;
  [[nodiscard]] std::vector<const coverage::Function*> changed_functions() const;
  [[nodiscard]] const coverage::Gcov& perf_code() const { return perf_code_; }
  [[nodiscard]] report::PatchVerdict verdict() const;
  void check_trees(const TreeChecker& check, report::PatchVerdict& verdict) const;

 private:
  [[nodiscard]] bool is_under_test_throughout(const Job& job) const;
  [[nodiscard]] bool may_reach(const Job& job) const;
  [[nodiscard]] Behaviour behaviour_on(Site& site, const Job& job) const;
  [[nodiscard]] Behaviour base_behaviour(const Job& job) const;
  [[nodiscard]] report::PatchVerdict::File marked(const target::ChangedFile& file) const;

  Site& site_;
  const std::unique_ptr<Site> base_;
  const std::chrono::seconds timeout_;
  const Build& build_;
  const Change change_;
  const BaseIndex index_;
  const coverage::Gcov perf_code_;

  std::mutex mutex_;                            // covers the rest
  std::map<std::string, coverage::Lines> ran_;  // by result
  std::set<std::string> reached_;               // the results that ran some of the change
  std::uint32_t compared_ = 0;
  std::map<Difference, std::set<std::string>> differences_;  // with the results that show each
};

}  // namespace auxrig::runner
