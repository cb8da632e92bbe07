// The virtual board's first process. It mounts the kernel's file systems, then serves the host.
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <vector>

#include "target/init/port.hpp"
#include "target/init/relay.hpp"

namespace auxrig::target::init {
namespace {

namespace fs = std::filesystem;

void prepare_system() {
  const auto mount_at = [](const char* type, const char* path) {
    std::error_code ignored;
    fs::create_directories(path, ignored);
    return mount(type, path, type, 0, nullptr);
  };
  check(mount_at("devtmpfs", "/dev"), "the kernel needs CONFIG_DEVTMPFS");
  check(mount_at("proc", "/proc"), "the kernel needs CONFIG_PROC_FS");
  check(mount_at("sysfs", "/sys"), "the kernel needs CONFIG_SYSFS");
  // A kernel may do without these.
  mount_at("debugfs", "/sys/kernel/debug");
  mount_at("tracefs", "/sys/kernel/tracing");
  mount_at("tmpfs", "/tmp");
  mount_at("devpts", "/dev/pts");

  fs::create_directories("/work");
  fs::current_path("/work");
  setenv("PATH", "/usr/bin:/bin", 1);
  setenv("HOME", "/tmp", 1);
  setenv("GNUTLS_NO_IMPLICIT_INIT", "1", 1);  // perf links it for debuginfod; there is no network

  // perf opens several events on each of up to 256 CPUs.
  const rlimit files{.rlim_cur = 1 << 14, .rlim_max = 1 << 14};
  check(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");

  // The boot was quiet for speed. From here on the console shows all but debug messages.
  constexpr int kSetConsoleLevel = 8;
  constexpr int kDebugLevel = 7;
  klogctl(kSetConsoleLevel, nullptr, kDebugLevel);
}

// Reads the whole tree even after an error, so that the next message is a request.
void receive_tree(const Port& port) {
  std::exception_ptr first_error;
  Descriptor file;
  std::string path;
  for (Message message = port.receive(); message.kind != Kind::kDone; message = port.receive()) {
    if (first_error) continue;
    try {
      if (message.kind == Kind::kData) {
        write_all(file.get(), message.payload, path);
      } else if (message.kind == Kind::kFolder) {
        fs::create_directories(message.payload);
      } else {
        path = message.payload;
        fs::create_directories(fs::absolute(path).parent_path());
        unlink(path.c_str());
        const mode_t mode = message.kind == Kind::kProgram ? 0755 : 0644;
        file.reset(check(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode), path));
      }
    } catch (const std::exception&) {
      first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

void send_tree(const Port& port, const fs::path& path, const fs::path& name) {
  if (fs::is_directory(path)) {
    port.send(Kind::kFolder, name.native());
    for (const auto& entry : fs::directory_iterator(path)) {
      // A link to a folder could make a loop, and a FIFO or a device might never end.
      if (entry.is_regular_file() || (entry.is_directory() && !entry.is_symlink())) {
        send_tree(port, entry.path(), name / entry.path().filename());
      }
    }
    return;
  }
  const Descriptor file(check(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path));
  port.send(Kind::kFile, name.native());
  while (port.forward(file.get(), Kind::kData)) {
  }
}

void load_module(const std::string& path) {
  const Descriptor file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), path));
  const long result = syscall(SYS_finit_module, file.get(), "", 0);
  if (result < 0 && errno != EEXIST) check(result, "cannot load " + path);
}

// One of a command's two outputs.
struct Stream {
  explicit Stream(Kind kind) : kind(kind) {
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "pipe");
    read.reset(ends[0]);
    write.reset(ends[1]);
    check(fcntl(read.get(), F_SETFL, O_NONBLOCK), "fcntl");
  }
  Kind kind;
  Descriptor read;
  Descriptor write;  // stays open here, so the pipe never reads as closed
};

pid_t spawn(std::string arguments, const Stream& out, const Stream& err) {
  const std::vector<char*> argv = to_argv(arguments);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.write.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.write.get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), argv[0]);
  return pid;
}

void run(const Port& port, const std::string& arguments) {
  const Stream out(Kind::kStdout);
  const Stream err(Kind::kStderr);
  const pid_t pid = spawn(arguments, out, err);
  const Descriptor ended(check(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), "pidfd_open"));

  std::array<pollfd, 4> watched{{{.fd = ended.get(), .events = POLLIN},
                                 {.fd = port.fd(), .events = POLLIN},
                                 {.fd = out.read.get(), .events = POLLIN},
                                 {.fd = err.read.get(), .events = POLLIN}}};
  const auto forward_output = [&] {
    const bool any = port.forward(out.read.get(), out.kind);
    return port.forward(err.read.get(), err.kind) || any;
  };
  // The only message that can arrive now is kKill.
  while (watched[0].revents == 0 && watched[1].revents == 0) {
    check(poll(watched.data(), watched.size(), -1), "poll");
    forward_output();
  }

  // Nothing outlives its command. A task that is stuck in the kernel blocks us here, and the host
  // takes that silence for a hang.
  kill(-1, SIGKILL);
  int status = 0;
  check(waitpid(pid, &status, 0), "waitpid");
  while (wait(nullptr) > 0) {
  }
  while (forward_output()) {
  }
  port.send(Kind::kExited, std::to_string(status));
}

void serve(const Port& port, const Message& request) {
  switch (request.kind) {
    case Kind::kPing:
      return;
    case Kind::kPut:
      return receive_tree(port);
    case Kind::kFetch:
      return send_tree(port, request.payload, "");
    case Kind::kLoadModule:
      return load_module(request.payload);
    case Kind::kRun:
      return run(port, request.payload);
    case Kind::kRelay:
      return relay(port, request.payload);
    default:
      throw std::runtime_error("unknown request");
  }
}

// Some kernels have the port's drivers as modules, which the host numbers in load order.
void load_port_drivers() {
  for (int index = 0;; ++index) {
    const std::string path = protocol::kPortDriverPrefix + std::to_string(index);
    if (!fs::exists(path)) return;
    load_module(path);
    fs::remove(path);
  }
}

[[noreturn]] void serve_forever() {
  load_port_drivers();
  const Port port;
  port.send(Kind::kDone);  // booted
  while (true) {
    const Message request = port.receive();
    if (request.kind == Kind::kKill) continue;
    try {
      serve(port, request);
      port.send(Kind::kDone);
    } catch (const std::exception& error) {
      port.send(Kind::kError, error.what());
    }
  }
}

}  // namespace
}  // namespace auxrig::target::init

int main() {
  // Anywhere else, it would mount over /dev and kill every process.
  if (getpid() != 1) {
    std::fputs("auxrig-init runs only as the virtual board's first process\n", stderr);
    return EXIT_FAILURE;
  }
  try {
    auxrig::target::init::prepare_system();
    auxrig::target::init::serve_forever();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "auxrig-init: %s\n", error.what());
    return EXIT_FAILURE;  // the kernel panics, which tells the host
  }
}
