// run, judge, report and golden.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <set>

#include "cli/commands.hpp"
#include "cli/judging_options.hpp"
#include "cli/run_output.hpp"
#include "cli/selection_options.hpp"
#include "cli/site_options.hpp"
#include "cli/trial_options.hpp"
#include "doctor/examiner.hpp"
#include "doctor/tree_patch.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "report/explain.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "runner/boards.hpp"
#include "runner/golden_upkeep.hpp"
#include "runner/run_directory.hpp"
#include "runner/suite.hpp"

namespace auxrig::cli {
namespace {

constexpr unsigned kMaxRetries = 100;
constexpr unsigned kMaxRepeats = 10'000;

struct Arguments {
  runner::RunRequest request;
  OutputChoice output;
  std::string name;  // to explain
  bool json = false;
  fs::path folder = runner::latest_run();
  std::vector<fs::path> runs{runner::latest_run()};
  CLI::App* run_command = nullptr;
  CLI::Option* report_format = nullptr;
};

// Those that decide the results are saved with them. These only say how to go about the run.
bool is_saved(const CLI::Option& option) {
  static const std::set<std::string> kUnsaved{"--help",         "--out",
                                              "--resume",       "--jobs",
                                              "--format",       "--origin",
                                              "--build-id",     "--on-failure",
                                              "--baseline",     "--bisect",
                                              "--fail-fast",    "--write-expectations",
                                              "--gdb",          "--allow-disruptive",
                                              "--share-boards", "--power-cycle",
                                              "--console",      "--tree-name",
                                              "--git-url",      "--git-commit",
                                              "--log-url"};
  return !kUnsaved.contains(option.get_name());
}

// Paths become absolute, since a run may be resumed from another folder.
std::map<std::string, std::vector<std::string>> options_given(const CLI::App& command) {
  std::map<std::string, std::vector<std::string>> given;
  for (const CLI::Option* option : command.get_options()) {
    if (!is_saved(*option)) continue;
    const bool takes_words = option->get_name() == "GLOB" || option->get_name() == "--tag";
    for (const std::string& value : option->results()) {
      std::error_code unusable;
      const bool may_be_path = takes_words ? config::is_toml(value) : option->get_type_size() > 0;
      given[option->get_name()].push_back(
          may_be_path && fs::exists(value, unusable) ? fs::absolute(value).string() : value);
    }
  }
  return given;
}

// What the command line leaves out is as it was.
void take_up_options(CLI::App& command, const fs::path& results) {
  for (const auto& [name, values] : report::read_results(results).options) {
    CLI::Option* option = command.get_option_no_throw(name);
    if (option == nullptr || !is_saved(*option) || option->count() > 0) continue;
    try {
      option->add_result(values)->run_callback();
    } catch (const CLI::Error& error) {
      throw BadInput(fmt::format("{}: {}", results.string(), error.what()));
    }
  }
}

// So that a lab's first night can have the command of every other. Each failure is then red.
void drop_absent_baseline(runner::Judging& judging) {
  if (judging.baseline.empty() || fs::exists(judging.baseline)) return;
  fmt::print(stderr, "auxrig: there is no baseline {}, so every result is shown\n",
             printable(judging.baseline.string()));
  judging.baseline.clear();
}

Exit run(Arguments& arguments) {
  runner::RunRequest& request = arguments.request;
  if (request.resume) {
    const fs::path results =
        runner::results_file(request.out.empty() ? runner::latest_run() : request.out);
    if (fs::exists(results)) take_up_options(*arguments.run_command, results);
  }
  if (!request.site.excluded.empty() && !request.site.real()) {
    throw BadInput("--exclude is for a real board: add --local or --ssh");
  }
  drop_absent_baseline(request.judging);
  request.options = options_given(*arguments.run_command);
  request.examiner = doctor::examiner;
  request.tree_checker = doctor::tree_checker;
  if (const std::string& board = request.selection.board; !board.empty() && !request.site.real()) {
    show_notes(runner::load_board(board));
  }
  catch_interrupts();
  RunOutput output(arguments.output, true);
  return output.conclude(runner::run_suite(request, output.observer()));
}

Exit judge_again(const Arguments& arguments) {
  RunOutput output(arguments.output, true);
  return output.conclude(
      runner::judge_again(arguments.folder, arguments.request.judging, output.observer()));
}

Exit explain(const Arguments& arguments) {
  const std::vector<judge::KnownFailure> known = runner::known_failures(arguments.request.judging);
  fmt::print("{}", arguments.json           ? report::checks_json()
                   : arguments.name.empty() ? report::explainable(known)
                                            : report::explain(arguments.name, known));
  return Exit::kPassed;
}

Exit report_runs(Arguments& arguments) {
  const std::map<fs::path, std::string> by_extension{
      {".html", "html"}, {".xml", "junit"}, {".json", "json"}, {".ktap", "ktap"}};
  const auto implied = by_extension.find(arguments.output.file.extension());
  if (arguments.report_format->count() == 0 && implied != by_extension.end()) {
    arguments.output.style.format = implied->second;
  }
  RunOutput output(arguments.output, false);
  std::vector<report::Run> runs;
  for (const fs::path& path : arguments.runs) runs.push_back(runner::read_run(path));
  report::Run merged = report::merge(std::move(runs));
  drop_absent_baseline(arguments.request.judging);
  if (const fs::path& earlier = arguments.request.judging.baseline; !earlier.empty()) {
    merged = report::Baseline(runner::read_run(earlier)).compare(std::move(merged));
  }
  const runner::Observer observer = output.observer();
  observer.begin(merged);
  for (const judge::Result& result : merged.results) observer.result(result);
  return output.conclude(merged);
}

template <auto kUpkeep>
Exit upkeep(const auto& subject, const Arguments& arguments) {
  return kUpkeep(subject, runner::goldens_dir(arguments.request.judging.goldens)) ? Exit::kPassed
                                                                                  : Exit::kFailed;
}

// Gives the --format option.
CLI::Option* add_output_options(CLI::App& command, Arguments& arguments) {
  OutputChoice& output = arguments.output;
  CLI::Option* format = command.add_option("--format", output.style.format, "Of the results")
                            ->check(CLI::IsMember(report::format_names()))
                            ->capture_default_str();
  command
      .add_option("--baseline", arguments.request.judging.baseline,
                  "Show only what has changed since this run")
      ->type_name("DIR");
  command
      .add_option("--write-expectations", output.expectations,
                  "Write the failures to a new file, as known ones of their board and kernel")
      ->type_name("FILE");
  command.add_option("--origin", output.style.origin, "KCIDB's name for your CI system")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        const bool fits =
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos;
        return fits && !name.empty() ? "" : "it takes only a to z, 0 to 9 and '_'";
      });
  command.add_option("--build-id", output.style.build_id, "The kernel's build, if KCIDB has it")
      ->type_name("ORIGIN:ID")
      ->check([](const std::string& id) {
        const std::size_t colon = id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
        return colon > 0 && colon != id.npos && id[colon] == ':' ? "" : "it must be ORIGIN:ID";
      });
  const auto is_url = [](const std::string& url) {
    return url.starts_with("https://") || url.starts_with("git://") || url.starts_with("http://")
               ? ""
               : "it is no URL";
  };
  command.add_option("--tree-name", output.style.tree_name, "KCIDB's name for the kernel's tree")
      ->type_name("NAME");
  command.add_option("--git-url", output.style.git_url, "Of that tree, for KCIDB")
      ->type_name("URL")
      ->check(is_url);
  command
      .add_option("--git-commit", output.style.git_commit,
                  "That the kernel was built from, for KCIDB")
      ->type_name("HASH")
      ->check([](const std::string& hash) {
        const bool fits =
            hash.size() == 40 && hash.find_first_not_of("0123456789abcdef") == hash.npos;
        return fits ? "" : "it must be all 40 digits, as `git rev-parse` prints them";
      });
  command
      .add_option("--log-url", output.style.log_url,
                  "Where the run's directory is served, for KCIDB")
      ->type_name("URL")
      ->check(is_url);
  return format;
}

void read_shard(const std::string& text, runner::RunRequest& request) {
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, request.shard_index).ptr;
  if (slash == end || *slash != '/' ||
      std::from_chars(slash + 1, end, request.shard_count).ptr != end || request.shard_index < 1 ||
      request.shard_index > request.shard_count || request.shard_count > report::kMaxShards) {
    throw CLI::ValidationError(
        "--shard", fmt::format("'{}' is not I/N with 1 <= I <= N <= {}", text, report::kMaxShards));
  }
}

std::string is_program(const std::string& file) {
  const bool runs = fs::is_regular_file(file) && access(file.c_str(), X_OK) == 0;
  return runs ? "" : file + " is not the path of a program";
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  runner::RunRequest& request = arguments.request;
  add_selection_options(command, request.selection);
  command.add_flag("--all", request.selection.all, "Run every scenario");
  add_site_options(command, request.site);
  command.add_option("--recorder", request.selection.recorder, "What records the trace")
      ->check(CLI::IsMember({"perf", "native"}));
  CLI::Option* ledger = command.add_flag("--ledger", request.selection.ledger,
                                         "Count AUX bytes with BPF, in every scenario");
  command
      .add_flag_callback(
          "--no-ledger", [&request] { request.selection.ledger_allowed = false; }, "Or in none")
      ->excludes(ledger);
  command.add_option("--out", request.out, "A new or empty folder for the results")
      ->type_name("DIR");
  command.add_flag("--share-boards", request.share_boards,
                   "Keep a virtual board up for the next scenario, where that is safe");
  add_trial_options(command, request);
  add_output_options(command, arguments);

  command.add_flag("--fail-fast", request.fail_fast,
                   "Stop at the first failure, and start with the likeliest");
  command.add_flag("--coverage", request.site.kernel.dwarf, "Write coverage.info, for lcov")
      ->excludes("--local", "--ssh");
  command
      .add_option("--within", request.within_seconds,
                  "Start no scenario for a change after so long")
      ->type_name("SECONDS")
      ->check(CLI::Range(1U, kMaxTimeoutSeconds));
  command.add_flag("--same-behaviour", request.same_behaviour,
                   "Fail on any difference from the base");
  command.add_flag("--no-comparison", request.no_comparison, "Do not compare with the base")
      ->excludes("--same-behaviour");
  command.add_flag("--bisect", arguments.output.bisect, "Exit as `git bisect run` expects");
  command.add_option("--retries", request.retries, "Run a failure again, to tell if it is a flake")
      ->check(CLI::Range(0U, kMaxRetries));
  command.add_option("--repeat", request.repeat, "Run each scenario this often, to find flakes")
      ->check(CLI::Range(1U, kMaxRepeats));
  command
      .add_option_function<std::string>(
          "--shard", [&request](const std::string& text) { read_shard(text, request); },
          "Run part I of N; `report` merges the parts")
      ->type_name("I/N");
  command.add_flag("--resume", request.resume, "Go on with the run in --out, or else the latest");
  command
      .add_option("--on-failure", request.on_failure,
                  "A program to call with each run folder that is in trouble")
      ->type_name("FILE")
      ->check(is_program);
  command
      .add_option("--power-cycle", request.site.power_cycle,
                  "A program that restarts a board that hangs")
      ->type_name("FILE")
      ->check(is_program)
      ->needs("--ssh");
  command
      .add_option("--console", request.site.console,
                  "A program that prints the board's serial console")
      ->type_name("FILE")
      ->check(is_program)
      ->needs("--ssh");
  command
      .add_option("--exclude", request.site.excluded,
                  "Leave this device or PMU of a real board alone")
      ->type_name("DEVICE")
      ->allow_extra_args(false);
}

}  // namespace

void add_scenario_commands(CLI::App& app, Action& action) {
  const auto arguments = std::make_shared<Arguments>();
  runner::RunRequest& request = arguments->request;
  const auto add = [&](CLI::App& parent, const char* name, const char* help,
                       const std::function<Exit(Arguments&)>& perform) -> CLI::App& {
    return *parent.add_subcommand(name, help)->callback([&action, arguments, perform] {
      action = [=] { return perform(*arguments); };
    });
  };

  CLI::App& runs =
      add(app, "run", "Run scenarios; by default those that reach a patch, or the quick ones", run);
  arguments->run_command = &runs;
  add_run_options(runs, *arguments);

  add_list_command(app, action);

  CLI::App& judges = add(app, "judge", "Judge a run folder again", judge_again);
  judges.add_option("DIR", arguments->folder, "A whole run, or the folder of one result")
      ->required();
  add_judging_options(judges, request.judging);
  add_output_options(judges, *arguments);

  CLI::App& reports = add(app, "report", "Merge runs, and write them in any format", report_runs);
  reports.add_option("DIR", arguments->runs, "Runs, or the shards of one; by default the latest");
  reports
      .add_option("-o,--out", arguments->output.file,
                  "Write here; .html, .xml, .json and .ktap imply a format")
      ->type_name("FILE");
  arguments->report_format = add_output_options(reports, *arguments);

  CLI::App& explains =
      add(app, "explain", "Say what a check, a known failure or a status means", explain);
  CLI::Option* name = explains.add_option("NAME", arguments->name, "With none, list them all");
  explains.add_flag("--json", arguments->json, "List the checks as JSON")->excludes(name);
  add_expectations_option(explains, request.judging);

  CLI::App& golden = *app.add_subcommand("golden", "Look after the goldens")->require_subcommand(1);
  for (CLI::App* command : {&add(golden, "review", "Show a run's pending goldens",
                                 [](const Arguments& given) {
                                   return upkeep<runner::review_goldens>(given.folder, given);
                                 }),
                            &add(golden, "accept", "Accept them, if they equal the executed code",
                                 [](const Arguments& given) {
                                   return upkeep<runner::accept_goldens>(given.folder, given);
                                 })}) {
    command->add_option("DIR", arguments->folder, "A whole run, or the folder of one result")
        ->capture_default_str();
    add_goldens_option(*command, request.judging);
  }
  CLI::App& verifies =
      add(golden, "verify", "Check that no golden is missing, unused or unsound",
          [](const Arguments& given) {
            return upkeep<runner::verify_goldens>(given.request.selection.scenarios, given);
          });
  add_scenarios_option(verifies, request.selection);
  add_goldens_option(verifies, request.judging);
}

}  // namespace auxrig::cli
