// What a capture holds for each CPU, reduced to the width of a picture.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runfolder/folder.hpp"

namespace auxrig::report {

constexpr unsigned kTimelineColumns = 1000;

struct Stretch {
  enum class Kind { kTrace, kNoImage, kGap, kLoss, kDivergence };  // the last three are points
  Kind kind{};
  unsigned from = 0;  // columns, both included
  unsigned to = 0;
  std::string cause;
};

struct Lane {
  std::uint64_t amount = 0;        // instructions, or records of another PMU
  std::vector<Stretch> by_amount;  // the longest lane fills the width
  std::vector<Stretch> by_time;    // empty unless the timeline has a duration
};

struct Timeline {
  std::map<std::optional<Cpu>, Lane> lanes;  // a capture may not say which CPU
  std::string unit;
  std::uint64_t ticks = 0;  // from the first timestamp to the last; 0 if a lane has none
  std::optional<double> seconds;
};

// Decodes the folder's capture, and marks the packet at `divergence` if that is not 0.
// Throws BadInput.
Timeline timeline_of(const runfolder::Folder& folder, std::uint64_t divergence);

}  // namespace auxrig::report
