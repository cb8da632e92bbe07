// What QEMU and the kernel must be told in order to become a board.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "board/spec.hpp"

namespace auxrig::board {

// Which executed code goes into the truth log.
enum class Truth { kOff, kUser, kAll };

std::string_view to_text(Truth truth);
Truth parse_truth(std::string_view text);  // throws BadInput

// How the guest's time passes.
enum class Pace {
  kCounted,      // CPUs take turns, an instruction takes a nanosecond, and idle time is skipped
  kInteractive,  // the same, but idle time is really waited for
  kParallel,     // each CPU has a host thread, and the time is the host's
};

struct Launch {
  fs::path model_library;  // libauxrig-board.so
  fs::path output_folder;  // must exist; gets the files of board/log.hpp
  Truth truth = Truth::kOff;
  Pace pace = Pace::kCounted;
};

// QEMU splits an option at commas, and reads two as one.
std::string option_value(const fs::path& path);

// -machine, -cpu, -smp, -m, -accel, -icount, -plugin and -device. The kernel, consoles and disks
// are the caller's. The board's file is read again, from Spec::file, when QEMU starts.
std::vector<std::string> qemu_arguments(const Spec& spec, const Launch& launch);

std::vector<std::string> kernel_arguments(const Spec& spec, Pace pace = Pace::kCounted);

// All that a guest has seen of the board once it has booted, and before it loads a CoreSight
// driver. Boards with the same text can share a snapshot of that moment. It is long: hash it.
std::string boot_identity(const Spec& spec, Pace pace = Pace::kCounted);

}  // namespace auxrig::board
