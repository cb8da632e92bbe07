#include <fmt/core.h>

#include <algorithm>
#include <cinttypes>
#include <fstream>

#include "judge/address_windows.hpp"
#include "judge/cut_short.hpp"
#include "judge/noise_checks.hpp"
#include "judge/witnesses.hpp"
#include "os/error.hpp"

namespace auxrig::judge {
namespace {

bool is_cut_short(const DecodedRun& run, const Mismatch& mismatch) {
  if (mismatch.kind != Mismatch::Kind::kDiverged || run.traits.timestamped.empty()) return false;
  const Path path = mismatch.expected->path;
  const Path shown = mismatch.window->steps;
  return strays_before_overflow(path, shown, run.traits) || strays_between_records(path, shown);
}

Findings compare_samples(const DecodedRun& run, const fs::path& file,
                         const std::vector<ExpectedWalk>& walks, const Sides& sides) {
  AddressWindows seen(run);
  for (const BranchSample& sample : branch_samples(file))
    seen.add(sample.cpu, sample.tid, sample.from, sample.to);
  std::vector<Mismatch> mismatches = compare_walks(walks, seen.windows()).mismatches;
  // perf marks no gaps, so what it makes of the broken walks looks like more of them.
  if (run.planned.expected.loss || is_noisy(run.planned.machine)) {
    std::erase_if(mismatches,
                  [](const Mismatch& one) { return one.kind == Mismatch::Kind::kUnexpected; });
  }
  const auto rest =
      std::stable_partition(mismatches.begin(), mismatches.end(),
                            [&](const Mismatch& one) { return is_cut_short(run, one); });
  Findings findings = describe({mismatches.begin(), rest}, sides, Evidence::kDecoder);
  for (Finding& finding : findings) finding.check = fmt::format("{}cut-short", sides.check_prefix);
  std::ranges::move(describe({rest, mismatches.end()}, sides, Evidence::kDecoder),
                    std::back_inserter(findings));
  return findings;
}

std::optional<Finding> check_ended_well(const runfolder::PerfScript& script) {
  if (script.status && script.status->ok()) return std::nullopt;
  return Finding{"perf-script", Evidence::kDecoder,
                 "perf script " + (script.status ? script.status->describe() : "hung"),
                 script.errors};
}

std::optional<Finding> check_mixed_queue(const runfolder::Refusal& refusal,
                                         const std::optional<runfolder::PerfScript>& script) {
  if (!script) {
    return Finding{"unfinished", Evidence::kInconclusive, "no capture with a mixed queue was made"};
  }
  if (!script->status) return check_ended_well(*script);
  return check_refusal("perf script", refusal, *script->status, script->errors, Evidence::kDecoder);
}

Findings hear_view(const DecodedRun& run, const std::vector<ExpectedWalk>& walks,
                   const runfolder::Ending& ending, const std::string& view) {
  const auto shown = ending.views.find(view);
  if (shown != ending.views.end() && check_ended_well(shown->second)) {
    const std::optional<ExitStatus>& status = shown->second.status;
    return {{"perf-" + view, Evidence::kDecoder,
             fmt::format("perf's view '{}' {}", view, status ? status->describe() : "hung"),
             shown->second.errors}};
  }
  if (view != "timeless") {
    Findings findings = check_view(run, view);
    if (!findings.empty() && shown != ending.views.end())
      findings.front().detail = shown->second.errors;
    return findings;
  }
  return compare_samples(run, run.folder.view_output(view), walks,
                         {"perf-timeless-", "capture", "timeless decode"});
}

}  // namespace

// A branch sample is a line of `perf script -F tid,cpu,ip,addr`: "180 [002] aaaa10 => aaaa40".
// Where the trace pauses, as for an interrupt, perf gives 0 for the end that it cannot see.
std::vector<BranchSample> branch_samples(const fs::path& script_output) {
  std::ifstream in(script_output);
  if (!in) throw BadInput(with_errno(script_output.string()));
  std::vector<BranchSample> samples;
  for (std::string line; std::getline(in, line);) {
    std::int32_t tid = 0;
    std::uint32_t cpu = 0;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    if (std::sscanf(line.c_str(), "%" SCNd32 " [%" SCNu32 "] %" SCNx64 " => %" SCNx64, &tid, &cpu,
                    &from, &to) == 4) {
      samples.push_back({decode::Tid{tid}, Cpu{cpu}, from, to});
    }
  }
  return samples;
}

Findings hear_perf(const DecodedRun& run, const std::vector<ExpectedWalk>& walks,
                   const runfolder::Ending& ending) {
  Findings findings;
  if (const auto failed = check_ended_well(ending.script.value())) {
    findings.push_back(*failed);
  } else {
    findings = compare_samples(run, run.folder.script_output(), walks,
                               {"perf-", "capture", "output of perf script"});
    if (!findings.empty()) findings.front().detail += ending.script->errors;
    for (const std::string& view : run.planned.expected.views) {
      std::ranges::move(hear_view(run, walks, ending, view), std::back_inserter(findings));
    }
  }
  if (const auto& refusal = run.planned.expected.mixed_queue_refusal) {
    if (const auto failed = check_mixed_queue(*refusal, ending.mixed_queue_script)) {
      findings.push_back(*failed);
    }
  }
  return findings;
}

}  // namespace auxrig::judge
