// The witnesses of a run whose PMU is not CoreSight's. docs/pmus.md lists their checks.
#pragma once

#include "judge/result.hpp"
#include "judge/views.hpp"

namespace auxrig::judge {

// The perf commands that such a run's capture is put through.
std::vector<View> pmu_views(const runfolder::Case& planned);

// Why the run can give no verdict, though nothing is wrong: its perf does not know the PMU.
// Ask before looking at how the recording ended.
std::optional<std::string> pmu_skip(const runfolder::Folder& folder,
                                    const runfolder::Case& planned);

// Hears the capture and, if that is right, perf. Adds their names and findings to the result.
// Call it once the recording and the walks are known to have gone as planned. Throws BadInput.
void hear_pmu(const runfolder::Folder& folder, const runfolder::Ending& ending, Result& result);

}  // namespace auxrig::judge
