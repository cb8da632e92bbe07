#include "target/emulator.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "os/error.hpp"
#include "os/text.hpp"
#include "target/outcome.hpp"

namespace auxrig::target {
namespace {

using namespace std::chrono_literals;
using Cause = BoardLost::Cause;

// After a panic's first line comes its backtrace, and then a reboot, which ends QEMU.
constexpr auto kPanicTime = 10s;
constexpr auto kQmpTime = 120s;
constexpr auto kExitTime = 30s;

bool passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

// Appends what is ready, without blocking. False if there was nothing.
bool read_into(std::string& buffer, int fd) {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = recv(fd, chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count > 0) buffer.append(chunk.data(), count);
  return count > 0;
}

}  // namespace

Emulator::Socket::Socket() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw CannotRun(with_errno("cannot create a socket pair"));
  }
  ours = ScopedFd(ends[0]);
  theirs = ScopedFd(ends[1]);
}

Emulator::Emulator(Command command, const fs::path& output)
    : log_path_(output / "qemu.log"),
      log_(create_file(log_path_)),
      console_log_(output / "console.log"),
      process_(connected(std::move(command))) {
  for (Socket* socket : {&console_, &port_, &qmp_}) socket->theirs.close();
}

Command Emulator::connected(Command command) {
  command.descriptors[STDOUT_FILENO] = command.descriptors[STDERR_FILENO] = log_.get();
  int number = STDERR_FILENO;
  for (const auto& [id, socket] :
       {std::pair{"console", &console_}, {"port", &port_}, {"qmp", &qmp_}}) {
    command.descriptors[++number] = socket->theirs.get();
    command.argv.emplace_back("-chardev");
    command.argv.push_back(fmt::format("socket,id={},fd={}", id, number));
  }
  command.argv.insert(command.argv.end(), {"-serial", "chardev:console",                //
                                           "-mon", "qmp,mode=control",                  //
                                           "-device", "virtio-serial-pci,max_ports=2",  //
                                           "-device", "virtserialport,chardev=port"});
  return command;
}

bool Emulator::send(protocol::Kind kind, std::string_view payload, Deadline deadline) {
  const protocol::Header header{kind, static_cast<std::uint32_t>(payload.size())};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  return write(port_, bytes.append(payload), deadline);
}

std::optional<Message> Emulator::receive(Deadline deadline, const std::vector<int>& others) {
  protocol::Header header{};
  while (port_.unread.size() < sizeof header) {
    if (!wait_for(&port_, deadline, others)) return std::nullopt;
  }
  std::memcpy(&header, port_.unread.data(), sizeof header);
  if (header.size > protocol::kMaxPayload) {
    throw BoardLost(Cause::kEmulatorDied, "the guest sent a garbled message");
  }
  while (port_.unread.size() < sizeof header + header.size) {
    if (!wait_for(&port_, deadline, others)) return std::nullopt;
  }
  Message message{header.kind, port_.unread.substr(sizeof header, header.size)};
  port_.unread.erase(0, sizeof header + header.size);
  drain_console();
  return message;
}

std::string Emulator::qmp(std::string_view command, std::string_view arguments) {
  if (!std::exchange(greeted_, true)) qmp("qmp_capabilities");
  const Deadline deadline = after(kQmpTime);
  write(qmp_, fmt::format(R"({{"execute": "{}", "arguments": {}}})", command, arguments), deadline);
  do {
    for (std::size_t end = 0; (end = qmp_.unread.find('\n')) != std::string::npos;) {
      std::string line = qmp_.unread.substr(0, end);
      qmp_.unread.erase(0, end + 1);
      if (line.starts_with(R"({"return")")) return line;
      if (line.starts_with(R"({"error")")) {
        throw BoardLost(Cause::kEmulatorDied, fmt::format("QEMU refused {}: {}", command, line));
      }
    }
  } while (wait_for(&qmp_, deadline));
  throw BoardLost(Cause::kEmulatorDied, fmt::format("QEMU did not answer {}", command));
}

void Emulator::sysrq(char key) {
  qmp("chardev-send-break", R"({"id": "console"})");
  write(console_, {&key, 1}, after(kQmpTime));
}

void Emulator::idle_until(Deadline deadline) { wait_for(nullptr, deadline); }

void Emulator::pause() {
  qmp("stop");
  drain_console();
}

void Emulator::resume(const fs::path& output) {
  console_log_ = Console(output / "console.log");
  qmp("qom-set", nlohmann::json{{"path", "/machine/peripheral/board"},
                                {"property", "next-output"},
                                {"value", fs::absolute(output).string()}}
                     .dump());
  qmp("cont");
}

void Emulator::quit() {
  // Not a signal, of which QEMU would complain in its log.
  constexpr std::string_view kQuit = R"({"execute": "qmp_capabilities"} {"execute": "quit"})";
  ::send(qmp_.ours.get(), kQuit.data(), kQuit.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  const Deadline deadline = after(kExitTime);
  while (!process_.wait(after(10ms)) && !passed(deadline)) drain_console();
  process_.signal(SIGKILL);
  drain_console();
}

// Reads more of `socket`. False if the deadline passes, or one of `others` is readable, first.
bool Emulator::wait_for(Socket* socket, Deadline deadline, const std::vector<int>& others) {
  std::vector<int> watched{console_.ours.get(), process_.exit_fd()};
  if (socket != nullptr) watched.insert(watched.begin(), socket->ours.get());
  if (!console_log_.panic()) watched.insert(watched.end(), others.begin(), others.end());
  while (true) {
    const std::optional<int> ready =
        wait_readable(watched, console_log_.panic() ? panic_ends_ : deadline);
    if (socket != nullptr && ready == socket->ours.get()) {
      if (!read_into(socket->unread, *ready)) lose();
      return true;
    }
    if (ready == console_.ours.get()) {
      if (!read_into(console_.unread, *ready)) lose();
      drain_console();
    }
    if (ready == process_.exit_fd() || passed(panic_ends_)) lose();
    if (ready && std::ranges::count(others, *ready) > 0) return false;
    if (!console_log_.panic() && passed(deadline)) return false;
  }
}

bool Emulator::write(Socket& socket, std::string_view bytes, Deadline deadline) {
  constexpr int kPollMilliseconds = 20;
  while (!bytes.empty()) {
    const ssize_t count =
        ::send(socket.ours.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
      continue;
    }
    if (errno != EAGAIN) lose();
    pollfd room{.fd = socket.ours.get(), .events = POLLIN | POLLOUT};
    poll(&room, 1, kPollMilliseconds);
    read_into(socket.unread, socket.ours.get());  // the guest may be waiting to write, too
    idle_until(after(0ms));
    if (passed(deadline)) return false;
  }
  return true;
}

void Emulator::drain_console() {
  constexpr std::size_t kMostAtOnce = 1 << 20;  // a flood must not hold up the caller
  while (console_.unread.size() < kMostAtOnce && read_into(console_.unread, console_.ours.get())) {
  }
  console_log_.append(std::exchange(console_.unread, {}));
  if (console_log_.panic()) panic_ends_ = std::min(panic_ends_, after(kPanicTime));
}

void Emulator::lose() {
  drain_console();
  if (const auto& panic = console_log_.panic()) throw BoardLost(Cause::kPanic, *panic);

  const std::optional<ExitStatus> status = process_.wait(after(kExitTime));
  std::string message = !status        ? "QEMU closed its sockets"
                        : status->ok() ? "the guest powered off or rebooted"
                                       : "QEMU " + status->describe();
  const std::string log = read_file(log_path_);
  if (const auto lines = split(log, '\n'); !lines.empty())
    message += ": " + printable(lines.back());
  throw BoardLost(Cause::kEmulatorDied, message);
}

}  // namespace auxrig::target
