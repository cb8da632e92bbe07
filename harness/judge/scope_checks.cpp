// Whether the trace keeps to the exception levels and the addresses that the event asked for.
#include <fmt/core.h>

#include <algorithm>

#include "inspect/divergence.hpp"
#include "judge/witnesses.hpp"
#include "os/error.hpp"

namespace auxrig::judge {
namespace {

void check_levels(const DecodedRun& run, Findings& findings) {
  const runfolder::Expected& expected = run.planned.expected;
  const TraceTraits& traits = run.traits;
  if (expected.user_only && traits.first_in_kernel) {
    findings.push_back(
        {"kernel-in-user-trace", Evidence::kSession,
         "a user-only trace holds kernel code: " + inspect::describe(*traits.first_in_kernel)});
  }
  if (expected.kernel_only && traits.first_in_user) {
    findings.push_back(
        {"user-in-kernel-trace", Evidence::kSession,
         "a kernel-only trace holds user code: " + inspect::describe(*traits.first_in_user)});
  }
  // Every walk ends in a system call.
  const bool must_enter = expected.kernel_only || (!expected.user_only && !run.windows.empty());
  if (must_enter && !traits.first_in_kernel) {
    findings.push_back({"no-kernel-trace", Evidence::kSession,
                        "the event asks for kernel trace, and there is none"});
  }
  if (expected.kernel_code && traits.kernel_gap) {
    findings.push_back({"kernel-not-followed", Evidence::kSession,
                        "the kernel's image is in the capture, yet its trace cannot be followed: " +
                            inspect::describe(*traits.kernel_gap)});
  }
}

const decode::Symbol& symbol_named(const DecodedRun& run, const std::string& name) {
  if (const decode::Symbol* symbol = run.workload.symbol_named(name)) return *symbol;
  throw BadInput(
      fmt::format("{}: the filter's symbol '{}' is not there", run.workload.path(), name));
}

Finding unfiltered(const decode::Origin& origin, const decode::Location& place) {
  return {"filter-ignored", Evidence::kSession,
          fmt::format("the filter shuts out {}, yet it is traced: {}", place.label(),
                      inspect::describe(origin))};
}

void check_start_and_stop(const DecodedRun& run, const runfolder::Filter& filter,
                          Findings& findings) {
  const std::uint64_t start = symbol_named(run, filter.start).start;
  const std::uint64_t stop = symbol_named(run, filter.stop).start;
  std::map<decode::Tid, bool> started;
  for (const auto& [origin, range] : run.tape.ranges) {
    const std::uint64_t first = range.start.image_address;
    if (!started[origin.tid] && first != start) {
      return findings.push_back(unfiltered(origin, range.start));
    }
    started[origin.tid] = stop < first || stop >= first + (range.end - range.start.address);
  }
}

// The branches that stay inside the range must be there for each walk, in order.
void check_range(const DecodedRun& run, const std::string& name,
                 const std::vector<ExpectedWalk>& walks, Findings& findings) {
  const auto inside = [&](const decode::Location& place) {
    return place.symbol() != nullptr && place.symbol()->name == name;
  };
  for (const auto& [origin, range] : run.tape.ranges) {
    if (!inside(range.start)) return findings.push_back(unfiltered(origin, range.start));
  }
  const auto kept = [&](std::span<const inspect::Step> path) {
    std::string text;
    for (const inspect::Step& step : path) {
      if (inside(step.branch.from) && inside(step.branch.to)) text += step.canonical() + '\n';
    }
    return text;
  };
  const std::string traced = kept(run.tape.branches);
  std::size_t position = 0;
  for (const ExpectedWalk& expected : walks) {
    if (!expected.walk.traced) continue;
    const std::string wanted = kept(expected.path);
    position = traced.find(wanted, position);
    if (position == std::string::npos) {
      return findings.push_back(
          {"filtered-walk", Evidence::kSession,
           fmt::format("the capture lacks the branches in {} of the walk of seed {}", name,
                       expected.walk.seed)});
    }
    position += wanted.size();
  }
}

}  // namespace

Findings check_scope(const DecodedRun& run, std::vector<ExpectedWalk>& walks) {
  Findings findings;
  check_levels(run, findings);
  const std::optional<runfolder::Filter>& filter = run.planned.expected.filter;
  if (filter && filter->range.empty()) {
    check_start_and_stop(run, *filter, findings);
  } else if (filter) {
    check_range(run, symbol_named(run, filter->range).name, walks, findings);
    for (ExpectedWalk& expected : walks) expected.walk.traced = false;
  }
  return findings;
}

}  // namespace auxrig::judge
