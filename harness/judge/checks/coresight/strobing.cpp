// Strobed trace has no whole walks. It must be pieces of what the CPUs executed, and as much of
// that as the window and the period allow.
#include <fmt/core.h>

#include "inspect/divergence.hpp"
#include "judge/checks/coresight/address_windows.hpp"
#include "judge/checks/coresight/parts.hpp"

namespace auxrig::judge {
namespace {

// A letter for each instruction of the workload.
using Instructions = std::u32string;

void add(Instructions& path, std::uint64_t start, std::uint64_t end) {
  for (; start < end; start += kInstructionBytes) path += static_cast<char32_t>(start);
}

// The log lacks the kernel's cycles, so each stretch between two exceptions may start at any phase.
struct Allowance {
  void add(std::uint64_t stretch, const runfolder::Strobe& strobe) {
    constexpr std::uint64_t kSlack = 512;  // trace starts and stops between blocks
    const std::uint64_t rounds = stretch / (std::uint64_t{strobe.window} * (strobe.period + 1));
    least += (rounds - std::min<std::uint64_t>(rounds, 1)) * (strobe.window - kSlack);
    most += std::min(stretch, (rounds + 1) * (strobe.window + kSlack));
    executed += stretch;
  }

  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::uint64_t executed = 0;
};

struct Executed {
  Instructions path;
  std::size_t stretch_start = 0;
  std::size_t found_to = 0;  // where the capture's latest piece ends
};

std::map<Cpu, Executed> read_truth(const DecodedRun& run, const fs::path& truth_log,
                                   Allowance& allowance) {
  const AddressWindows workload(run);
  std::map<Cpu, Executed> cpus;
  const auto end_stretch = [&](Executed& cpu) {
    const std::size_t start = std::exchange(cpu.stretch_start, cpu.path.size());
    allowance.add(cpu.path.size() - start, run.planned.expected.strobe.value());
  };
  board::TruthReader reader(truth_log);
  while (const std::optional<board::TruthEvent> event = reader.next()) {
    if (event->kind == board::TruthEvent::Kind::kRange && workload.locate(event->start)) {
      add(cpus[event->cpu].path, event->start, event->end);
    } else {
      end_stretch(cpus[event->cpu]);
    }
  }
  for (auto& entry : cpus) end_stretch(entry.second);
  return cpus;
}

}  // namespace

bool check_strobing(const DecodedRun& run, const fs::path& truth_log, Sheet& sheet) {
  Allowance allowance;
  std::map<Cpu, Executed> cpus = read_truth(run, truth_log, allowance);
  const AddressWindows workload(run);
  const Tape& tape = run.tape;
  std::uint64_t traced = 0;
  for (std::size_t first = 0, end = 0; first < tape.ranges.size(); first = end) {
    const decode::Origin& origin = tape.ranges[first].first;
    Instructions piece;
    std::size_t branches = 0;
    do {
      const decode::Range& range = tape.ranges[end].second;
      if (!workload.locate(range.start.address)) continue;
      add(piece, range.start.address, range.end);
      branches += range.taken ? 1 : 0;
    } while (++end < tape.ranges.size() && !tape.restarts.contains(end) &&
             tape.ranges[end].first.cpu == origin.cpu);

    // perf 6.1 names no CPU in a thread's capture.
    const auto has_it = [&](const auto& entry) {
      return entry.second.path.find(piece, entry.second.found_to) != Instructions::npos;
    };
    const auto likeliest = origin.cpu ? cpus.end() : std::ranges::find_if(cpus, has_it);
    Executed& cpu = likeliest != cpus.end() ? likeliest->second : cpus[origin.cpu.value_or(Cpu{})];
    const std::size_t found = cpu.path.find(piece, cpu.found_to);
    if (found == Instructions::npos) {
      sheet.fail(
          "strobed-piece",
          fmt::format("the CPU did not then run the {} instructions that the trace has from {}: {}",
                      piece.size(), tape.ranges[first].second.start.label(),
                      inspect::describe(origin)));
      sheet.not_run("strobe-ratio", "the trace is not of the code that ran");
      return false;
    }
    cpu.found_to = found + piece.size();
    traced += piece.size();
    if (branches != 0) sheet.saw_trace(branches);
  }
  if (traced >= allowance.least && traced <= allowance.most) return true;
  const runfolder::Strobe& strobe = run.planned.expected.strobe.value();
  sheet.fail(
      "strobe-ratio",
      fmt::format("of {} instructions, a window of {} and a period of {} must trace {} to {}, "
                  "but the capture has {}",
                  allowance.executed, strobe.window, strobe.period, allowance.least, allowance.most,
                  traced));
  return false;
}

}  // namespace auxrig::judge
