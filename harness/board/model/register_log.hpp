// Writes registers.log: each value that a register was given, each register that was written
// straight after another, and each that was read, once. Two runs that differ only in timing have
// the same lines.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "os/file.hpp"

namespace auxrig::board {

class RegisterLog {
 public:
  explicit RegisterLog(const fs::path& file) : fd_(create_file(file)) {}

  // Devices of one kind share their lines. `instance` keeps their orders apart.
  void wrote(std::string_view kind, std::uint64_t instance, std::uint32_t offset,
             std::uint64_t value);
  void wrote_system_register(std::uint32_t cpu, std::uint32_t name, std::uint64_t value);
  void read(std::string_view kind, std::uint32_t offset);
  void read_system_register(std::uint32_t name);
  void note(std::string_view what, std::string_view seen);

 private:
  using Write = std::pair<std::uint32_t, bool>;  // a register, and whether it was cleared

  ScopedFd fd_;
  std::set<std::tuple<std::string_view, std::uint32_t, std::uint64_t>> values_;
  std::set<std::tuple<std::string_view, Write, Write>> successors_;
  std::set<std::pair<std::string_view, std::uint32_t>> reads_;
  std::map<std::pair<std::string_view, std::uint64_t>, Write> latest_;
};

}  // namespace auxrig::board
