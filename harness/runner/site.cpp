#include "runner/site.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "runner/real_site.hpp"
#include "runner/virtual_site.hpp"
#include "target/paths.hpp"

namespace auxrig::runner {

using namespace std::chrono_literals;

std::unique_ptr<Site> open_site(const SiteChoice& choice, target::Progress progress) {
  if (!progress) progress = [](std::string_view /*line*/) {};
  if (choice.real()) return real_site(choice, std::move(progress));
  if (!choice.board_name.empty() || !choice.profile.empty()) {
    throw BadInput("--board-name and --profile are for a real board: add --local or --ssh");
  }
  return virtual_site(choice, std::move(progress));
}

std::chrono::seconds timeout_for(const runfolder::Machine& machine, std::chrono::seconds wanted) {
  return wanted != 0s ? wanted : 120s + 4s * static_cast<int>(machine.cpus.size());
}

std::vector<fs::path> programs_for(const runfolder::Case& planned) {
  const runfolder::Plan& plan = planned.plan;
  std::vector<fs::path> programs{"auxrig-agent"};
  if (!plan.workload.empty()) programs.push_back(fs::path("workloads") / plan.workload);
  const auto is_native = [](const auto& entry) { return entry.second.plan.recorder == "native"; };
  if (plan.recorder == "native" || std::ranges::any_of(planned.sessions, is_native)) {
    programs.emplace_back("auxrig-record");
  }
  // A build may lack the ledger. The agent then says so, and the rest is judged.
  if (plan.ledger && fs::exists(target::arm64_dir() / "auxrig-ledger")) {
    programs.emplace_back("auxrig-ledger");
  }
  return programs;
}

std::vector<std::string> survey_command(const fs::path& folder, const SiteChoice& choice) {
  std::vector<std::string> argv{folder / survey::kProgram};
  for (const std::string& device : choice.excluded) argv.insert(argv.end(), {"--exclude", device});
  return argv;
}

void pass_on(std::vector<std::string>& argv, const char* flag, const fs::path& value) {
  if (!value.empty()) argv.insert(argv.end(), {flag, fs::exists(value) ? absolute(value) : value});
}

}  // namespace auxrig::runner
