#include "record/sideband.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>

#include "capture/bytes.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "record/filter.hpp"

namespace auxrig::record {
namespace {

using capture::append;
using capture::RecordType;

struct MappingStart {
  pid_t pid;
  pid_t tid;
  std::uint64_t address;
  std::uint64_t size;
  std::uint64_t file_offset;
};

// What MMAP2 adds.
struct MappingDetail {
  std::uint32_t major;
  std::uint32_t minor;
  std::uint64_t inode;
  std::uint64_t generation;
  std::uint32_t protection;
  std::uint32_t flags;
};

std::vector<pid_t> numbers_in(const fs::path& folder) {
  std::vector<pid_t> numbers;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone); entry != fs::directory_iterator();
       entry.increment(gone)) {
    if (const auto value = parse_number(entry->path().filename().native())) {
      numbers.push_back(static_cast<pid_t>(*value));
    }
  }
  std::ranges::sort(numbers);
  return numbers;
}

// Empty if the task has ended, or is another user's.
std::string read_proc(const std::string& path) {
  try {
    return read_file(path);
  } catch (const BadInput&) {
    return "";
  }
}

}  // namespace

std::vector<pid_t> all_processes() { return numbers_in("/proc"); }

std::vector<pid_t> threads_of(pid_t process) {
  return numbers_in(fmt::format("/proc/{}/task", process));
}

Sideband::Sideband(Writer& writer, const Attribute& tracking, std::uint64_t tracking_id)
    : writer_(writer) {
  const int blanks = std::popcount(tracking.fields.sample_type &
                                   (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU));
  stamp_.assign(blanks * sizeof(std::uint64_t), '\0');
  append(stamp_, tracking_id);
}

void Sideband::add_process(pid_t process) {
  const std::string maps = read_proc(fmt::format("/proc/{}/maps", process));
  if (maps.empty()) return;
  for (const pid_t thread : threads_of(process)) {
    const std::string name = read_proc(fmt::format("/proc/{}/task/{}/comm", process, thread));
    std::string body;
    append(body, std::array{process, thread});
    writer_.add(RecordType::kComm, 0, body + padded(trim(name)) + stamp_);
  }
  for (const std::string_view line : split(maps, '\n')) add_mapping(process, line);
}

void Sideband::add_mapping(pid_t process, std::string_view line) {
  MappingStart start{process, process};
  MappingDetail detail{.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE};
  std::uint64_t end = 0;
  char executable = 0;
  int path_start = 0;
  const int fields = std::sscanf(
      std::string(line).c_str(),
      "%" SCNx64 "-%" SCNx64 " %*c%*c%c%*c %" SCNx64 " %x:%x %" SCNu64 "%n", &start.address, &end,
      &executable, &start.file_offset, &detail.major, &detail.minor, &detail.inode, &path_start);
  if (fields != 7 || executable != 'x') return;
  start.size = end - start.address;
  const std::string_view path = trim(line.substr(path_start));
  std::string body;
  append(body, start);
  append(body, detail);
  writer_.add(RecordType::kMmap2, capture::misc::kUser,
              body + padded(path.empty() ? "//anon" : path) + stamp_);
}

void Sideband::add_kernel() {
  std::uint64_t text = 0;
  try {
    text = kernel_symbol("_stext").start;
  } catch (const BadInput&) {
    return;
  }
  std::string body;
  append(body, MappingStart{-1, 0, text, ~text, text});
  writer_.add(RecordType::kMmap, capture::misc::kKernel,
              body + padded("[kernel.kallsyms]_stext") + stamp_);
}

}  // namespace auxrig::record
