// A courier, started on this machine or through ssh, and the wire to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"
#include "target/courier/wire.hpp"

namespace auxrig::target {

struct Route {
  // Has the board run one more argument, as a line of shell. Empty if this machine is the board.
  std::vector<std::string> shell;
  fs::path courier;                      // a build of it for the board
  std::string architecture = "aarch64";  // which that build is for, as `uname -m` has it
  fs::path lock = "/sys/bus";            // on the board; what each of its couriers locks
  std::chrono::milliseconds patience = std::chrono::seconds(60);  // with a silent board
};

// The `shell` of a route through the system's ssh.
std::vector<std::string> ssh_command(const std::string& destination);

class Connection {
 public:
  explicit Connection(const Route& route);  // throws CannotRun
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Hangs up, and unless the board was given up, waits until the courier has cleared up.
  ~Connection();

  [[nodiscard]] courier::Wire& wire() { return wire_; }

  // Returns `why`, with the last thing that ssh or the courier complained of.
  std::string give_up(const std::string& why);

 private:
  void start(std::vector<std::string> argv, ScopedFd theirs);
  void send_courier(const Route& route);
  void hang_up();

  Pipe socket_;  // `read` is our end, both ways
  courier::Wire wire_;
  ScopedFd complaints_;
  std::optional<TempDir> local_home_;
  std::optional<Process> process_;
};

}  // namespace auxrig::target
