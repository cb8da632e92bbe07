#include "target/init/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "target/init/relay.hpp"

namespace auxrig::target::init {

Command::Stream::Stream(Kind kind) : kind(kind) {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "pipe");
  read.reset(ends[0]);
  write.reset(ends[1]);
  check(fcntl(read.get(), F_SETFL, O_NONBLOCK), "fcntl");
}

Command::Command(std::string arguments) {
  const std::vector<char*> argv = to_argv(arguments);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out_.write.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_.write.get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), argv[0]);
}

void Command::await_stop() const {
  siginfo_t change{};
  check(waitid(P_PID, pid_, &change, WSTOPPED | WEXITED | WNOWAIT), "waitid");
}

void Command::resume() const { kill(pid_, SIGCONT); }

bool Command::forward_output() const {
  const bool any = forward(out_.read.get(), out_.kind);
  return forward(err_.read.get(), err_.kind) || any;
}

void Command::finish(const SerialPort& port) const {
  const Descriptor ended(check(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), "pidfd_open"));
  std::array<pollfd, 4> watched{{{.fd = ended.get(), .events = POLLIN},
                                 {.fd = port.fd(), .events = POLLIN},
                                 {.fd = out_.read.get(), .events = POLLIN},
                                 {.fd = err_.read.get(), .events = POLLIN}}};
  while (watched[0].revents == 0 && watched[1].revents != POLLIN) {
    check(poll(watched.data(), watched.size(), -1), "poll");
    // After a suspend the port is hung up, and so readable, until the host has connected again.
    if (watched[1].revents & POLLHUP) usleep(1000);
    forward_output();
  }

  // Nothing outlives its command. A task that is stuck in the kernel blocks us here, and the host
  // takes that silence for a hang.
  kill(-1, SIGKILL);
  int status = 0;
  check(waitpid(pid_, &status, 0), "waitpid");
  while (wait(nullptr) > 0) {
  }
  while (forward_output()) {
  }
  send(Kind::kExited, std::to_string(status));
}

}  // namespace auxrig::target::init
