#include "judge/pmu_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "inspect/divergence.hpp"

namespace auxrig::judge {

PmuRun::PmuRun(const runfolder::Folder& run_folder)
    : folder(run_folder),
      planned(folder.read_case()),
      manifest(folder.read_manifest()),
      capture(capture::Capture::open(folder.capture())),
      settings(inspect::event_settings(capture)),
      images(capture, {.symfs = folder.symfs()}),
      checked(inspect::check(capture, images)) {
  for (const runfolder::Pmu& pmu : planned.machine.pmus) {
    const auto names_it = [&](const std::string& word) { return word.starts_with(pmu.name + '/'); };
    if (std::ranges::any_of(planned.plan.record_options, names_it)) pmus.push_back(pmu);
  }
}

void PmuRun::decode(decode::Listener& listener) const {
  decode::decode(capture, images, {&listener});
}

std::uint64_t PmuRun::setting(std::string_view term) const {
  const auto found = settings.find(term);
  return found == settings.end() ? 0 : found->second;
}

bool PmuRun::flagged(std::uint64_t aux_flags) const {
  return std::ranges::any_of(
      capture.aux_records, [&](const capture::AuxRecord& record) { return record.has(aux_flags); });
}

bool PmuRun::has_step(runfolder::Verb verb) const {
  return std::ranges::count(planned.plan.steps, verb, &runfolder::Step::verb) > 0;
}

void Breaches::add(std::string_view check, const decode::Origin& origin, const std::string& what) {
  add(check, fmt::format("{} ({})", what, inspect::describe(origin)));
  const auto tally =
      std::ranges::find(tallies_, check, [](const auto& t) { return t.first.check; });
  if (origin.cpu) tally->first.cpus.insert(*origin.cpu);
}

void Breaches::add(std::string_view check, const std::string& what) {
  const auto tally =
      std::ranges::find(tallies_, check, [](const auto& t) { return t.first.check; });
  if (tally != tallies_.end()) {
    ++tally->second;
  } else {
    tallies_.emplace_back(Finding{std::string(check), evidence_, what}, 0);
  }
}

Findings Breaches::findings() const {
  Findings findings;
  for (const auto& [finding, more] : tallies_) {
    findings.push_back(finding);
    if (more != 0) findings.back().message += fmt::format(", and {} more", more);
  }
  return findings;
}

std::optional<std::uint64_t> parse_number(std::string_view word, int base) {
  if (word.starts_with("0x")) {
    word.remove_prefix(2);
    base = 16;
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value, base);
  return error == std::errc{} && end == word.end() ? std::optional(value) : std::nullopt;
}

}  // namespace auxrig::judge
