// A virtual board that stays up from one scenario to the next, and when that is safe.
#pragma once

#include <memory>
#include <set>

#include "runfolder/folder.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::runner {

// Like the board itself, it belongs to one thread.
struct SharedBoard {
  std::unique_ptr<target::VirtualBoard> board;  // paused, with its drivers loaded; or none
  fs::path spec_file;
  const target::Kernel* kernel = nullptr;
  std::set<fs::path> programs;             // that it has been sent
  std::vector<std::string> driver_errors;  // that its kernel log may hold by now
  unsigned scenarios = 0;

  [[nodiscard]] bool can_take(const board::Spec& spec, const target::Kernel& wanted,
                              const runfolder::Case& planned) const;
};

// Whether a case only records. One that changes the machine, or that expects a refusal, is about
// the state that it starts from and leaves, so it gets a board of its own.
bool may_share_board(const runfolder::Case& planned);

}  // namespace auxrig::runner
