// Booting takes up to minutes and restoring about a second, so a board is booted once and saved.
#pragma once

#include <memory>

#include "board/launch.hpp"
#include "target/emulator.hpp"
#include "target/provision.hpp"

namespace auxrig::target {

// The saved board, which is booted first if the cache lacks it. Throws CannotRun.
fs::path snapshot(const board::Spec& spec, const Kernel& kernel, const Progress& progress,
                  board::Pace pace = board::Pace::kCounted);

struct Restoration {
  fs::path output;
  board::Truth truth = board::Truth::kOff;
  board::Pace pace = board::Pace::kCounted;
  std::vector<std::string> qemu_arguments;  // which must add no state to the machine
};

// Starts an emulator from snapshot(). Throws CannotRun.
std::unique_ptr<Emulator> restore(const board::Spec& spec, const Kernel& kernel,
                                  const Restoration& how, const Progress& progress);

}  // namespace auxrig::target
