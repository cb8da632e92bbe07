#include "runner/virtual_run.hpp"

#include <fmt/core.h>

#include "os/error.hpp"
#include "os/text.hpp"
#include "runner/perf_script.hpp"
#include "target/paths.hpp"

namespace auxrig::runner {
namespace {

// A driver that will not load leaves its devices unprobed, which is for the judge to find.
void load_drivers(const VirtualRun& run, target::VirtualBoard& board) {
  for (const std::string& driver : target::drivers(run.spec, run.kernel)) {
    try {
      board.load_modules({driver});
    } catch (const target::GuestError& error) {
      if (run.progress) run.progress(error.what());
    }
  }
}

void record(const VirtualRun& run, target::VirtualBoard& board, const runfolder::Folder& folder,
            const runfolder::Folder& guest) {
  const fs::path home = guest.path().parent_path();
  load_drivers(run, board);
  for (const fs::path& program : programs_for(folder.read_case())) {
    board.put(target::arm64_dir() / program, home / program);
  }
  board.put(folder.case_file(), guest.case_file());
  const Output output =
      board.run({home / "auxrig-agent", guest.path(), home / "workloads"}, run.timeout);
  board.fetch(guest.path(), folder.path());
  if (output.status && !output.status->ok()) {
    throw CannotRun(fmt::format("the agent {}: {}", output.status->describe(), trim(output.err)));
  }
}

void attempt(const VirtualRun& run, const runfolder::Folder& folder, runfolder::Ending& ending) {
  const runfolder::Folder guest("/auxrig/run");
  const runfolder::Case planned = folder.read_case();
  const std::optional<Command>& host_perf = run.kernel.perf.host;
  {
    target::VirtualBoard board(run.spec, run.kernel,
                               {.output = folder.path(),
                                .truth = board::Truth::kUser,
                                .progress = run.progress,
                                .parallel_cpus = run.choice.parallel_cpus,
                                .gdb = run.choice.gdb});
    record(run, board, folder, guest);
    if (!host_perf && run.choice.decode_with_perf)
      run_perf_script(board_decoder(board, guest, run.timeout), folder, planned, ending);
    board.stop();
  }
  if (host_perf && run.choice.decode_with_perf)
    run_perf_script(host_decoder(*host_perf, folder, run.timeout), folder, planned, ending);
}

}  // namespace

void run_on_virtual_board(const VirtualRun& run, const runfolder::Folder& folder) {
  using Cause = target::BoardLost::Cause;
  const auto began = std::chrono::steady_clock::now();
  runfolder::Ending ending;
  try {
    attempt(run, folder, ending);
  } catch (const target::BoardLost& lost) {
    if (lost.cause == Cause::kEmulatorDied) {
      ending = {.board = runfolder::BoardEnd::kLost, .error = lost.what()};
    } else {
      ending.board =
          lost.cause == Cause::kPanic ? runfolder::BoardEnd::kPanicked : runfolder::BoardEnd::kHung;
    }
  } catch (const target::GuestError& error) {
    ending.error = fmt::format("on the board: {}", error.what());
  } catch (const CannotRun& error) {
    ending.error = error.what();
  }
  ending.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  folder.write(ending);
}

survey::Survey survey_virtual_board(const VirtualRun& run) {
  const TempDir logs;
  try {
    target::VirtualBoard board(run.spec, run.kernel,
                               {.output = logs.path(), .progress = run.progress});
    load_drivers(run, board);
    board.put(target::arm64_dir() / survey::kProgram, fs::path("/auxrig") / survey::kProgram);
    const Output output = board.run(survey_command("/auxrig", run.choice), run.timeout);
    board.stop();
    if (output.status && output.status->ok())
      return survey::parse_survey(output.out, run.spec.name);
    throw CannotRun(fmt::format("the survey of {} {}: {}", run.spec.name,
                                output.status ? output.status->describe() : "timed out",
                                trim(output.err)));
  } catch (const target::BoardLost& lost) {
    throw CannotRun(fmt::format("{}\n{}", lost.what(), read_file(logs.path() / "console.log")));
  } catch (const target::GuestError& error) {
    throw CannotRun(fmt::format("on the board: {}", error.what()));
  }
}

}  // namespace auxrig::runner
