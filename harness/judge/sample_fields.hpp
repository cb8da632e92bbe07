// The view "sample-fields": what perf's samples say beside where they are.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "judge/decoded_run.hpp"
#include "judge/pmu_run.hpp"

namespace auxrig::judge {

constexpr std::string_view kSampleFields = "sample-fields";

// Each is given perf's output, and names the first thing in it that is wrong.
std::optional<std::string> check_branch_fields(const DecodedRun& run, std::string_view output);
std::optional<std::string> check_spe_fields(const PmuRun& run, std::string_view output);

}  // namespace auxrig::judge
