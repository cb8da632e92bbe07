#include "target/paths.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

#include "os/error.hpp"

namespace auxrig::target {

fs::path program() { return build_dir() / "auxrig"; }
fs::path source_root() { return AUXRIG_SOURCE_DIR; }
fs::path build_dir() { return AUXRIG_BUILD_DIR; }
fs::path arm64_dir() { return build_dir() / "arm64"; }

fs::path cache_dir() {
  const char* base = std::getenv("XDG_CACHE_HOME");
  if (base != nullptr && fs::path(base).is_absolute()) return fs::path(base) / "auxrig";
  if (const char* home = std::getenv("HOME")) return fs::path(home) / ".cache/auxrig";
  if (const passwd* user = getpwuid(getuid())) return fs::path(user->pw_dir) / ".cache/auxrig";
  throw CannotRun("there is no home folder for the cache: set XDG_CACHE_HOME");
}

}  // namespace auxrig::target
