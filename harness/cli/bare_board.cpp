#include "cli/bare_board.hpp"

#include <fmt/core.h>

namespace auxrig::cli {

Exit with_board(const BareBoard& bare, target::VirtualBoard::Options options,
                const std::function<Exit(target::VirtualBoard&)>& use) {
  const board::Spec spec = board::load_spec(target::find_board(bare.name));
  const auto kernel = target::Kernel::resolve(bare.kernel, show_progress);
  const TempDir scratch;
  options.output = bare.output.empty() ? scratch.path() : fs::path(bare.output);
  options.progress = show_progress;
  fs::create_directories(options.output);

  target::VirtualBoard board(spec, kernel, options);
  Exit exit = Exit::kFailed;
  try {
    if (!bare.no_drivers) board.load_modules(target::drivers(spec, kernel));
    exit = use(board);
  } catch (const target::GuestError& error) {
    show_progress(fmt::format("auxrig: on the board: {}", error.what()));
  } catch (const target::BoardLost& lost) {
    show_progress(read_file(options.output / "console.log"));
    show_progress(fmt::format("auxrig: {}", lost.what()));
    if (lost.cause == target::BoardLost::Cause::kEmulatorDied) exit = Exit::kCannotRun;
  }
  board.stop();
  return exit;
}

}  // namespace auxrig::cli
