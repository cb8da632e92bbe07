#include "target/debugger.hpp"

#include <fmt/core.h>

#include <charconv>

#include "board/launch.hpp"

namespace auxrig::target {
namespace {

// As gdb reads a file's name.
std::string in_quotes(const fs::path& path) {
  std::string text = "\"";
  for (const char c : fs::absolute(path).string()) {
    if (c == '"' || c == '\\') text += '\\';
    text += c == '\n' ? '?' : c;
  }
  return text + '"';
}

// Beside the Image, or at the top of the build folder whose arch/arm64/boot holds that.
std::optional<fs::path> find_vmlinux(const fs::path& image) {
  for (const char* place : {"vmlinux", "../../../vmlinux"}) {
    const fs::path file = (image.parent_path() / place).lexically_normal();
    if (fs::is_regular_file(file)) return file;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> parse_address(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t address = 0;
  if (std::from_chars(text.begin(), text.end(), address, 16).ec != std::errc{}) return std::nullopt;
  return address;
}

std::string module_symbols(const std::string& name, const fs::path& file,
                           const Debugger::GuestReader& read) {
  std::string sections;
  for (const char* section : {".text", ".data", ".bss", ".rodata"}) {
    const auto text = read(fmt::format("/sys/module/{}/sections/{}", name, section));
    if (const auto address = parse_address(text.value_or(""))) {
      sections += fmt::format(" -s {} {:#x}", section, *address);
    }
  }
  return sections.empty() ? "" : fmt::format("add-symbol-file {}{}\n", in_quotes(file), sections);
}

}  // namespace

Debugger::Debugger(std::string board, fs::path kernel_image, Progress progress)
    : board_(std::move(board)),
      kernel_image_(std::move(kernel_image)),
      progress_(std::move(progress)) {}

std::vector<std::string> Debugger::qemu_arguments() const {
  return {"-chardev",
          fmt::format("socket,id=gdb,server=on,wait=off,path={}", board::option_value(socket())),
          "-gdb", "chardev:gdb"};
}

void Debugger::stop(Emulator& emulator, const std::map<std::string, fs::path>& modules,
                    const GuestReader& read) const {
  const std::optional<fs::path> vmlinux = find_vmlinux(kernel_image_);
  std::string script = "set architecture aarch64\n";
  if (vmlinux) script += fmt::format("symbol-file {}\n", in_quotes(*vmlinux));
  for (const auto& [name, file] : modules) script += module_symbols(name, file, read);
  script += fmt::format("target remote {}\n", socket().string());
  const fs::path script_file = folder_.path() / "attach.gdb";
  write_file(script_file, script);

  emulator.qmp("stop");
  if (!progress_) return;
  progress_(
      fmt::format("{} is stopped, with its drivers loaded. Attach, then type `continue`:", board_));
  progress_(fmt::format("  gdb-multiarch -x {}", script_file.string()));
  if (!vmlinux) progress_("  This kernel has no vmlinux, so only its modules have symbols.");
}

}  // namespace auxrig::target
