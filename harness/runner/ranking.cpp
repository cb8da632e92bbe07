#include "runner/ranking.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "os/text.hpp"
#include "runner/schedule.hpp"

namespace auxrig::runner {
namespace {

using coverage::Lines;

// Each board must load the changed modules once.
constexpr double kSecondsPerNewBoard = 2;

std::size_t count_new(const Lines& lines, const Lines& known) {
  std::size_t count = 0;
  for (const auto& [key, numbers] : lines) {
    for (const std::uint32_t line : numbers) count += coverage::contains(known, key, line) ? 0 : 1;
  }
  return count;
}

std::vector<std::size_t> cheapest_first(const std::vector<Job>& jobs) {
  std::vector<std::size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t job) {
    return std::pair(!is_quick(jobs[job]), cost_of(jobs[job].planned));
  });

  // Another form of the same scenario is less likely to find something than another scenario is.
  std::set<const scenario::Scenario*> begun;
  std::vector<bool> is_first(jobs.size());
  for (const std::size_t job : order) is_first[job] = begun.insert(jobs[job].scenario.get()).second;
  std::stable_partition(order.begin(), order.end(), [&](std::size_t job) { return is_first[job]; });
  return order;
}

// What sets a result apart, whatever code it runs: its board, options, views and kinds of step.
Lines traits_of(const runfolder::Case& planned) {
  Lines traits;
  const auto add = [&](std::string_view trait) {
    traits[planned.plan.pmu + ' ' + std::string(trait)].insert(0);
  };
  add(planned.machine.name);
  for (const std::string& option : planned.plan.record_options) {
    const std::string terms = replace_all(option, "/", ",");
    for (const std::string_view term : split(terms, ',')) add(term.substr(0, term.find('=')));
  }
  for (const std::string& view : planned.expected.views) add(view);
  for (const runfolder::Step& step : planned.plan.steps) {
    traits["steps"].insert(static_cast<std::uint32_t>(step.verb));
  }
  if (planned.expected.record_refusal) add(planned.expected.record_refusal->message);
  return traits;
}

}  // namespace

bool is_quick(const Job& job) { return std::ranges::count(job.planned.tags, "quick") > 0; }

std::vector<std::size_t> ranks_for_change(const std::vector<Job>& jobs,
                                          const std::vector<Reach>& reach) {
  std::vector<Lines> changed;
  std::vector<Lines> nearby;
  std::vector<Lines> traits;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    // A sweep is slow, and what only it runs of a file is far from the change.
    const bool is_sweep = jobs[job].planned.plan.has_sweep();
    changed.push_back(reach[job].changed);
    nearby.push_back(is_sweep ? Lines{} : reach[job].nearby);
    traits.push_back(is_sweep ? Lines{} : traits_of(jobs[job].planned));
  }

  std::vector<std::size_t> order = cheapest_first(jobs);
  auto next = order.begin();
  Lines covered;
  std::set<std::string> boards;
  for (const std::vector<Lines>* wanted : {&changed, &nearby, &traits}) {
    const auto gain = [&](std::size_t job) {
      const runfolder::Case& planned = jobs[job].planned;
      const double loading = boards.contains(planned.machine.name) ? 0 : kSecondsPerNewBoard;
      return static_cast<double>(count_new((*wanted)[job], covered)) /
             (1 + loading + cost_of(planned));
    };
    for (; next != order.end(); ++next) {
      std::vector<double> gains;
      std::transform(next, order.end(), std::back_inserter(gains), gain);
      const auto most = std::ranges::max_element(gains);
      if (*most == 0) break;
      const auto best = next + (most - gains.begin());
      coverage::add(covered, reach[*best].nearby);
      coverage::add(covered, traits[*best]);
      boards.insert(jobs[*best].planned.machine.name);
      std::rotate(next, best, best + 1);
    }
  }
  std::vector<std::size_t> ranks(jobs.size());
  for (std::size_t place = 0; place < order.size(); ++place) ranks[order[place]] = place;
  return ranks;
}

}  // namespace auxrig::runner
