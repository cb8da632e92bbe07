// Lets gdb attach to a board, with the symbols of its kernel and drivers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "target/emulator.hpp"
#include "target/provision.hpp"

namespace auxrig::target {

class Debugger {
 public:
  // Gives a file of the guest's, or nothing if there is none.
  using GuestReader = std::function<std::optional<std::string>(const std::string& path)>;

  Debugger(std::string board, fs::path kernel_image, Progress progress);

  [[nodiscard]] std::vector<std::string> qemu_arguments() const;

  // Stops the CPUs until gdb lets them go on, and says how to start it. `modules` has the file of
  // each loaded module, by name.
  void stop(Emulator& emulator, const std::map<std::string, fs::path>& modules,
            const GuestReader& read) const;

 private:
  [[nodiscard]] fs::path socket() const { return folder_.path() / "gdb.sock"; }

  // Whoever reaches the socket can use QEMU's monitor, so it lies in a private folder.
  TempDir folder_;
  std::string board_;
  fs::path kernel_image_;
  Progress progress_;
};

}  // namespace auxrig::target
