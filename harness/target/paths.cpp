#include "target/paths.hpp"

#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::target {
namespace {

fs::path own_file() {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/exe", unknown);
}

const std::optional<fs::path>& installation() {
  static const auto found = []() -> std::optional<fs::path> {
    const fs::path here = own_file().parent_path();
    for (const fs::path& folder : {here, here.parent_path() / "lib/auxrig"}) {
      if (folder.is_absolute() && fs::exists(folder / "fixtures/scenarios")) return folder;
    }
    return std::nullopt;
  }();
  return found;
}

// getpwuid() needs shared libraries, and the bundle's auxrig is static.
std::optional<fs::path> home_in_passwd() {
  constexpr std::size_t kUidField = 2;
  const std::string users = fs::exists("/etc/passwd") ? read_file("/etc/passwd") : "";
  for (const std::string_view user : split(users, '\n')) {
    const std::vector<std::string_view> fields = split(user, ':');
    if (fields.size() > kUidField && fields[kUidField] == std::to_string(getuid())) {
      return fields[fields.size() - 2];
    }
  }
  return std::nullopt;
}

}  // namespace

fs::path program() { return installation() ? own_file() : build_dir() / "auxrig"; }
fs::path source_root() { return installation().value_or(AUXRIG_SOURCE_DIR); }
fs::path build_dir() { return installation().value_or(AUXRIG_BUILD_DIR); }
fs::path arm64_dir() { return build_dir() / "arm64"; }

fs::path cache_dir() {
  const char* base = std::getenv("XDG_CACHE_HOME");
  if (base != nullptr && fs::path(base).is_absolute()) return fs::path(base) / "auxrig";
  if (const char* home = std::getenv("HOME")) return fs::path(home) / ".cache/auxrig";
  if (const std::optional<fs::path> home = home_in_passwd()) return *home / ".cache/auxrig";
  throw CannotRun("there is no home folder for the cache: set XDG_CACHE_HOME");
}

}  // namespace auxrig::target
