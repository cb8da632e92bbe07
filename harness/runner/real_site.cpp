#include "runner/real_site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "os/error.hpp"
#include "os/text.hpp"
#include "runner/lab.hpp"
#include "runner/perf_script.hpp"
#include "survey/machine.hpp"
#include "survey/profile.hpp"
#include "target/paths.hpp"
#include "target/real_board.hpp"
#include "target/version.hpp"

namespace auxrig::runner {
namespace {

using namespace std::chrono_literals;
using runfolder::Folder;

constexpr auto kSurveyTime = 5min;
constexpr auto kRedialTime = 5s;
constexpr auto kBootTime = 10min;  // a server's firmware takes minutes

std::vector<runfolder::Plan*> plans_of(runfolder::Case& planned) {
  std::vector<runfolder::Plan*> plans{&planned.plan};
  for (auto& entry : planned.sessions) plans.push_back(&entry.second.plan);
  return plans;
}

runfolder::Software software_of(const survey::Survey& board) {
  return {.kernel_version = target::kernel_version(board.kernel.release, board.kernel.banner),
          .perf_version = target::upstream_first(board.perf.version),
          .kernel_release = board.kernel.release,
          .kernel_digest = board.kernel.digest,
          .perf_digest = board.perf.digest};
}

// What perf says of a CoreSight capture without OpenCSD. At first it gave only the record's type.
bool wants_opencsd(const std::optional<runfolder::PerfScript>& script) {
  return script && (script->errors.find("OpenCSD is not linked in") != std::string::npos ||
                    script->errors.find("failed to process type: 70") != std::string::npos);
}

void refuse_misplaced_options(const SiteChoice& choice) {
  target::KernelChoice kernel = choice.kernel;
  kernel.perf.clear();
  if (const std::vector<std::string> flags = kernel.arguments(); !flags.empty()) {
    throw BadInput(flags.front() + " is for virtual boards: a real one runs the kernel it booted");
  }
  if (!choice.kernel.perf.empty() && !fs::is_regular_file(choice.kernel.perf)) {
    throw BadInput(choice.kernel.perf + ": no such file; for a real board, --perf is a program");
  }
  if (!choice.board_name.empty() && !scenario::is_name_part(choice.board_name)) {
    throw BadInput("--board-name may hold only letters, digits, '_' and '-'");
  }
}

class RealSite : public Site {
 public:
  RealSite(SiteChoice choice, target::Progress progress)
      : choice_(std::move(choice)),
        progress_(std::move(progress)),
        called_(choice_.local ? "this machine" : choice_.ssh),
        board_(
            {.shell = choice_.local ? std::vector<std::string>{} : target::ssh_command(choice_.ssh),
             .courier = target::arm64_dir() / "auxrig-courier"}) {
    if (!choice_.profile.empty()) profile_ = survey::load_profile(choice_.profile);
    if (!choice_.console.empty()) console_.emplace(choice_.console);
  }

  Board board(const std::string& name) override {
    if (!name.empty()) throw BadInput("--board is for virtual boards; did you mean --board-name?");
    runfolder::Machine machine = survey::machine_of(found(), choice_.board_name);
    machine.may_disrupt = choice_.allow_disruptive;
    if (profile_) machine.missing = survey::missing_from(found(), *profile_);
    return {nullptr, machine};
  }

  std::vector<Job> plan(const Selection& wanted) override {
    Selection selection = wanted;
    Board only = board(selection.board);
    survey::exclude(found(), choice_.excluded, only.machine);
    if (selection.recorder.empty() && !has_perf()) selection.recorder = "native";
    std::vector<Job> jobs = select_jobs(selection, only);
    for (Job& job : jobs) {
      // With no PMU at all, what else the scenario needs is beside the point.
      const std::string obstacle = survey::obstacle(found(), job.scenario->needs.pmu);
      if (!obstacle.empty()) {
        job.planned.skip = obstacle;
      } else if (!job.scenario->kernel.empty() || !job.scenario->perf.empty()) {
        job.planned.skip = "it brings its own kernel or perf, which takes a virtual board";
      } else if (wanted.recorder == "perf" && !has_perf()) {
        throw CannotRun(called_ + " has no perf that runs: give --perf, or --recorder native");
      }
    }
    // The ledger's kprobes leave a page of code behind, with which --kcore may never work again.
    std::ranges::stable_partition(jobs, [](const Job& job) {
      return std::ranges::count(job.scenario->record.options, "--kcore") > 0;
    });
    return jobs;
  }

  void prepare(Job& job) override {
    runfolder::Case& planned = job.planned;
    planned.software = software_of(found());
    if (planned.skip.empty()) planned.skip = survey::obstacle(found(), planned.plan.pmu);
    for (runfolder::Plan* plan : plans_of(planned)) {
      if (!planned.skip.empty() || has_perf() || plan->recorder != "perf") continue;
      if (plan->own_recorder) planned.skip = "it is about perf, and the board has none";
      plan->recorder = "native";
    }
    for (const runfolder::Plan* plan : plans_of(planned)) {
      if (!planned.skip.empty() || plan->recorder != "perf") continue;
      const std::string option = survey::missing_option(found().perf, plan->record_options);
      if (!option.empty()) planned.skip = "the board's perf record has no " + option;
    }
    if (planned.skip.empty() && !std::exchange(noted_, true)) note_limits();
  }

  void run(const Job& job, const Folder& folder, std::chrono::seconds wanted) override {
    const std::chrono::seconds timeout = timeout_for(job.planned.machine, wanted);
    board_.set_patience(std::clamp<std::chrono::seconds>(timeout / 2, 10s, 10min));
    if (!board_.answers()) reconnect(timeout);
    if (!unfit_.empty()) throw CannotRun(unfit_);

    const auto began = std::chrono::steady_clock::now();
    runfolder::Ending ending;
    std::string log;
    if (console_) console_->listen();
    try {
      attempt(folder, timeout, ending, log);
    } catch (const target::ConnectionLost& lost) {
      ending = {.board = runfolder::BoardEnd::kLost,
                .error = fmt::format("lost {}: {}", called_, lost.what())};
      if (console_) log += console_->heard();
    } catch (const target::GuestError& error) {
      ending.error = fmt::format("on the board: {}", error.what());
    } catch (const CannotRun& error) {
      ending.error = error.what();
    }
    if (!log.empty() && !fs::exists(folder.kernel_log())) write_file(folder.console_log(), log);
    ending.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    folder.write(ending);
  }

  survey::Survey survey(const Board& /*board*/) override {
    if (found_ && std::exchange(surveyed_, true)) return take_survey();
    surveyed_ = true;
    return found();
  }

  [[nodiscard]] bool has_perf() override { return !found().perf.version.empty(); }
  [[nodiscard]] bool concurrent() const override { return false; }

  [[nodiscard]] std::vector<std::string> flags() const override {
    std::vector<std::string> argv{choice_.local ? "--local" : "--ssh=" + choice_.ssh};
    if (!choice_.board_name.empty()) argv.push_back("--board-name=" + choice_.board_name);
    pass_on(argv, "--profile", choice_.profile);
    pass_on(argv, "--perf", choice_.kernel.perf);
    if (choice_.allow_disruptive) argv.emplace_back("--allow-disruptive");
    for (const std::string& device : choice_.excluded) argv.push_back("--exclude=" + device);
    pass_on(argv, "--power-cycle", choice_.power_cycle);
    pass_on(argv, "--console", choice_.console);
    return argv;
  }

 private:
  // The board as the run found it, which is what every case is planned for.
  const survey::Survey& found() {
    if (found_) return *found_;
    found_ = take_survey();
    if (!choice_.kernel.perf.empty() && found_->perf.version.empty()) {
      throw BadInput(fmt::format("{}: it does not run on {}", choice_.kernel.perf, called_));
    }
    return *found_;
  }

  survey::Survey take_survey() {
    const std::string& perf = choice_.kernel.perf;
    if (choice_.local) {
      return survey::take_survey(
          {.perf = perf.empty() ? "perf" : fs::absolute(perf), .excluded = choice_.excluded});
    }
    try {
      if (!board_.answers()) connect();
      send(survey::kProgram);
      const Output output = board_.run(survey_command(board_.home(), choice_), kSurveyTime);
      if (output.status && output.status->ok()) return survey::parse_survey(output.out, called_);
      throw CannotRun(fmt::format("the survey of {} {}: {}", called_,
                                  output.status ? output.status->describe() : "timed out",
                                  trim(output.err)));
    } catch (const target::ConnectionLost& lost) {
      throw CannotRun(fmt::format("lost {} during its survey: {}", called_, lost.what()));
    } catch (const target::GuestError& error) {
      throw CannotRun(fmt::format("on {}: {}", called_, error.what()));
    }
  }

  void connect() {
    try {
      sent_.clear();
      board_.connect();
      if (!choice_.kernel.perf.empty()) board_.put(choice_.kernel.perf, "bin/perf");
    } catch (const std::runtime_error& error) {
      throw CannotRun(fmt::format("cannot use {}: {}", called_, error.what()));
    }
  }

  void redial(std::chrono::seconds time) {
    if (time > 0s) progress_(fmt::format("waiting up to {} s for {}", time.count(), called_));
    for (const Deadline deadline = after(time);; wait_readable({}, after(kRedialTime))) {
      try {
        return connect();
      } catch (const CannotRun&) {
        if (after(kRedialTime) > deadline) throw;
      }
    }
  }

  // Waits for a board that was lost, and makes sure that the cases still fit it.
  void reconnect(std::chrono::seconds time) {
    const std::string last_boot = board_.boot_id();
    if (choice_.local || last_boot.empty()) return connect();
    try {
      redial(choice_.power_cycle.empty() ? time : 0s);
    } catch (const CannotRun&) {
      if (choice_.power_cycle.empty()) throw;
      progress_(fmt::format("{} does not answer, so its power is cycled", called_));
      cycle_power(choice_.power_cycle);
      redial(std::max<std::chrono::seconds>(time, kBootTime));
    }
    const bool restarted = board_.boot_id() != last_boot;
    progress_(called_ + (restarted ? " is back, and has restarted" : " is back"));
    const survey::Survey now = take_survey();
    std::vector<std::string> changes = survey::missing_from(now, survey::profile_of(found()));
    if (now.kernel.release != found().kernel.release) {
      changes = {"its kernel is now " + now.kernel.release};
    } else if (changes.empty() && now.kernel.digest != found().kernel.digest) {
      changes = {"its kernel or its trace drivers are of another build"};
    } else if (now.perf.digest != found().perf.digest) {
      changes.emplace_back("its perf is another");
    }
    if (!changes.empty()) {
      unfit_ = fmt::format("{} is back, but not as it was: {}", called_, changes.front());
    }
  }

  void send(const fs::path& program) { send(program, target::arm64_dir() / program); }

  void send(const fs::path& program, const fs::path& ours) {
    if (sent_.contains(program)) return;
    board_.put(ours, program);
    sent_.insert(program);
  }

  void attempt(const Folder& folder, std::chrono::seconds timeout, runfolder::Ending& ending,
               std::string& log) {
    const runfolder::Case planned = folder.read_case();
    const Folder theirs(board_.home() / "run");
    for (const auto& [program, ours] : programs_for(planned)) send(program, ours);
    board_.remove(theirs.path());
    board_.put(folder.case_file(), theirs.case_file());
    const Output output =
        board_.run({board_.home() / "auxrig-agent", theirs.path(), board_.home() / "workloads"},
                   timeout, &log);
    board_.fetch(theirs.path(), folder.path());
    if (output.status && !output.status->ok()) {
      throw CannotRun(fmt::format("the agent {}: {}", output.status->describe(), trim(output.err)));
    }
    if (!choice_.decode_with_perf) return;
    ending.not_decoded = why_no_decode(planned.plan.pmu);
    if (ending.not_decoded.empty()) {
      run_perf_script(decoder(theirs, timeout), folder, planned, ending);
      if (found().perf.opencsd.has_value() || !wants_opencsd(ending.script)) return;
      ending = {.not_decoded =
                    "the board's perf opens no CoreSight capture, as if it had been built without "
                    "OpenCSD"};
    }
    for (const auto& entry : planned.sessions) {
      const Folder session = folder.session(entry.first);
      if (fs::exists(session.path())) session.write(ending);
    }
  }

  std::string why_no_decode(std::string_view pmu) {
    if (!has_perf()) return "the board has no perf";
    if (pmu != runfolder::kCoreSightPmu || found().perf.opencsd.value_or(true)) return "";
    return "the board's perf was built without OpenCSD";
  }

  Decoder decoder(const Folder& theirs, std::chrono::seconds timeout) {
    return {theirs.path(),
            [this, timeout](std::vector<std::string> arguments) {
              arguments.insert(arguments.begin(), "perf");
              return board_.run(arguments, timeout);
            },
            [this](const fs::path& ours, const fs::path& copy) { board_.put(ours, copy); }};
  }

  // Each is a witness that will not be heard, or scenarios that will not run.
  void note_limits() {
    if (!has_perf()) {
      progress_(called_ + " has no perf: the native recorder records, and perf is not tested");
    } else if (const std::string why = why_no_decode(runfolder::kCoreSightPmu); !why.empty()) {
      progress_(why + ", so its CoreSight decode is not tested");
    }
    if (!found().rights.root) {
      progress_("without root, the kernel's log is not watched, and scenarios that need root skip");
    }
  }

  const SiteChoice choice_;
  const target::Progress progress_;
  const std::string called_;
  std::optional<survey::Profile> profile_;
  std::optional<survey::Survey> found_;
  target::RealBoard board_;
  std::optional<SerialConsole> console_;
  std::set<fs::path> sent_;  // to the present courier
  bool surveyed_ = false;    // survey() has handed out found_
  std::string unfit_;        // why no more cases may run
  bool noted_ = false;
};

}  // namespace

std::unique_ptr<Site> real_site(const SiteChoice& choice, target::Progress progress) {
  refuse_misplaced_options(choice);
  return std::make_unique<RealSite>(choice, std::move(progress));
}

}  // namespace auxrig::runner
