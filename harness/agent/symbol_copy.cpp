#include "agent/symbol_copy.hpp"

#include <sys/mount.h>

#include <algorithm>

namespace auxrig::agent {
namespace {

constexpr const char* kSymbols = "/proc/kallsyms";
constexpr const char* kCopy = "/kallsyms";

}  // namespace

void mount_symbol_copy() {
  if (!fs::exists(kSymbols)) return;
  write_file(kCopy, read_file(kSymbols));
  mount(kCopy, kSymbols, nullptr, MS_BIND, nullptr);
}

void unmount_symbol_copy_for(const runfolder::Case& planned) {
  const auto has_kernel_code = [](const auto& session) {
    return session.second.expected.kernel_code;
  };
  if (planned.expected.kernel_code || std::ranges::any_of(planned.sessions, has_kernel_code) ||
      std::ranges::count(planned.plan.steps, runfolder::Verb::kRun, &runfolder::Step::verb) > 0) {
    umount(kSymbols);
  }
}

}  // namespace auxrig::agent
