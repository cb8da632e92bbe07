// Cuts windows out of a witness that gives bare addresses: perf script, or the truth log.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "judge/checks/coresight/decoded_run.hpp"

namespace auxrig::judge {

class AddressWindows {
 public:
  explicit AddressWindows(const DecodedRun& run);

  // The flow on `cpu` went from the instruction at `from` to the one at `to`. Either may be
  // outside the workload, or 0: a detour through other code counts as one step, or as none if it
  // comes back to the same instruction or the next. perf has shown an interrupt in both ways.
  void add(Cpu cpu, decode::Tid tid, std::uint64_t from, std::uint64_t to);

  // Each CPU's windows are in the order that they were added.
  [[nodiscard]] std::vector<inspect::Window> windows() &&;

  // Nothing if it is outside the workload.
  [[nodiscard]] std::optional<decode::Location> locate(std::uint64_t address) const;

 private:
  struct Lane {
    std::optional<decode::Location> left_at;  // the workload's last instruction before a detour
    decode::Tid left_by = capture::kNoTid;
    std::optional<std::size_t> open;   // in windows_
    std::vector<inspect::Step> steps;  // of that
  };

  void finish(Lane& lane);
  void add_branch(Lane& lane, const decode::Origin& origin, const decode::Location& from,
                  const decode::Location& to);

  const decode::Image& image_;
  std::set<std::uint64_t> biases_;  // one for each time that the workload was executed
  std::uint64_t begin_ = 0;         // in the image
  std::uint64_t end_ = 0;
  std::map<Cpu, Lane> lanes_;
  std::vector<inspect::Window> windows_;

  // Seeds come round again, so most windows share their steps with an earlier one.
  std::map<std::vector<std::uint64_t>, inspect::SharedSteps> known_;
};

constexpr std::uint64_t kInstructionBytes = 4;

}  // namespace auxrig::judge
