// The user's program that is handed each run folder in trouble, to upload it, say.
#pragma once

#include <optional>
#include <string>

#include "judge/result.hpp"

namespace auxrig::runner {

// Runs `program FOLDER`, unless the result gives no cause or the program has had this folder
// already. Gives what went wrong, if anything did; that never changes a verdict.
std::optional<std::string> call_failure_hook(const fs::path& program, const judge::Result& result,
                                             const fs::path& folder);

}  // namespace auxrig::runner
