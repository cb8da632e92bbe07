#include "cli/trial_options.hpp"

#include "cli/commands.hpp"
#include "cli/judging_options.hpp"

namespace auxrig::cli {

void add_trial_options(CLI::App& command, runner::RunRequest& request) {
  command
      .add_option("--base", request.site.kernel.base,
                  "The revision that the tree's change starts from")
      ->type_name("REV")
      ->needs("--kernel-tree");
  command.add_flag("--allow-untested", request.allow_untested,
                   "Exit 0 though changed code did not run");
  command.add_option("-j,--jobs", request.jobs, "How many boards to run at once")
      ->check(CLI::Range(1U, kMaxJobs));
  command.add_option("--timeout", request.timeout_seconds, "Seconds that one recording may take")
      ->check(CLI::Range(1U, kMaxTimeoutSeconds));
  add_judging_options(command, request.judging);
}

}  // namespace auxrig::cli
