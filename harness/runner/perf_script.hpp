// Has the perf under test decode a run's captures, and stores what it says in the run folder.
#pragma once

#include <functional>

#include "runfolder/folder.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::runner {

// A perf, on some machine that holds the run folder.
struct Decoder {
  fs::path folder;  // as that perf sees it
  std::function<Output(const std::vector<std::string>& arguments)> perf;
  std::function<void(const fs::path& ours, const fs::path& theirs)> send;  // empty on the host
};

Decoder host_decoder(const Command& perf, const runfolder::Folder& folder,
                     std::chrono::seconds timeout);

// For a perf that has no host build. The board must hold the folder as `guest`.
Decoder board_decoder(target::VirtualBoard& board, const runfolder::Folder& guest,
                      std::chrono::seconds timeout);

// Fills in the ending's scripts and views, if there is a capture, and ends each extra session.
void run_perf_script(const Decoder& decoder, const runfolder::Folder& folder,
                     const runfolder::Case& planned, runfolder::Ending& ending);

}  // namespace auxrig::runner
