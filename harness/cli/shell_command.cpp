// shell: a virtual board to try things on by hand.
#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "os/error.hpp"
#include "target/paths.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::cli {
namespace {

struct ShellArguments {
  target::KernelChoice kernel;
  std::string board = "etr-4";
  std::vector<std::string> puts;
  std::string output;
  bool no_drivers = false;
  bool parallel_cpus = false;
  bool gdb = false;
};

// Hands every key to the board's terminal, Ctrl-C included.
class RawTerminal {
 public:
  RawTerminal() : is_terminal_(tcgetattr(STDIN_FILENO, &saved_) == 0) {
    if (!is_terminal_) return;
    termios raw = saved_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() {
    if (is_terminal_) tcsetattr(STDIN_FILENO, TCSADRAIN, &saved_);
  }

 private:
  termios saved_{};
  bool is_terminal_;
};

ExitStatus run_shell(target::VirtualBoard& board, const ShellArguments& arguments) {
  board.put(target::debian_program("busybox", "busybox-static", show_progress), "/bin/busybox");
  board.put(target::arm64_dir() / "workloads", "/work/workloads");
  for (const fs::path path : arguments.puts) {
    board.put(path, (fs::absolute(path).lexically_normal() / "").parent_path().filename());
  }
  board.run({"busybox", "--install", "-s", "/bin"}, std::chrono::minutes(5));

  const RawTerminal raw;
  return board.interact({"sh", "-c", "exec sh 2>&1"});
}

Exit shell(const ShellArguments& arguments) {
  const board::Spec spec = board::load_spec(target::find_board(arguments.board));
  const auto kernel = target::Kernel::resolve(arguments.kernel, show_progress);
  const TempDir scratch;
  const fs::path output = arguments.output.empty() ? scratch.path() : fs::path(arguments.output);
  fs::create_directories(output);

  target::VirtualBoard board(spec, kernel,
                             {.output = output,
                              .progress = show_progress,
                              .parallel_cpus = arguments.parallel_cpus,
                              .interactive = true,
                              .gdb = arguments.gdb});
  Exit exit = Exit::kFailed;
  try {
    if (!arguments.no_drivers) board.load_modules(target::drivers(spec, kernel));
    if (isatty(STDIN_FILENO)) {
      show_progress(fmt::format("{} on {}. `exit` ends the board, and all that is on it.",
                                kernel.name, spec.name));
    }
    if (run_shell(board, arguments).ok()) exit = Exit::kPassed;
    if (!arguments.output.empty()) board.fetch("/work", output / "work");
  } catch (const target::GuestError& error) {
    show_progress(fmt::format("auxrig: on the board: {}", error.what()));
  } catch (const target::BoardLost& lost) {
    show_progress(read_file(output / "console.log"));
    show_progress(fmt::format("auxrig: {}", lost.what()));
    if (lost.cause == target::BoardLost::Cause::kEmulatorDied) exit = Exit::kCannotRun;
  }
  board.stop();
  return exit;
}

}  // namespace

void add_shell_command(CLI::App& app, Action& action) {
  auto arguments = std::make_shared<ShellArguments>();
  CLI::App& command = *app.add_subcommand("shell", "Open a shell on a virtual board");
  command.add_option("--board", arguments->board, "A board's name or file")->capture_default_str();
  add_kernel_options(command, arguments->kernel);
  command.add_option("--put", arguments->puts, "Copy a file or folder into /work beforehand")
      ->check(CLI::ExistingPath);
  command
      .add_option("--out", arguments->output, "Keep the console, the board's logs and /work here")
      ->type_name("DIR");
  command.add_flag("--no-drivers", arguments->no_drivers, "Do not load the trace drivers");
  command.add_flag("--parallel-cpus", arguments->parallel_cpus, "Give each CPU a host thread");
  command.add_flag("--gdb", arguments->gdb, "Stop for a debugger once the drivers are loaded");
  command.callback([&action, arguments] { action = [arguments] { return shell(*arguments); }; });
}

}  // namespace auxrig::cli
