// shell: a virtual board to try things on by hand.
#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/bare_board.hpp"
#include "cli/commands.hpp"
#include "os/error.hpp"
#include "target/paths.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::cli {
namespace {

struct ShellArguments {
  BareBoard board;
  std::vector<std::string> puts;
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
  const auto use = [&](target::VirtualBoard& board) {
    if (isatty(STDIN_FILENO)) {
      show_progress(fmt::format("This is {}. `exit` ends the board, and all that is on it.",
                                arguments.board.name));
    }
    const bool ended_well = run_shell(board, arguments).ok();
    const fs::path output = arguments.board.output;
    if (!output.empty()) board.fetch("/work", output / "work");
    return ended_well ? Exit::kPassed : Exit::kFailed;
  };
  return with_board(
      arguments.board,
      {.parallel_cpus = arguments.parallel_cpus, .interactive = true, .gdb = arguments.gdb}, use);
}

}  // namespace

void add_shell_command(CLI::App& app, Action& action) {
  auto arguments = std::make_shared<ShellArguments>();
  CLI::App& command = *app.add_subcommand("shell", "Open a shell on a virtual board");
  command.add_option("--board", arguments->board.name, "A board's name or file")
      ->capture_default_str();
  add_kernel_options(command, arguments->board.kernel);
  command.add_option("--put", arguments->puts, "Copy a file or folder into /work beforehand")
      ->check(CLI::ExistingPath);
  command
      .add_option("--out", arguments->board.output,
                  "Keep the console, the board's logs and /work here")
      ->type_name("DIR");
  command.add_flag("--no-drivers", arguments->board.no_drivers, "Do not load the trace drivers");
  command.add_flag("--parallel-cpus", arguments->parallel_cpus, "Give each CPU a host thread");
  command.add_flag("--gdb", arguments->gdb, "Stop for a debugger once the drivers are loaded");
  command.callback([&action, arguments] { action = [arguments] { return shell(*arguments); }; });
}

}  // namespace auxrig::cli
