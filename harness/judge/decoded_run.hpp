// A run folder whose capture has been decoded and checked, once, for every witness to use.
#pragma once

#include <optional>
#include <vector>

#include "inspect/check.hpp"
#include "inspect/window.hpp"
#include "runfolder/folder.hpp"

namespace auxrig::judge {

// What the trace shows of the event's settings.
struct TraceTraits : decode::Listener {
  CpuSet timestamped;
  std::optional<decode::Origin> first_in_kernel;
  std::optional<decode::Origin> first_in_user;
  std::optional<decode::Origin> kernel_gap;  // the first place where its code was not to be had
  std::vector<std::pair<decode::GapCause, decode::Origin>> flagged_losses;

  void on_timestamp(const decode::Origin& origin) override;
  void on_range(const decode::Origin& origin, const decode::Range& range) override;
  void on_gap(const decode::Origin& origin, const decode::Gap& gap) override;

 private:
  void note_level(const decode::Origin& origin);
};

// All the user code that was followed, in the order of the capture. Few scenarios need it.
struct Tape : decode::Listener {
  bool wanted = false;
  std::vector<std::pair<decode::Origin, decode::Range>> ranges;
  std::vector<inspect::Step> branches;

  explicit Tape(const runfolder::Expected& expected)
      : wanted(expected.filter || !expected.views.empty()) {}
  void on_range(const decode::Origin& origin, const decode::Range& range) override;
  void on_branch(const decode::Origin& origin, const decode::Branch& branch) override;
};

struct DecodedRun {
  explicit DecodedRun(const runfolder::Folder& run_folder);  // throws BadInput

  // The board's log does not tell this session from another, or from sysfs mode.
  [[nodiscard]] bool has_units_to_itself() const;

  const runfolder::Folder folder;
  const runfolder::Case planned;
  const runfolder::Manifest manifest;
  const capture::Capture capture;
  const decode::Image workload;
  decode::ImageStore images;
  inspect::BranchLog log;
  TraceTraits traits;
  Tape tape;
  inspect::CheckResult checked;
  std::vector<inspect::Window> windows;
};

}  // namespace auxrig::judge
