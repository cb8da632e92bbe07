// The parts of take_survey().
#pragma once

#include "survey/survey.hpp"

namespace auxrig::survey {

std::vector<Device> find_devices(const Options& options, const CpuSet& online);
std::vector<Unbound> find_unbound(const fs::path& root);
std::vector<TreeNode> read_tree(const fs::path& root);

Kernel describe_kernel(const fs::path& root, const std::vector<Pmu>& pmus);
Rights find_rights(const fs::path& root);
Perf ask_perf(const std::string& program);

}  // namespace auxrig::survey
