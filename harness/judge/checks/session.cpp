#include "judge/checks/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "inspect/divergence.hpp"

namespace auxrig::judge {
namespace {

capture::Capture open_capture(const runfolder::Folder& folder) {
  try {
    return capture::Capture::open(folder.capture());
  } catch (const BadInput& error) {
    throw UnreadableCapture(error.what());
  }
}

}  // namespace

Session::Session(const runfolder::Folder& run_folder)
    : folder(run_folder),
      planned(folder.read_case()),
      manifest(folder.read_manifest()),
      capture(open_capture(folder)),
      settings(inspect::event_settings(capture)),
      images(capture, {.symfs = folder.symfs()}) {}

void Session::check(const std::vector<decode::Listener*>& listeners) {
  try {
    checked = inspect::check(capture, images, listeners);
  } catch (const BadInput& error) {
    throw UnreadableCapture(error.what());
  }
}

void Session::decode(decode::Listener& listener) const {
  decode::decode(capture, images, {&listener});
}

decode::Image Session::open_workload() const {
  return decode::Image(folder.symfs() / fs::path(manifest.image).relative_path(), manifest.image);
}

std::uint64_t Session::setting(std::string_view term) const {
  const auto found = settings.find(term);
  return found == settings.end() ? 0 : found->second;
}

bool Session::flagged(std::uint64_t aux_flags) const {
  return std::ranges::any_of(
      capture.aux_records, [&](const capture::AuxRecord& record) { return record.has(aux_flags); });
}

bool Session::has_step(runfolder::Verb verb) const {
  return std::ranges::count(planned.plan.steps, verb, &runfolder::Step::verb) > 0;
}

std::vector<runfolder::Pmu> Session::pmus() const {
  std::vector<runfolder::Pmu> named;
  for (const runfolder::Pmu& pmu : planned.machine.pmus) {
    const auto names_it = [&](const std::string& word) { return word.starts_with(pmu.name + '/'); };
    if (std::ranges::any_of(planned.plan.record_options, names_it)) named.push_back(pmu);
  }
  if (!named.empty()) return named;
  throw BadInput(folder.case_file().string() + ": its events name no PMU of its machine");
}

void tally(Sheet& sheet, CheckId check, const decode::Origin& origin, const std::string& what) {
  sheet.tally(check, fmt::format("{} ({})", what, inspect::describe(origin)), origin.cpu);
}

}  // namespace auxrig::judge
