#include "agent/changes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "agent/names.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::agent {
namespace {

using namespace std::chrono_literals;
using runfolder::Verb;

std::string kernel_name(const std::string& module) { return replace_all(module, "-", "_"); }

bool is_loaded(const std::string& module) {
  return fs::exists(fs::path("/sys/module") / kernel_name(module) / "initstate");
}

int write_setting(const fs::path& file, std::string_view text) {
  const ScopedFd setting(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  return setting && ::write(setting.get(), text.data(), text.size()) >= 0 ? 0 : errno;
}

int read_setting(const fs::path& file, std::string& text) {
  const ScopedFd setting(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  text.resize(1 << 16);
  const ssize_t size = setting ? ::read(setting.get(), text.data(), text.size()) : -1;
  text.resize(std::max<ssize_t>(size, 0));
  return size < 0 ? errno : 0;
}

// Not through run_command(), which would refuse to wait while an interrupt is being cleaned up.
int modprobe(std::string module) {
  std::string program = "modprobe";
  const std::array<char*, 3> argv{program.data(), module.data(), nullptr};
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ)) {
    return error;
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0 ? 0 : ENODEV;
}

// The virtual board has no modprobe, and keeps its modules in one folder.
int load(const std::string& module) {
  if (is_loaded(module)) return 0;
  const std::string path = fmt::format("/lib/modules/{}.ko", kernel_name(module));
  const ScopedFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return modprobe(module);
  return syscall(SYS_finit_module, file.get(), "", 0) == 0 ? 0 : errno;
}

// The virtual board listens on a system register that silicon leaves to its makers.
void inject(std::string_view fault, Cpu cpu) {
  const auto* known = std::begin(runfolder::kInjectableFaults);
  const std::uint64_t kind = std::ranges::find(runfolder::kInjectableFaults, fault) - known + 1;
  [[maybe_unused]] const std::uint64_t order = std::uint64_t{number(cpu)} << 8 | kind;
#ifdef __aarch64__
  asm volatile("msr S3_3_C15_C15_0, %0" : : "r"(order));
#endif
}

}  // namespace

Changes::~Changes() {
  for (const auto& [what, undo] : undo_) {
    const int error = undo();
    if (error == 0 || !manifest_.unfinished.empty()) continue;
    manifest_.unfinished = fmt::format("cannot put {} back: {}", what, std::strerror(error));
  }
}

void Changes::make(const runfolder::Step& step) {
  const std::string file = with_sysfs_names(step.file, machine_);
  for (const Cpu cpu : step.cpus) {
    if (step.verb == Verb::kInject) {
      inject(step.text, cpu);
      continue;
    }
    const bool on = step.verb == Verb::kOnline;
    expect(step, fmt::format("taking CPU {} {}", number(cpu), on ? "online" : "offline"),
           write(fmt::format("/sys/devices/system/cpu/cpu{}/online", number(cpu)), on ? "1" : "0"));
  }
  for (const std::string& module : step.modules) {
    if (step.verb == Verb::kLoad) {
      expect(step, "loading " + module, load(module));
      continue;
    }
    // Paths are released from a workqueue, which gives no sign when it is done.
    int error = unload(module);
    for (const Deadline deadline = after(5s);
         error == EAGAIN && step.error.empty() && std::chrono::steady_clock::now() < deadline;) {
      std::this_thread::sleep_for(10ms);
      error = unload(module);
    }
    expect(step, "unloading " + module, error);
  }
  if (step.verb == Verb::kWrite) {
    expect(step, fmt::format("writing '{}' to {}", trim(step.text), file), write(file, step.text));
  }
  if (step.verb == Verb::kRead) expect(step, "reading " + file, read(file, step));
}

int Changes::write(const fs::path& file, std::string_view text) {
  // A file that cannot be read is a trigger, and has no state to put back.
  std::string before;
  const bool has_state = read_setting(file, before) == 0;
  const int error = write_setting(file, text);
  const auto is_file = [&](const auto& entry) { return entry.first == file; };
  if (error == 0 && has_state && std::ranges::none_of(undo_, is_file)) {
    undo_.emplace_front(file, [=] {
      std::string now;
      return read_setting(file, now) == 0 && now == before ? 0 : write_setting(file, before);
    });
  }
  return error;
}

int Changes::read(const fs::path& file, const runfolder::Step& step) {
  std::string text;
  const int error = read_setting(file, text);
  if (error == 0 && step.error.empty() && trim(text) != trim(step.text)) {
    manifest_.surprises.push_back(
        fmt::format("{} reads '{}', and not '{}'", file.string(), trim(text), trim(step.text)));
  }
  return error;
}

int Changes::unload(const std::string& module) {
  if (syscall(SYS_delete_module, kernel_name(module).c_str(), O_NONBLOCK) != 0) return errno;
  undo_.emplace_front(module, [=] { return load(module); });
  return 0;
}

void Changes::expect(const runfolder::Step& step, const std::string& deed, int error) {
  const std::string outcome = error == 0 ? "" : strerrorname_np(error);
  if (outcome == step.error) return;
  if (step.error.empty()) throw CannotRun(fmt::format("{} failed: {}", deed, std::strerror(error)));
  manifest_.surprises.push_back(fmt::format("{} must fail with {}, but {}", deed, step.error,
                                            error == 0 ? "it worked" : "gave " + outcome));
}

std::optional<std::string> why_not_reloadable(const runfolder::Plan& plan) {
  for (const runfolder::Step& step : plan.steps) {
    if (step.verb != Verb::kUnload) continue;
    for (const std::string& module : step.modules) {
      if (!is_loaded(module)) return module + " is not a loaded module, so it cannot be unloaded";
    }
  }
  return std::nullopt;
}

}  // namespace auxrig::agent
