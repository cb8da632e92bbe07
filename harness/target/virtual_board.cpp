#include "target/virtual_board.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "os/error.hpp"
#include "os/text.hpp"
#include "target/debugger.hpp"
#include "target/paths.hpp"
#include "target/relay.hpp"
#include "target/snapshot.hpp"
#include "target/tree_writer.hpp"

namespace auxrig::target {
namespace {

using namespace std::chrono_literals;
using protocol::Kind;

constexpr std::size_t kMaxOutputBytes = std::size_t{1} << 30;

constexpr std::chrono::milliseconds kForever = 24h * 365;

std::string packed(const std::vector<std::string>& argv) {
  std::string arguments;
  for (const std::string& word : argv) arguments.append(word).push_back('\0');
  return arguments;
}

ScopedFd duplicate(int fd) { return ScopedFd(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

board::Pace pace_of(const VirtualBoard::Options& options) {
  if (options.parallel_cpus) return board::Pace::kParallel;
  return options.interactive ? board::Pace::kInteractive : board::Pace::kCounted;
}

}  // namespace

struct VirtualBoard::State {
  // Asks the kernel where it is stuck, for the console log's sake.
  [[noreturn]] void hang(const std::string& doing) const {
    for (const char key : {'w', 'l'}) {  // blocked tasks, and what each CPU runs
      emulator->sysrq(key);
      emulator->idle_until(after(1s));
    }
    throw BoardLost(BoardLost::Cause::kHang, "the kernel hung while " + doing);
  }

  void send(Kind kind, std::string_view payload = {}) const {
    if (!emulator->send(kind, payload, after(patience))) hang("receiving a request");
  }

  // The answer's next message, or nothing at its end.
  [[nodiscard]] std::optional<Message> next(const std::string& doing) const {
    std::optional<Message> message = emulator->receive(after(patience));
    if (!message) hang(doing);
    if (message->kind == Kind::kError) throw GuestError(printable(message->payload));
    return message->kind == Kind::kDone ? std::nullopt : message;
  }

  void finish(const std::string& doing) const {
    if (next(doing)) throw BoardLost(BoardLost::Cause::kEmulatorDied, "the guest is out of step");
  }

  void send_tree(const fs::path& host, const fs::path& guest) const {
    if (fs::is_directory(host)) {
      send(Kind::kFolder, guest.native());
      for (const fs::path& path : fs::directory_iterator(host)) {
        send_tree(path, guest / path.filename());
      }
      return;
    }
    const std::string bytes = read_file(host);
    const bool executable = (fs::status(host).permissions() & fs::perms::owner_exec) != fs::perms{};
    send(executable ? Kind::kProgram : Kind::kFile, guest.native());
    for (std::size_t at = 0; at < bytes.size(); at += protocol::kMaxPayload) {
      send(Kind::kData, std::string_view(bytes).substr(at, protocol::kMaxPayload));
    }
  }

  // Nothing if the guest has no such file.
  [[nodiscard]] std::optional<std::string> read(const std::string& guest) const {
    std::string text;
    send(Kind::kFetch, guest);
    try {
      while (const auto message = next("sending " + guest)) {
        if (message->kind == Kind::kData) text += message->payload;
      }
    } catch (const GuestError&) {
      return std::nullopt;
    }
    return text;
  }

  // Sends a request that starts programs. The drivers are loaded by now, so gdb can find them.
  void start(Kind kind, const std::vector<std::string>& argv) {
    if (debugger && !std::exchange(has_stopped, true)) {
      debugger->stop(*emulator, sent, [this](const std::string& guest) { return read(guest); });
    }
    send(kind, packed(argv));
  }

  void end_relay() const {
    send(Kind::kKill);
    while (next("ending its programs")) {
    }
  }

  std::unique_ptr<Debugger> debugger;
  bool has_stopped = false;
  std::unique_ptr<Emulator> emulator;
  std::chrono::milliseconds patience;
  ModuleIndex modules;
  std::map<std::string, fs::path> sent;  // modules
};

VirtualBoard::VirtualBoard(const board::Spec& spec, const Kernel& kernel, const Options& options) {
  // One host thread runs every CPU, so anything that involves them all slows with their number.
  const auto patience = options.patience.value_or(30s + spec.cpus.size() * 1s);
  state_ = std::make_unique<State>(
      State{.patience = options.gdb ? kForever : patience, .modules = kernel.modules});
  Restoration how{.output = options.output, .truth = options.truth, .pace = pace_of(options)};
  if (options.gdb) {
    state_->debugger = std::make_unique<Debugger>(spec.name, kernel.image, options.progress);
    how.qemu_arguments = state_->debugger->qemu_arguments();
  }
  state_->emulator = restore(spec, kernel, how, options.progress);
  if (!kernel.perf.own.empty()) put(kernel.perf.own, "/usr/bin/perf");
}

VirtualBoard::~VirtualBoard() = default;

void VirtualBoard::put(const fs::path& host, const fs::path& guest) {
  const auto finish = [&] {
    state_->send(Kind::kDone);
    state_->finish("receiving " + guest.string());
  };
  state_->send(Kind::kPut);
  try {
    state_->send_tree(host, guest);
  } catch (const BadInput&) {
    finish();
    throw;
  }
  finish();
}

void VirtualBoard::load_modules(const std::vector<std::string>& names) {
  for (const Module& module : state_->modules.load_order(names)) {
    const std::string path = fmt::format("/lib/modules/{}.ko", module.name);
    if (!state_->sent.contains(module.name)) put(module.file, path);
    state_->sent.emplace(module.name, module.file);
    state_->send(Kind::kLoadModule, path);
    state_->finish("loading " + module.name);
  }
}

Output VirtualBoard::run(const std::vector<std::string>& argv, std::chrono::milliseconds timeout) {
  const std::string doing = "running " + printable(argv.at(0));
  state_->start(Kind::kRun, argv);

  Output output;
  Deadline deadline = after(state_->debugger ? kForever : timeout);
  bool killed = false;
  while (true) {
    const std::optional<Message> message = state_->emulator->receive(deadline);
    if (message && message->kind == Kind::kError) throw GuestError(printable(message->payload));
    if (message && message->kind == Kind::kDone) return output;
    if (message && message->kind == Kind::kExited) {
      if (!killed) output.status = exit_status(message->payload);
    } else if (message) {
      std::string& text = message->kind == Kind::kStdout ? output.out : output.err;
      if (text.size() < kMaxOutputBytes) text += message->payload;
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      if (std::exchange(killed, true)) state_->hang(doing);
      state_->send(Kind::kKill);
      deadline = after(state_->patience);
    }
  }
}

ExitStatus VirtualBoard::interact(const std::vector<std::string>& argv) {
  state_->start(Kind::kRelay, argv);
  Relay relay(*state_->emulator, state_->patience);
  relay.connect(duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO));
  while (!relay.idle()) relay.carry(Deadline::max());
  state_->end_relay();
  return relay.last_status();
}

void VirtualBoard::serve(const std::vector<std::string>& argv, const fs::path& socket,
                         Deadline deadline) {
  const Listener listener(socket);
  state_->start(Kind::kRelay, argv);
  Relay relay(*state_->emulator, state_->patience);
  while (std::chrono::steady_clock::now() < deadline) {
    if (!relay.carry(deadline, listener.fd())) continue;
    if (const ScopedFd client{accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      relay.connect(duplicate(client.get()), duplicate(client.get()));
    }
  }
  state_->end_relay();
}

void VirtualBoard::fetch(const fs::path& guest, const fs::path& host) {
  state_->send(Kind::kFetch, guest.native());
  TreeWriter writer(host);
  while (const auto message = state_->next("sending " + guest.string())) writer.take(*message);
}

void VirtualBoard::pause() { state_->emulator->pause(); }

void VirtualBoard::resume(const fs::path& output) { state_->emulator->resume(output); }

void VirtualBoard::stop() { state_->emulator->quit(); }

std::vector<std::string> drivers(const board::Spec& spec, const Kernel& kernel) {
  std::vector<std::string> names = spec.modules();
  std::erase_if(names, [&](const std::string& name) { return !kernel.has_driver(name); });
  return names;
}

fs::path find_board(const std::string& name_or_file) {
  if (name_or_file.ends_with(".toml") || fs::is_regular_file(name_or_file)) return name_or_file;
  std::vector<std::string> names;
  for (const fs::path& file : fs::directory_iterator(source_root() / "fixtures/boards")) {
    if (file.stem() == name_or_file) return file;
    names.push_back(file.stem());
  }
  std::ranges::sort(names);
  throw BadInput(fmt::format("there is no board '{}' in fixtures/boards{}", name_or_file,
                             suggestion(name_or_file, names)));
}

}  // namespace auxrig::target
