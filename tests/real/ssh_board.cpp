// ssh_board BOARD ROOT SOCKET [PATCH...]: a virtual board that passes for a stranger's machine. It
// gets the files under ROOT, runs /etc/rc, and serves sshd on a Unix socket until it is stopped.
#include <fmt/core.h>

#include "os/error.hpp"
#include "target/kernel_fit.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::target {
namespace {

void serve(const std::string& name, const fs::path& root, const fs::path& socket,
           const std::vector<fs::path>& patches) {
  using namespace std::chrono_literals;
  const board::Spec spec = board::load_spec(find_board(name));
  const Kernel kernel = Kernel::resolve(choice_for(spec, {.patches = patches}));
  VirtualBoard board(spec, kernel,
                     {.output = socket.parent_path(), .patience = 10min, .interactive = true});
  board.load_modules(drivers(spec, kernel));
  board.put(root, "/");
  const Output rc = board.run({"/usr/bin/busybox", "sh", "-e", "/etc/rc"}, 10min);
  if (!rc.status || !rc.status->ok()) throw CannotRun("/etc/rc failed: " + rc.err);
  board.serve({"/usr/bin/sshd", "-i", "-e", "-f", "/etc/sshd_config"}, socket, after(24h));
}

}  // namespace
}  // namespace auxrig::target

int main(int argc, char** argv) {
  try {
    if (argc < 4) throw auxrig::BadInput("usage: ssh_board BOARD ROOT SOCKET [PATCH...]");
    auxrig::catch_interrupts();
    auxrig::target::serve(argv[1], argv[2], argv[3], {argv + 4, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "ssh_board: {}\n", error.what());
    return 1;
  } catch (const auxrig::Interrupted&) {
    return 0;
  }
}
