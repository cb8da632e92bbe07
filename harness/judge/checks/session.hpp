// One recording of any PMU: its run folder, opened once for all its checks.
#pragma once

#include "inspect/check.hpp"
#include "inspect/event_settings.hpp"
#include "judge/checks/sheet.hpp"
#include "os/error.hpp"
#include "runfolder/folder.hpp"

namespace auxrig::judge {

// Unlike any other file that cannot be read, this one is the recorder's work.
struct UnreadableCapture : BadInput {
  using BadInput::BadInput;
};

struct Session {
  explicit Session(const runfolder::Folder& run_folder);  // throws BadInput

  // Decodes the capture for the listeners, and fills in `checked`.
  void check(const std::vector<decode::Listener*>& listeners = {});
  void decode(decode::Listener& listener) const;

  [[nodiscard]] decode::Image open_workload() const;

  // A term of the event as it was recorded, or 0.
  [[nodiscard]] std::uint64_t setting(std::string_view term) const;
  [[nodiscard]] bool flagged(std::uint64_t aux_flags) const;  // any of them, on any AUX record
  [[nodiscard]] bool has_step(runfolder::Verb verb) const;

  // The instances that the plan's events name. Throws BadInput if there is none.
  [[nodiscard]] std::vector<runfolder::Pmu> pmus() const;

  const runfolder::Folder folder;
  const runfolder::Case planned;
  const runfolder::Manifest manifest;
  const capture::Capture capture;
  const inspect::Settings settings;
  mutable decode::ImageStore images;
  inspect::CheckResult checked;
};

// Sheet::tally(), with the place in the capture.
void tally(Sheet& sheet, CheckId check, const decode::Origin& origin, const std::string& what);

}  // namespace auxrig::judge
