// The command to record, held back before its exec so that events can be opened on it. Unlike an
// os::Process, it keeps the recorder's descriptors, terminal and process group.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "os/file.hpp"

namespace auxrig::record {

class Child {
 public:
  explicit Child(std::vector<std::string> command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Throws CannotRun if the program does not start.
  void release();

  // Its status as a shell gives it, or 0 if it still runs: it is then asked to end.
  int finish();

 private:
  std::vector<std::string> command_;
  Pipe go_ = Pipe::open();
  Pipe failure_ = Pipe::open();
  pid_t pid_;
  bool reaped_ = false;
};

}  // namespace auxrig::record
