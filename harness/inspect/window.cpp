#include "inspect/window.hpp"

namespace auxrig::inspect {
namespace {

using Place = WindowTracker::Place;

void add(Window& window, std::vector<Step>& steps, const BranchLog::Entry& entry) {
  const decode::Origin& origin = entry.step.origin;
  if (entry.gap != nullptr) return window.gaps.push_back({steps.size(), origin, *entry.gap});
  if (steps.empty()) window.first = origin;
  window.last = origin;
  steps.push_back(entry.step);
}

void read_thread(BranchLog::Reader reader, Headless headless, std::vector<Window>& found) {
  WindowTracker tracker;
  Window window{.opened = false};
  std::vector<Step> steps;
  const auto finish = [&](bool keep) {
    if (keep && !steps.empty()) found.emplace_back(std::move(window)).hold(share(steps));
    steps.clear();
    window = {.opened = false};
  };
  const bool keep_headless = headless == Headless::kKeep;
  while (const BranchLog::Entry* entry = reader.next()) {
    const Place place = tracker.place(*entry);
    if (place == Place::kForeign) continue;
    if (place == Place::kBegin) {
      finish(window.opened);
      window.opened = true;
    }
    const bool is_loss = entry->gap != nullptr && !lacks_code(entry->gap->cause);
    if (place != Place::kOutside || (keep_headless && (is_loss || !window.gaps.empty()))) {
      add(window, steps, *entry);
    }
    if (place == Place::kEnd || place == Place::kStrayEnd) {
      window.closed = true;
      finish(window.opened || keep_headless);
    }
  }
  finish(window.opened || keep_headless);
}

}  // namespace

bool has_window_markers(const decode::Image& image) {
  return image.symbol_named(kWindowBegin) != nullptr && image.symbol_named(kWindowEnd) != nullptr;
}

WindowTracker::Markers WindowTracker::markers(const decode::Image* image) {
  if (image == latest_.first) return latest_.second;
  const auto [entry, is_new] = markers_.try_emplace(image);
  if (is_new && image != nullptr && has_window_markers(*image)) {
    entry->second = {image->symbol_named(kWindowBegin), image->symbol_named(kWindowEnd)};
  }
  latest_ = *entry;
  return entry->second;
}

Place WindowTracker::place(const BranchLog::Entry& entry) {
  if (entry.gap != nullptr) {
    const decode::Level level = entry.step.origin.level;
    const bool in_kernel = level != decode::Level::kEl0 && level != decode::Level::kUnknown;
    if (in_kernel && lacks_code(entry.gap->cause)) return Place::kForeign;
    return open_ ? Place::kInside : Place::kOutside;
  }
  const auto& [from, to, kind] = entry.step.branch;
  const Markers marks = markers(from.image);
  if (marks.begin == nullptr) return Place::kForeign;
  if (to.image == from.image && to.image_address == marks.begin->start) {
    open_ = true;
    return Place::kBegin;
  }
  if (to.image == from.image && to.image_address == marks.end->start) {
    return std::exchange(open_, false) ? Place::kEnd : Place::kStrayEnd;
  }
  return open_ ? Place::kInside : Place::kOutside;
}

std::vector<Window> windows(const BranchLog& log, Headless headless) {
  std::vector<Window> found;
  for (const decode::Tid thread : log.threads()) read_thread({log, thread}, headless, found);
  return found;
}

}  // namespace auxrig::inspect
