// explore.
#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/run_output.hpp"
#include "cli/trial_options.hpp"
#include "explore/explorer.hpp"
#include "os/interrupt.hpp"

namespace auxrig::cli {
namespace {

constexpr double kMaxMinutes = 1'000'000;

struct Arguments {
  explore::Request request;
  OutputChoice output;
};

Exit explore_scenarios(const Arguments& arguments) {
  catch_interrupts();
  RunOutput output(arguments.output, true);
  return output.conclude(explore::explore(arguments.request, output.observer()));
}

}  // namespace

void add_explore_command(CLI::App& app, Action& action) {
  const auto arguments = std::make_shared<Arguments>();
  explore::Request& request = arguments->request;
  runner::RunRequest& run = request.run;
  CLI::App& command =
      *app.add_subcommand("explore", "Search for bugs with generated scenarios, on virtual boards");
  command.callback(
      [&action, arguments] { action = [=] { return explore_scenarios(*arguments); }; });

  command.add_option("--seed", request.seed, "Of the search; give each machine another")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--minutes", request.minutes, "How long to search, once all is built")
      ->check(CLI::Range(0.01, kMaxMinutes))
      ->capture_default_str();
  command.add_option("--count", request.count, "Stop after this many scenarios")
      ->check(CLI::PositiveNumber);
  command.add_option("--out", run.out, "A new folder, or that of a search to go on with")
      ->type_name("DIR");
  command.add_flag("--resume", run.resume, "With no --out, go on with the latest search");
  add_kernel_options(command, run.site.kernel);
  add_trial_options(command, run);
  command.add_option("--board", request.boards, "Search on this board; it may be repeated")
      ->type_name("NAME|FILE")
      ->allow_extra_args(false);
  command.add_flag("--fail-fast", run.fail_fast, "Stop at the first failure, once it is shrunk");
  command.add_option("--format", arguments->output.style.format, "`auxrig report` has the others")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
}

}  // namespace auxrig::cli
