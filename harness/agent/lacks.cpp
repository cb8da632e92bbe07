#include "agent/lacks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "agent/cgroup.hpp"
#include "agent/guest.hpp"

namespace auxrig::agent {
namespace {

bool has_syscall_tracepoints() {
  std::error_code denied;
  return fs::exists("/sys/kernel/tracing/events/syscalls", denied) ||
         fs::exists("/sys/kernel/debug/tracing/events/syscalls", denied);
}

bool hides_kernel_addresses() {
  std::uint64_t address = 0;
  std::ifstream symbols("/proc/kallsyms");
  symbols >> std::hex >> address;
  return address == 0;
}

// The workload `vectors` leaves out what the CPU lacks, which may be all of it.
bool has_later_extension() {
  const std::string cpus = read_file("/proc/cpuinfo");
  return std::ranges::any_of(std::array{" sve", " sme", " mte", " mops"},
                             [&](const char* feature) { return cpus.find(feature) != cpus.npos; });
}

// perf copies all from the lowest module to the highest, and takes the code of BPF programs and of
// kprobes for modules. Under KASLR that may be terabytes, which would fill the disk.
std::optional<std::string> why_kcore_is_too_large() {
  constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20;
  std::pair<std::uint64_t, std::string> lowest{UINT64_MAX, ""};
  std::pair<std::uint64_t, std::string> highest;
  std::ifstream symbols("/proc/kallsyms");
  for (std::string line; std::getline(symbols, line);) {
    if (!line.ends_with(']') ||
        std::string_view("tTwW").find(line[line.find(' ') + 1]) == line.npos)
      continue;
    const std::pair symbol(std::uint64_t{std::stoull(line, nullptr, 16)},
                           line.substr(line.rfind('[')));
    lowest = std::min(lowest, symbol);
    highest = std::max(highest, symbol);
  }
  if (highest.first <= lowest.first || highest.first - lowest.first <= kMostBytes)
    return std::nullopt;
  return fmt::format("with --kcore perf would copy {} MiB, which is all from {} to {}",
                     (highest.first - lowest.first) >> 20, lowest.second, highest.second);
}

std::optional<std::string> lacking_for(const runfolder::Plan& plan) {
  if (plan.cgroup && !Cgroup::is_possible()) {
    return "the kernel has no perf_event controller under cgroup version 2";
  }
  if (std::ranges::count(plan.steps, runfolder::Verb::kGuest, &runfolder::Step::verb) > 0 &&
      !can_run_guest()) {
    return "there is no /dev/kvm that this user may open, in which to run a guest";
  }
  if (plan.workload == "vectors" && !has_later_extension()) {
    return "the CPUs have none of SVE, SME, memory tagging, and memory copy and set";
  }
  const std::vector<std::string>& options = plan.record_options;
  const auto is_trigger = [](const std::string& option) { return option.starts_with("syscalls:"); };
  if (std::ranges::any_of(options, is_trigger) && !has_syscall_tracepoints()) {
    return "there are no tracepoints of system calls, by which to pause the trace";
  }
  const auto filters_kernel = [](const std::string& option, const std::string& value) {
    return option == "--filter" && value.find('@') == std::string::npos;
  };
  if (std::ranges::adjacent_find(options, filters_kernel) != options.end() &&
      hides_kernel_addresses()) {
    return "the kernel's addresses are hidden, so perf cannot place a filter there";
  }
  return std::ranges::count(options, "--kcore") > 0 ? why_kcore_is_too_large() : std::nullopt;
}

}  // namespace

std::optional<std::string> what_kernel_lacks(const runfolder::Case& planned) {
  for (const auto& entry : planned.sessions) {
    if (auto lack = lacking_for(entry.second.plan)) return lack;
  }
  return lacking_for(planned.plan);
}

}  // namespace auxrig::agent
