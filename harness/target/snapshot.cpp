#include "target/snapshot.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "os/error.hpp"
#include "os/text.hpp"
#include "target/cache.hpp"
#include "target/emulator.hpp"
#include "target/initramfs.hpp"
#include "target/outcome.hpp"
#include "target/paths.hpp"

namespace auxrig::target {
namespace {

using namespace std::chrono_literals;

// Raise this when boards that were saved before would no longer restore or behave the same.
constexpr int kFormat = 2;

constexpr auto kProgressTime = 15s;

fs::path built(const fs::path& file) {
  if (fs::exists(file)) return file;
  throw CannotRun(
      fmt::format("{} is missing: run cmake --build {}", file.string(), build_dir().string()));
}

Files boot_files(const Kernel& kernel) {
  std::vector<std::string> port_drivers{"pci-host-generic", "virtio_pci", "virtio_console"};
  std::erase_if(port_drivers, [&](const std::string& name) { return !kernel.has_driver(name); });
  Files files;
  for (const Module& module : kernel.modules.load_order(port_drivers)) {
    files.emplace(protocol::kPortDriverPrefix + std::to_string(files.size()),
                  read_file(module.file));
  }
  files.emplace("/init", read_file(built(arm64_dir() / "auxrig-init")));
  return files;
}

std::string command_line(const board::Spec& spec, board::Pace pace) {
  std::vector<std::string> words{
      "console=ttyAMA0",
      "quiet",
      "panic=-1",              // reboot at once, which ends QEMU
      "sysrq_always_enabled",  // to ask a hung kernel where it is
      "log_buf_len=2M",        // a sweep can provoke one warning a hundred times
      "printk.devkmsg=on",     // the agent's marks in the kernel log are not rate-limited
  };
  if (const char* extra = std::getenv("AUXRIG_KERNEL_ARGS")) words.emplace_back(extra);
  return fmt::format("{} {}", fmt::join(board::kernel_arguments(spec, pace), " "),
                     fmt::join(words, " "));
}

void wait_for_init(Emulator& emulator, const board::Spec& spec, const Progress& progress) {
  // Several times what a slow and busy host needs.
  const auto limit = 120s + spec.cpus.size() * 10s;
  for (auto waited = kProgressTime; !emulator.receive(after(kProgressTime));
       waited += kProgressTime) {
    if (waited >= limit) {
      throw BoardLost(BoardLost::Cause::kHang,
                      fmt::format("init did not answer within {} s", waited.count()));
    }
    if (progress) progress(fmt::format("  still booting {} after {} s", spec.name, waited.count()));
  }
}

// What init said before it gave up, which explains more than the panic that follows.
std::optional<std::string> init_complaint(const fs::path& console) {
  constexpr std::string_view kPrefix = "auxrig-init: ";
  const std::string log = read_file(console);
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with(kPrefix)) return printable(line.substr(kPrefix.size()));
  }
  return std::nullopt;
}

void boot(const board::Spec& spec, const Kernel& kernel, board::Pace pace, const fs::path& file,
          const Progress& progress) {
  if (progress) progress(fmt::format("booting {} on {}, once", kernel.name, spec.name));
  const fs::path logs = file.parent_path();
  const fs::path initramfs = logs / "initramfs";
  write_initramfs(initramfs, kernel.perf.root, boot_files(kernel));
  Command command = qemu_command(spec, logs, board::Truth::kOff, pace);
  command.argv.insert(command.argv.end(), {"-kernel", kernel.image, "-initrd", initramfs, "-append",
                                           command_line(spec, pace)});
  try {
    Emulator emulator(command, logs);
    wait_for_init(emulator, spec, progress);
    fs::remove(initramfs);
    if (!emulator.pause(after(kProgressTime * 4))) {
      throw BoardLost(BoardLost::Cause::kHang, "init did not stop the machine");
    }
    emulator.save(file);
  } catch (const BoardLost& lost) {
    fs::remove(initramfs);
    const fs::path console = logs / "console.log";
    throw CannotRun(fmt::format("{} did not boot on {}: {}\nits console is in {}", kernel.name,
                                spec.name, init_complaint(console).value_or(lost.what()),
                                console.string()));
  }
}

}  // namespace

fs::path snapshot(const board::Spec& spec, const Kernel& kernel, const Progress& progress,
                  board::Pace pace) {
  // Nothing in the saved state depends on how an idle board waits.
  if (pace == board::Pace::kInteractive) pace = board::Pace::kCounted;
  // Modules and the user's own perf arrive after the restore, so a change to them needs no boot.
  const Qemu& qemu = Qemu::resolve(progress);
  std::vector<std::string> inputs{std::to_string(kFormat),
                                  qemu.version,
                                  qemu.program,
                                  kernel.digest,
                                  kernel.perf.digest,
                                  command_line(spec, pace),
                                  board::boot_identity(spec, pace)};
  for (const auto& file : boot_files(kernel)) inputs.push_back(digest(file.second));
  const std::string key = digest(fmt::format("{}", fmt::join(inputs, "\n")));
  fs::path file =
      cache_dir() / "boards" / fmt::format("{}-cpus-{}", spec.cpus.size(), key) / "state";
  make_once(
      file, [&](const fs::path& partial) { boot(spec, kernel, pace, partial, progress); },
      [&] {
        if (progress) progress(fmt::format("waiting for another boot of {}", spec.name));
      });
  return file;
}

Command qemu_command(const board::Spec& spec, const fs::path& output, board::Truth truth,
                     board::Pace pace) {
  Command command{.argv = {Qemu::resolve().program, "-nodefaults", "-no-user-config", "-display",
                           "none", "-no-reboot"}};
  const std::vector<std::string> hardware = board::qemu_arguments(
      spec,
      {.model_library = model_library(), .output_folder = output, .truth = truth, .pace = pace});
  command.argv.insert(command.argv.end(), hardware.begin(), hardware.end());
  return command;
}

fs::path model_library() { return built(build_dir() / "libauxrig-board.so"); }

}  // namespace auxrig::target
