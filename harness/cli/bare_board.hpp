// A virtual board with no scenario, as `exec` and `shell` use it.
#pragma once

#include <functional>
#include <string>

#include "cli/commands.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::cli {

struct BareBoard {
  target::KernelChoice kernel;
  std::string name = "etr-4";
  std::string output;  // where its logs are kept, if anywhere
  bool no_drivers = false;
};

// Restores the board, loads its drivers, calls `use`, and stops it. Says what went wrong on the
// board, if anything did. Sets the output and the progress of `options` itself.
Exit with_board(const BareBoard& bare, target::VirtualBoard::Options options,
                const std::function<Exit(target::VirtualBoard&)>& use);

}  // namespace auxrig::cli
