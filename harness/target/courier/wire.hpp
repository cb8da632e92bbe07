// What the host and a real board's courier say to each other: the protocol of the virtual board's
// init, with three more messages. Here kPing may be sent at any time but within a tree, and is
// answered by a kPing alone.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/interrupt.hpp"
#include "target/init/protocol.hpp"

namespace auxrig::target::courier {

using protocol::Kind;

// The first request: the path to lock, then the folder of an earlier courier, if one was cut off.
// The answer is a kStdout with this courier's folder and the kernel's boot ID.
constexpr Kind kClaim{0x100};
constexpr Kind kRemove{0x101};  // a request: a path
constexpr Kind kLog{0x102};     // during a kRun: a line of the kernel's log

struct Parcel {
  Kind kind;
  std::string payload;
};

// The other end has gone, takes nothing more, or talks nonsense.
struct Cut : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each word is ended by a NUL.
std::string pack(const std::vector<std::string>& words);
std::vector<std::string> unpack(std::string_view payload);

// All methods throw Cut.
class Wire {
 public:
  // `patience` is how long a socket may refuse to take more.
  Wire(int in, int out, std::chrono::milliseconds patience)
      : in_(in), out_(out), patience_(patience) {}

  void send(Kind kind, std::string_view payload = {}) const;
  void send_raw(std::string_view bytes) const;

  // Sends a file, or a folder with its files and folders, as `name`. Throws BadInput too.
  void send_tree(const fs::path& path, const fs::path& name) const;

  // Nothing if the deadline passes first. Neither reads beyond what it returns.
  std::optional<Parcel> receive(Deadline deadline);
  std::optional<std::string> receive_line(Deadline deadline);

 private:
  bool fill(std::size_t size, Deadline deadline);

  int in_;
  int out_;
  std::chrono::milliseconds patience_;
  std::string pending_;
};

}  // namespace auxrig::target::courier
