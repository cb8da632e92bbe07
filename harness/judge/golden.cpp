#include "judge/golden.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "config/table.hpp"
#include "judge/golden_folder.hpp"
#include "judge/witnesses.hpp"
#include "os/error.hpp"

namespace auxrig::judge {

Golden::Golden(const runfolder::Folder& folder) : run_(folder) {
  const std::vector<runfolder::Walk> walks = run_.planned.plan.walks();
  std::map<std::pair<std::optional<Cpu>, decode::Tid>, std::deque<const inspect::Window*>> lanes;
  for (const inspect::Window& window : run_.windows) {
    lanes[{window.first.cpu, window.first.tid}].push_back(&window);
  }
  for (std::size_t index = 0; index < walks.size(); ++index) {
    const runfolder::Walk& walk = walks[index];
    if (!walk.traced) continue;
    const bool reported = index < run_.manifest.walks.size();
    auto& lane =
        lanes[{walk.cpu, reported ? decode::Tid{run_.manifest.walks[index].tid} : capture::kNoTid}];
    if (lane.empty() || !lane.front()->closed) {
      throw BadInput(fmt::format("{}: the walk of seed {} on CPU {} is not whole",
                                 folder.capture().string(), walk.seed, number(walk.cpu)));
    }
    paths_.try_emplace(walk.seed, lane.front()->steps);
    lane.pop_front();
  }
}

std::unique_ptr<Golden> Golden::load(const fs::path& folder) {
  const config::Value approved =
      config::Table::load(folder / kApprovalFile, {"paths"}).get("paths");
  auto golden = std::make_unique<Golden>(runfolder::Folder(folder));
  if (golden->digest() != approved.text()) {
    approved.fail("perf.data no longer decodes to the paths that were approved");
  }
  return golden;
}

std::span<const inspect::Step> Golden::path(std::uint32_t seed) const {
  const auto found = paths_.find(seed);
  if (found == paths_.end()) {
    throw BadInput(fmt::format("{}: no walk of seed {}", run_.folder.capture().string(), seed));
  }
  return found->second;
}

std::string Golden::digest() const {
  Digest digest;
  for (const auto& [seed, path] : paths_) {
    digest.mix(std::to_string(seed));
    for (const inspect::Step& step : path) digest.mix(step.canonical());
  }
  return digest.text();
}

Findings Golden::objections() const {
  const std::optional<std::vector<inspect::Window>> truth = true_windows(run_);
  if (!truth) {
    return {
        {"no-truth", Evidence::kGolden, "the run has no truth log: record it on a virtual board"}};
  }
  const std::vector<ExpectedWalk> walks = expected_walks(run_, *this);
  Findings findings = describe(compare_walks(walks, *truth).mismatches,
                               {"truth-", "capture", "executed code"}, Evidence::kGolden);
  std::ranges::move(check_capture(run_), std::back_inserter(findings));
  return findings;
}

void Golden::save(const fs::path& destination) const {
  store_golden(run_.folder, destination,
               fmt::format("# A digest of the decoded paths, which equalled the executed code.\n"
                           "format = 1\npaths = \"{}\"\n",
                           digest()));
}

const Golden* GoldenStore::find(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Golden>& golden = loaded_[name];
  if (!golden && fs::exists(root_ / name)) golden = Golden::load(root_ / name);
  return golden.get();
}

}  // namespace auxrig::judge
