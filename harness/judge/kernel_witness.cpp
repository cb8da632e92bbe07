#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "judge/witnesses.hpp"
#include "os/text.hpp"

namespace auxrig::judge {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::size_t kExcerptLines = 40;
constexpr char kErrorLevel = '3';
constexpr char kWarningLevel = '4';

// How the drivers' messages start. None is the start of a function's name in a call trace.
constexpr std::array<std::string_view, 10> kDriverPrefixes{
    "coresight ", "coresight-", "coresight:",  "arm_trbe:", "arm_trbe ",
    "etm4x:",     "ete:",       "arm_spe_pmu", "hisi_ptt ", "hisi_pmcu "};

constexpr std::array<std::string_view, 9> kAlarms{
    "WARNING:",     "BUG:",       "kernel BUG at", "Internal error:",       "Unable to handle",
    "Kernel panic", "rcu: INFO:", "UBSAN:",        "blocked for more than",
};

bool mentions(std::string_view line, std::string_view word) {
  return line.find(word) != std::string_view::npos;
}

// Drops the level and the time from "<4>[    1.500000] text".
std::string_view text_of(std::string_view line) {
  for (const std::string_view brackets : {"<>", "[]"}) {
    if (line.starts_with(brackets[0])) line.remove_prefix(line.find(brackets[1]) + 1);
  }
  return trim(line);
}

bool is_alarm(std::string_view line) {
  return std::ranges::any_of(kAlarms, [&](std::string_view word) { return mentions(line, word); });
}

// `least` is the mildest level that counts.
bool is_driver_error(std::string_view line, char least) {
  const bool grave = line.size() > 2 && line[0] == '<' && line[1] <= least && line[2] == '>';
  const std::string_view text = text_of(line);
  const auto opens = [&](std::string_view word) { return text.starts_with(word); };
  return grave && std::ranges::any_of(kDriverPrefixes, opens);
}

std::string excerpt(Lines::const_iterator from, Lines::const_iterator end) {
  std::string text;
  for (std::size_t count = 0; from != end && count < kExcerptLines; ++from, ++count) {
    text += fmt::format("{}\n", text_of(*from));
    if (mentions(*from, "---[ end ")) break;
  }
  return text;
}

// One finding for each distinct complaint, so that a known warning cannot hide a new one.
void check_log(const Lines& lines, const runfolder::Expected& expected, Findings& findings) {
  std::set<std::string_view> places;
  char least = kErrorLevel;  // at probe, drivers warn of harmless quirks in firmware
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (text_of(*line).starts_with(runfolder::kLogMark)) least = kWarningLevel;
    const bool alarm = is_alarm(*line);
    const std::string_view text = text_of(*line);
    const auto calls_for_it = [&](const std::string& phrase) { return mentions(text, phrase); };
    if (!(alarm || is_driver_error(*line, least)) ||
        std::ranges::any_of(expected.driver_errors, calls_for_it))
      continue;
    const std::size_t at = text.find(" at ");  // what comes before names the CPU and the task
    if (!places.insert(at == std::string_view::npos ? text : text.substr(at)).second) continue;
    findings.push_back({alarm ? "kernel-warning" : "driver-error", Evidence::kKernel,
                        fmt::format("the kernel says: {}", text),
                        alarm ? excerpt(line, lines.end()) : ""});
  }
}

void check_state(const runfolder::Machine& machine, const runfolder::Manifest& manifest,
                 bool logged, Findings& findings) {
  // A developer's own modules are out of tree and unsigned. A warning or an oops is in the log.
  constexpr std::string_view kExplained = "OE";
  std::string taint = manifest.taint;
  std::erase_if(taint, [&](char letter) {
    const std::string_view one(&letter, 1);
    return mentions(machine.expected_taint, one) || mentions(kExplained, one) ||
           (logged && mentions("WD", one));
  });
  if (!taint.empty()) {
    findings.push_back({"kernel-taint", Evidence::kKernel, "the kernel is tainted: " + taint});
  }
  for (const auto& [module, change] : manifest.leaked_references) {
    findings.push_back(
        {"module-reference", Evidence::kKernel,
         fmt::format("the session changed the use count of {} by {:+}", module, change)});
  }

  for (const std::string& surprise : manifest.surprises)
    findings.push_back({"wrong-answer", Evidence::kKernel, surprise});

  std::vector<std::string> absent;
  std::vector<std::string> names;
  for (const runfolder::DeclaredDevice& device : machine.devices) {
    const auto is_it = [&](const std::string& path) {
      return mentions(path + '/', device.sysfs_part);
    };
    if (std::ranges::none_of(manifest.devices, is_it)) {
      absent.push_back(fmt::format("{} ({})", device.name, device.driver));
      names.push_back(device.name);
    }
  }
  if (!absent.empty()) {
    findings.push_back(
        {"device-not-probed", Evidence::kDevice,
         fmt::format("declared by {}, but not probed: {}", machine.name, fmt::join(absent, ", "))});
    findings.back().devices = names;
  }
}

void check_hardware_rules(const board::BoardLog& board_log, Findings& findings) {
  std::set<std::string> rules;
  for (const board::BrokenRule& broken : board_log.broken_rules) {
    if (!rules.insert(broken.rule).second) continue;
    findings.push_back({"hardware-rule", Evidence::kKernel,
                        fmt::format("the driver broke the rule {} on {}: {}", broken.rule,
                                    broken.device, broken.text)});
    findings.back().devices = {broken.device};
  }
}

}  // namespace

Findings hear_kernel(const runfolder::Folder& folder, const runfolder::Case& planned,
                     const runfolder::Manifest* manifest, const runfolder::Ending& ending,
                     const board::BoardLog& board_log) {
  // The console has only the graver messages, but it outlives the kernel.
  const fs::path file =
      fs::exists(folder.kernel_log()) ? folder.kernel_log() : folder.console_log();
  const std::string log = fs::exists(file) ? read_file(file) : "";
  const Lines lines = split(log, '\n');

  Findings findings;
  check_log(lines, planned.expected, findings);
  if (ending.board == runfolder::BoardEnd::kPanicked ||
      ending.board == runfolder::BoardEnd::kHung) {
    const bool hung = ending.board == runfolder::BoardEnd::kHung;
    const auto tail = static_cast<std::ptrdiff_t>(std::min(lines.size(), kExcerptLines));
    findings.push_back({hung ? "kernel-hang" : "kernel-panic", Evidence::kKernel,
                        fmt::format("the kernel {}; see {}", hung ? "hung" : "panicked",
                                    folder.console_log().filename().string()),
                        findings.empty() ? excerpt(lines.end() - tail, lines.end()) : ""});
  }
  if (manifest != nullptr && manifest->complete) {
    check_state(planned.machine, *manifest, std::ranges::any_of(lines, is_alarm), findings);
  }
  check_hardware_rules(board_log, findings);
  return findings;
}

}  // namespace auxrig::judge
