#include "runner/checkpoint.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "os/error.hpp"

namespace auxrig::runner {
namespace {

using runfolder::Folder;

constexpr char kUnfinished[] = "unfinished";  // holds the ID of the boot in which the try began
constexpr char kRestarted[] = "restarted";
constexpr char kInterrupted[] = "interrupted";

std::string boot_id() {
  const fs::path file = "/proc/sys/kernel/random/boot_id";
  return fs::exists(file) ? read_file(file) : "";
}

// Some file systems cannot sync a folder, and say so with EINVAL.
void sync(const fs::path& path) {
  const ScopedFd file(open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && fsync(file.get()) != 0 && errno != EINVAL) {
    throw CannotRun(with_errno("cannot write " + path.string()));
  }
}

}  // namespace

void begin_try(const Folder& folder, const runfolder::Case& planned) {
  fs::create_directories(folder.path());
  write_durably(folder.path() / kUnfinished, boot_id());
  sync(folder.path().parent_path());
  folder.write(planned);
}

void finish_try(const Folder& folder) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder.path())) {
    if (entry.is_regular_file() || entry.is_directory()) sync(entry);
  }
  fs::remove(folder.path() / kUnfinished);
  sync(folder.path());
}

bool is_finished(const Folder& folder) {
  return fs::exists(folder.ending_file()) && !fs::exists(folder.path() / kUnfinished);
}

void set_aside(const Folder& folder, const Folder& first) {
  const fs::path mark = folder.path() / kUnfinished;
  if (!fs::exists(mark) && !fs::exists(folder.ending_file())) return;
  fs::path aside;
  for (int number = 1; aside.empty() || fs::exists(aside); ++number) {
    aside = first.path() / kInterrupted / std::to_string(number);
  }
  fs::create_directories(aside);
  if (fs::exists(mark) && read_file(mark) != boot_id()) write_durably(aside / kRestarted, "");

  // The mark stays, so that a kill in the midst of this leaves an unfinished try.
  write_durably(mark, boot_id());
  const std::vector<fs::path> entries(fs::directory_iterator(folder.path()), {});
  for (const fs::path& entry : entries) {
    if (entry != mark && entry.filename() != kInterrupted)
      fs::rename(entry, aside / entry.filename());
  }
}

unsigned restarts_during(const Folder& first) {
  std::error_code absent;
  return std::ranges::count_if(
      fs::directory_iterator(first.path() / kInterrupted, absent),
      [](const fs::path& aside) { return fs::exists(aside / kRestarted); });
}

void write_durably(const fs::path& file, std::string_view bytes) {
  const fs::path fresh = file.string() + ".tmp";
  write_file(fresh, bytes);
  sync(fresh);
  fs::rename(fresh, file);
  sync(file.parent_path());
}

}  // namespace auxrig::runner
