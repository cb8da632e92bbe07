// A running QEMU and its three socket pairs: the guest's console, the port that init serves, and
// QMP. Every wait also drains the console, and throws BoardLost if the kernel panics or QEMU ends.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/process.hpp"
#include "target/console.hpp"
#include "target/init/protocol.hpp"

namespace auxrig::target {

struct Message {
  protocol::Kind kind;
  std::string payload;
};

class Emulator {
 public:
  // Adds the sockets to `command` and starts it. Writes console.log and qemu.log into `output`.
  Emulator(Command command, const fs::path& output);

  // False, or nothing, if the deadline passes.
  [[nodiscard]] bool send(protocol::Kind kind, std::string_view payload, Deadline deadline);
  // Also gives up as soon as one of `others` is readable.
  std::optional<Message> receive(Deadline deadline, const std::vector<int>& others = {});

  // Runs a QMP command, whose arguments are a JSON object, and returns the reply's line.
  std::string qmp(std::string_view command, std::string_view arguments = "{}");

  // Types a magic SysRq key on the console.
  void sysrq(char key);

  void idle_until(Deadline deadline);

  // Stops the CPUs. The files in the output folder are then complete.
  void pause();
  // Goes on, and writes all but qemu.log into another folder.
  void resume(const fs::path& output);

  // Lets QEMU and the trace hardware close their files. QEMU may have ended already.
  void quit();

 private:
  struct Socket {
    Socket();
    ScopedFd ours;
    ScopedFd theirs;
    std::string unread;
  };

  Command connected(Command command);
  bool wait_for(Socket* socket, Deadline deadline, const std::vector<int>& others = {});
  bool write(Socket& socket, std::string_view bytes, Deadline deadline);
  void drain_console();
  [[noreturn]] void lose();

  fs::path log_path_;
  ScopedFd log_;
  Console console_log_;
  Socket console_;
  Socket port_;
  Socket qmp_;
  Process process_;
  bool greeted_ = false;
  Deadline panic_ends_ = Deadline::max();
};

}  // namespace auxrig::target
