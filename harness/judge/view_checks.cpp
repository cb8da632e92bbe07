// perf's other ways of showing a capture, each against auxrig's decode of it.
#include <fmt/core.h>

#include <algorithm>
#include <cinttypes>

#include "judge/address_windows.hpp"
#include "judge/edge.hpp"
#include "judge/sample_fields.hpp"
#include "judge/views.hpp"
#include "judge/witnesses.hpp"
#include "os/text.hpp"

namespace auxrig::judge {
namespace {

using Complaint = std::optional<std::string>;
using Lines = std::vector<std::string_view>;

// Every Nth instruction that a CPU ran is a sample.
Complaint check_instructions(const DecodedRun& run, const Lines& lines) {
  std::map<std::uint32_t, std::vector<std::uint64_t>> samples;
  for (const std::string_view line : lines) {
    std::uint32_t cpu = 0;
    std::uint64_t address = 0;
    if (std::sscanf(std::string(line).c_str(), " [%" SCNu32 "] %" SCNx64, &cpu, &address) == 2) {
      samples[cpu].push_back(address);
    }
  }
  std::map<std::uint32_t, std::uint64_t> executed;
  for (const auto& [origin, range] : run.tape.ranges) {
    const std::uint32_t cpu = number(origin.cpu.value_or(Cpu{}));
    for (std::uint64_t at = range.start.address; at < range.end; at += kInstructionBytes) {
      if (++executed[cpu] % kInstructionPeriod != 0) continue;
      const std::size_t index = executed[cpu] / kInstructionPeriod - 1;
      if (index < samples[cpu].size() && samples[cpu][index] == at) continue;
      return fmt::format("sample {} of CPU {} should be at {:#x}, in the range from {}", index + 1,
                         cpu, at, range.start.label());
    }
  }
  for (const auto& [cpu, addresses] : samples) {
    if (addresses.size() == executed[cpu] / kInstructionPeriod) continue;
    return fmt::format("CPU {} ran {} instructions, yet has {} samples", cpu, executed[cpu],
                       addresses.size());
  }
  return std::nullopt;
}

// The oldest branch first. perf prints each as "0xFROM/0xTO/flags".
std::vector<Edge> stack_of(std::string_view line) {
  std::vector<Edge> stack;
  for (const std::string_view word : split(line, ' ')) {
    Edge edge;
    if (std::sscanf(std::string(word).c_str(), "0x%" SCNx64 "/0x%" SCNx64, &edge.first,
                    &edge.second) == 2) {
      stack.insert(stack.begin(), edge);
    }
  }
  return stack;
}

// A stack is branches that were taken one after another. It may also hold exceptions, which
// interrupt that.
Complaint check_stacks(const DecodedRun& run, const Lines& lines) {
  std::set<std::uint64_t> sources;
  std::set<Edge> edges;
  std::set<std::pair<Edge, Edge>> successions;
  std::map<std::optional<Cpu>, Edge> latest;
  for (const inspect::Step& step : run.tape.branches) {
    sources.insert(step.branch.from.address);
    edges.insert(edge_of(step));
    successions.emplace(std::exchange(latest[step.origin.cpu], edge_of(step)), edge_of(step));
  }
  std::size_t full = 0;
  for (const std::string_view line : lines) {
    const std::vector<Edge> stack = stack_of(line);
    for (auto edge = stack.begin(); edge != stack.end(); ++edge) {
      if (!sources.contains(edge->first) || edge->second == 0) continue;
      const bool follows = edge == stack.begin() || !edges.contains(edge[-1]) ||
                           successions.contains({edge[-1], *edge});
      if (edges.contains(*edge) && follows) continue;
      return fmt::format("a stack has the branch from {:#x} to {:#x}, which was not taken there",
                         edge->first, edge->second);
    }
    const auto is_real = [&](const Edge& edge) { return edges.contains(edge); };
    full += stack.size() == kBranchStackDepth && std::ranges::all_of(stack, is_real) ? 1 : 0;
  }
  if (full == 0) return fmt::format("no sample has a stack of {} branches", kBranchStackDepth);
  return std::nullopt;
}

// With a period of one, the CPU has a sample for each instruction, and no other CPU has any.
Complaint check_cpu_report(const DecodedRun& run, const Lines& lines) {
  const Cpu wanted = reported_cpu(run.planned);
  std::uint64_t executed = 0;
  for (const auto& [origin, range] : run.tape.ranges) {
    if (origin.cpu == wanted) executed += range.instructions;
  }
  std::uint64_t reported = 0;
  for (const std::string_view line : lines) {
    std::uint64_t samples = 0;
    std::uint32_t cpu = 0;
    if (std::sscanf(std::string(line).c_str(), "%" SCNu64 " %" SCNu32, &samples, &cpu) != 2)
      continue;
    if (Cpu{cpu} != wanted) return fmt::format("-C {} shows CPU {}", number(wanted), cpu);
    reported += samples;
  }
  if (reported == executed) return std::nullopt;
  return fmt::format("CPU {} ran {} instructions, but {} are reported", number(wanted), executed,
                     reported);
}

Complaint check_dump(const DecodedRun& run, const Lines& lines) {
  const auto is_packet = [](std::string_view line) { return trim(line).starts_with("Idx:"); };
  const auto dumped = static_cast<std::uint64_t>(std::ranges::count_if(lines, is_packet));
  if (dumped == run.checked.totals.packets) return std::nullopt;
  return fmt::format("the capture has {} packets, but {} are dumped", run.checked.totals.packets,
                     dumped);
}

// Stricter than comparing walks, which forgives a detour: each branch must be a sample of its own.
// Only where the trace itself pauses may perf give 0 for the target.
Complaint check_every_branch(const DecodedRun& run) {
  std::map<Edge, std::size_t> samples;
  bool in_kernel = false;
  for (const BranchSample& sample : branch_samples(run.folder.script_output())) {
    ++samples[{sample.from, sample.to}];
    in_kernel |= sample.from >> 63 != 0;
  }
  if (run.planned.expected.kernel_code && !in_kernel) return "no sample is in the kernel's code";
  std::map<Edge, const inspect::Step*> judged;
  for (const inspect::Window& window : run.windows) {
    for (const inspect::Step& step : window.steps) judged.emplace(edge_of(step), &step);
  }
  // The preamble takes the same branches, and has samples too.
  std::map<Edge, std::size_t> times;
  for (const inspect::Step& step : run.tape.branches) ++times[edge_of(step)];
  for (const auto& [edge, step] : judged) {
    if (samples[edge] + samples[{edge.first, 0}] >= times[edge]) continue;
    return fmt::format("{} was taken {} times, but only {} have a sample of their own",
                       step->canonical(), times[edge], samples[edge]);
  }
  return std::nullopt;
}

}  // namespace

Findings check_view(const DecodedRun& run, const std::string& view) {
  const bool is_script = view == "every-branch";
  const std::string text = is_script ? "" : read_file(run.folder.view_output(view));
  const Lines lines = split(text, '\n');
  const Complaint complaint = is_script                ? check_every_branch(run)
                              : view == "instructions" ? check_instructions(run, lines)
                              : view == "report-cpu"   ? check_cpu_report(run, lines)
                              : view == kSampleFields  ? check_branch_fields(run, text)
                              : view == "dump"         ? check_dump(run, lines)
                                                       : check_stacks(run, lines);
  if (!complaint) return {};
  return {
      {"perf-" + view, Evidence::kDecoder, fmt::format("perf's view '{}': {}", view, *complaint)}};
}

}  // namespace auxrig::judge
