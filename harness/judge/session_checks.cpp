#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "judge/witnesses.hpp"
#include "os/text.hpp"

namespace auxrig::judge {
namespace {

constexpr int kKernelRefused = 255;  // perf record's exit status

// Whether any two of the walks ran at the same time.
bool overlap(std::span<const runfolder::WalkReport> reports) {
  for (const runfolder::WalkReport& one : reports) {
    const auto meets = [&](const runfolder::WalkReport& other) {
      return &other != &one && other.began < one.ended && one.began < other.ended;
    };
    if (std::ranges::any_of(reports, meets)) return true;
  }
  return reports.size() < 2;
}

// On SIGINT perf completes its file, then dies of that signal, or of the one that it sent to its
// workload. The agent interrupts a session that is under load, or that has no workload of its own.
bool ended_as_told(const runfolder::Case& planned, const ExitStatus& status) {
  const auto may_interrupt = [](const runfolder::Step& step) {
    return step.verb == runfolder::Verb::kChurn || !step.session.empty();
  };
  return (status.signal == SIGINT || status.signal == SIGTERM) &&
         ((planned.plan.attach && planned.plan.whole_cpus) ||
          std::ranges::any_of(planned.plan.steps, may_interrupt));
}

bool kernel_refused(const std::string& output) {
  return output.find("failed to mmap") != std::string::npos ||
         output.find("sys_perf_event_open") != std::string::npos;
}

}  // namespace

std::optional<Finding> check_refusal(std::string_view program, const runfolder::Refusal& expected,
                                     const ExitStatus& status, const std::string& output,
                                     Evidence if_accepted) {
  if (status.ok()) {
    return Finding{"not-refused", if_accepted,
                   fmt::format("{} accepted what it must refuse", program), output};
  }
  if (status.signal == 0 && expected.status.value_or(status.code) == status.code &&
      output.find(expected.message) != std::string::npos) {
    return std::nullopt;
  }
  std::string wanted;
  if (expected.status) wanted += fmt::format(" with status {}", *expected.status);
  if (!expected.message.empty()) wanted += fmt::format(" saying \"{}\"", expected.message);
  // If perf record fails some other way, it may be the kernel that turned it down.
  const bool unclear = if_accepted == Evidence::kRecorder && status.signal == 0;
  return Finding{"wrong-refusal", unclear ? Evidence::kSession : if_accepted,
                 fmt::format("{} {}, but must refuse{}", program, status.describe(), wanted),
                 output};
}

Findings check_recording(const runfolder::Folder& folder, const runfolder::Case& planned,
                         const runfolder::Manifest& manifest) {
  const std::string output = fs::exists(folder.record_log()) ? read_file(folder.record_log()) : "";
  const std::string story = shell_line(manifest.record_command) + '\n' + output;
  if (manifest.record_hung) {
    return {
        {"record-hang", Evidence::kRecorder, "perf record did not end with its workload", story}};
  }
  if (!manifest.record_status) {
    return {{"unfinished", Evidence::kInconclusive, manifest.unfinished}};
  }
  const ExitStatus& status = *manifest.record_status;
  if (const auto& refusal = planned.expected.record_refusal) {
    const bool is_perfs_own =
        refusal->message.empty() || refusal->status.value_or(kKernelRefused) != kKernelRefused;
    if (is_perfs_own && kernel_refused(output)) {
      return {{"not-refused", Evidence::kRecorder,
               "perf record passed on to the kernel what it must refuse", story}};
    }
    // A message is in perf's words, which the native recorder shares only for the kernel's answer.
    runfolder::Refusal wanted = *refusal;
    if (planned.plan.recorder == "native" && !planned.plan.own_recorder &&
        !kernel_refused(wanted.message))
      wanted.message.clear();
    const auto finding = check_refusal("perf record", wanted, status, output, Evidence::kRecorder);
    return finding ? Findings{*finding} : Findings{};
  }
  if (!status.ok() && !ended_as_told(planned, status)) {
    const bool crashed = status.signal != 0;
    return {{crashed ? "record-crash" : "record-failed",
             crashed ? Evidence::kRecorder : Evidence::kSession, "perf record " + status.describe(),
             story}};
  }
  if (!manifest.unfinished.empty()) {
    return {{"unfinished", Evidence::kSession, manifest.unfinished, story}};
  }
  return {};
}

Findings check_walks_ran(const runfolder::Case& planned, const runfolder::Manifest& manifest) {
  const auto inconclusive = [](std::string check, std::string message) {
    return Findings{{std::move(check), Evidence::kInconclusive, std::move(message)}};
  };
  if (manifest.walks.size() != planned.plan.walks().size()) {
    return inconclusive("unfinished", "the manifest does not report every walk of the plan");
  }
  std::span<const runfolder::WalkReport> reports = manifest.walks;
  for (const runfolder::Step& step : planned.plan.steps) {
    for (std::size_t index = 0; index < step.walks.size(); ++index) {
      if (reports[index].cpu == step.walks[index].cpu) continue;
      return inconclusive(
          "strayed", fmt::format("a walk for CPU {} ran on CPU {}", number(step.walks[index].cpu),
                                 number(reports[index].cpu)));
    }
    if (step.verb == runfolder::Verb::kWalkTogether && !overlap(reports.first(step.walks.size()))) {
      return inconclusive("not-concurrent", "the threads were to walk at once, but took turns");
    }
    reports = reports.subspan(step.walks.size());
  }
  return {};
}

}  // namespace auxrig::judge
