// Joins descriptors on the host to programs on the board, for a shell or an ssh server.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "target/emulator.hpp"

namespace auxrig::target {

// The host's side of a kRelay request that has been sent. Each call may throw BoardLost or
// GuestError.
class Relay {
 public:
  Relay(Emulator& emulator, std::chrono::milliseconds patience)
      : emulator_(emulator), patience_(patience) {}

  // Starts the program once more. It has a terminal if `input` is one.
  void connect(ScopedFd input, ScopedFd output);

  // Carries bytes until the deadline, until `also` is readable, or for a while. True for `also`.
  bool carry(Deadline deadline, std::optional<int> also = std::nullopt);

  [[nodiscard]] bool idle() const { return connections_.empty(); }
  [[nodiscard]] ExitStatus last_status() const { return last_status_; }

 private:
  struct Connection {
    protocol::Channel channel;
    ScopedFd input;  // closed once it has ended
    ScopedFd output;
    std::string unwritten;
    bool program_ended = false;
  };

  void send(protocol::Kind kind, const protocol::Channel& channel, std::string_view bytes = {});
  void take(const Message& message);
  void read_input(Connection& connection);
  static void write_output(Connection& connection);

  Emulator& emulator_;
  std::chrono::milliseconds patience_;
  std::map<std::uint32_t, Connection> connections_;
  std::uint32_t next_number_ = 0;
  ExitStatus last_status_;
};

// A Unix socket that only this user may connect to, and that is removed again.
class Listener {
 public:
  explicit Listener(fs::path path);  // throws CannotRun
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  fs::path path_;
  ScopedFd socket_;
};

ExitStatus exit_status(std::string_view wait_status_in_decimal);

}  // namespace auxrig::target
