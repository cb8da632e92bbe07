// The records that the kernel would have written, had the session been open from the start.
#pragma once

#include "record/writer.hpp"

namespace auxrig::record {

// Both are empty for what has ended.
std::vector<pid_t> all_processes();
std::vector<pid_t> threads_of(pid_t process);

class Sideband {
 public:
  Sideband(Writer& writer, const Attribute& tracking, std::uint64_t tracking_id);

  // Its threads' names and its executable mappings. A kernel thread has neither here.
  void add_process(pid_t process);

  // Does nothing if the kernel's address is hidden.
  void add_kernel();

 private:
  void add_mapping(pid_t process, std::string_view line);

  Writer& writer_;
  std::string stamp_;  // ends every record: no time, so before all that the kernel writes
};

}  // namespace auxrig::record
