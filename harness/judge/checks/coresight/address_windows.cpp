#include "judge/checks/coresight/address_windows.hpp"

#include <fmt/core.h>

#include "os/error.hpp"

namespace auxrig::judge {

AddressWindows::AddressWindows(const DecodedRun& run) : image_(run.workload) {
  if (!inspect::has_window_markers(image_)) {
    throw BadInput(fmt::format("{}: the workload {} marks no window", run.folder.symfs().string(),
                               image_.path()));
  }
  begin_ = image_.symbol_named(inspect::kWindowBegin)->start;
  end_ = image_.symbol_named(inspect::kWindowEnd)->start;
  biases_.insert(run.manifest.window_address - begin_);
  for (const runfolder::WalkReport& report : run.manifest.walks) {
    if (report.window_address != 0) biases_.insert(report.window_address - begin_);
  }
}

std::optional<decode::Location> AddressWindows::locate(std::uint64_t address) const {
  for (const std::uint64_t bias : biases_) {
    if (!image_.code_at(address - bias).empty()) return {{address, &image_, address - bias}};
  }
  return std::nullopt;
}

void AddressWindows::add(Cpu cpu, decode::Tid tid, std::uint64_t from, std::uint64_t to) {
  Lane& lane = lanes_[cpu];
  const std::optional<decode::Location> source = locate(from);
  const std::optional<decode::Location> target = locate(to);
  if (source) {
    lane.left_at = source;
    lane.left_by = tid;
  }
  if (!target || !lane.left_at) return;
  const decode::Location left_at = *lane.left_at;
  lane.left_at.reset();
  if (!source && (to == left_at.address || to == left_at.address + kInstructionBytes)) return;
  add_branch(lane, {.cpu = cpu, .tid = lane.left_by}, left_at, *target);
}

void AddressWindows::add_branch(Lane& lane, const decode::Origin& origin,
                                const decode::Location& from, const decode::Location& to) {
  if (to.image_address == begin_) {
    finish(lane);
    lane.open = windows_.size();
    windows_.push_back({.first = origin});
  }
  if (!lane.open) return;
  inspect::Window& window = windows_[*lane.open];
  lane.steps.push_back({origin, {from, to}});
  window.last = origin;
  window.closed = to.image_address == end_;
  if (window.closed) finish(lane);
}

void AddressWindows::finish(Lane& lane) {
  if (!lane.open) return;
  inspect::Window& window = windows_[*std::exchange(lane.open, std::nullopt)];
  std::vector<std::uint64_t> key{number(window.first.cpu.value())};
  for (const auto& [origin, branch] : lane.steps) {
    key.insert(key.end(), {static_cast<std::uint64_t>(number(origin.tid)), branch.from.address,
                           branch.to.address});
  }
  inspect::SharedSteps& steps = known_[std::move(key)];
  if (!steps) steps = inspect::share(lane.steps);
  window.hold(steps);
  lane.steps.clear();
}

std::vector<inspect::Window> AddressWindows::windows() && {
  for (auto& entry : lanes_) finish(entry.second);
  return std::move(windows_);
}

}  // namespace auxrig::judge
