// The marked parts of a workload's path, which are all that a golden judges.
//
//   BranchLog log(capture);
//   const CheckResult checked = check(capture, images, {&log});
//   for (const Window& window : windows(log)) ...
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "inspect/branch_log.hpp"

namespace auxrig::inspect {

constexpr std::string_view kWindowBegin = "auxrig_window_begin";
constexpr std::string_view kWindowEnd = "auxrig_window_end";

struct WindowGap {
  std::size_t position = 0;  // how many of the window's steps come before it
  decode::Origin origin;
  decode::Gap gap;
};

using SharedSteps = std::shared_ptr<const std::vector<Step>>;

inline SharedSteps share(std::span<const Step> steps) {
  return std::make_shared<const std::vector<Step>>(steps.begin(), steps.end());
}

struct Window {
  void hold(SharedSteps shared) {
    storage = std::move(shared);
    steps = *storage;
  }

  decode::Origin first;  // of its first step: CPU, thread, time and file offset
  decode::Origin last;
  bool opened = true;   // false if the branch to kWindowBegin was not seen
  bool closed = false;  // the branch to kWindowEnd was seen

  // From the branch to kWindowBegin to the branch to kWindowEnd, both included. Only branches in
  // the image that has the markers count, so interrupts and system calls leave no mark.
  std::span<const Step> steps;
  std::vector<WindowGap> gaps;
  SharedSteps storage;  // of `steps`
};

enum class Headless {
  kDrop,
  // Also give what may be a window whose start was lost, as in a snapshot: the steps from a loss
  // of trace up to a kWindowEnd that has no kWindowBegin, or to the end of the thread's trace.
  // They may include code from before or after the window.
  kKeep,
};

// Thread by thread, each in the order that it ran them.
std::vector<Window> windows(const BranchLog& log, Headless headless = Headless::kDrop);

// Follows one thread's entries, for callers that cannot hold a whole window.
class WindowTracker {
 public:
  enum class Place {
    kForeign,  // in an image with no markers, or a gap in the kernel's code
    kOutside,
    kBegin,
    kInside,
    kEnd,
    kStrayEnd,  // with no window open
  };
  Place place(const BranchLog::Entry& entry);

 private:
  struct Markers {
    const decode::Symbol* begin = nullptr;
    const decode::Symbol* end = nullptr;
  };
  Markers markers(const decode::Image* image);

  std::map<const decode::Image*, Markers> markers_;
  std::pair<const decode::Image*, Markers> latest_{nullptr, {nullptr, nullptr}};
  bool open_ = false;
};

bool has_window_markers(const decode::Image& image);

}  // namespace auxrig::inspect
