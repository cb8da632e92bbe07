// The perf commands that a capture is put through, for the perf witness to hear.
#pragma once

#include <string>
#include <vector>

#include "runfolder/folder.hpp"

namespace auxrig::judge {

// Its commands run in order, and the last one's output is kept in Folder::view_output(name).
// Each lacks the word "perf". In them "{capture}", "{symfs}" and "{image}" stand for the run
// folder's, and "{scratch}" and "{cache}" for a file and a folder that one command may leave for
// the next.
struct View {
  std::string name;
  std::vector<std::vector<std::string>> commands;
};

constexpr std::size_t kInstructionPeriod = 4;  // shorter than many a run of straight code
constexpr std::size_t kBranchStackDepth = 16;

// The CPU that "report-cpu" asks for.
Cpu reported_cpu(const runfolder::Case& planned);

// Every CoreSight capture is put through this one. It goes to Folder::script_output().
View branch_view();

// Those that a CoreSight scenario asks for beyond it.
std::vector<View> coresight_views(const runfolder::Case& planned);

}  // namespace auxrig::judge
