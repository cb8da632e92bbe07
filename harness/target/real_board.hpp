// A board that auxrig does not own: this machine, or one that ssh reaches. A courier there does the
// work, in a folder that it removes when the connection ends.
#pragma once

#include <memory>

#include "target/connection.hpp"
#include "target/outcome.hpp"

namespace auxrig::target {

// The connection dropped, or the board fell silent. Which of the two is at fault is not known.
struct ConnectionLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class RealBoard {
 public:
  explicit RealBoard(Route route) : route_(std::move(route)) {}

  // Starts a new courier, with an empty folder, after stopping the last one. Throws CannotRun.
  void connect();
  [[nodiscard]] bool answers();

  [[nodiscard]] const fs::path& home() const { return home_; }
  [[nodiscard]] const std::string& boot_id() const { return boot_id_; }
  void set_patience(std::chrono::milliseconds patience) { route_.patience = patience; }

  // Each of these throws ConnectionLost or GuestError. Relative paths on the board start at home(),
  // where commands run too, with its bin/ first on their path.

  // Copies a file, or all that a folder holds. Makes its parents.
  void put(const fs::path& ours, const fs::path& theirs);
  void fetch(const fs::path& theirs, const fs::path& ours);
  void remove(const fs::path& theirs);

  // The status is empty if the command overran. It then got SIGTERM, and time to clear up.
  // The kernel's messages are added to `log` as they come, if the user may read them.
  Output run(const std::vector<std::string>& argv, std::chrono::milliseconds timeout,
             std::string* log = nullptr);

 private:
  template <typename Talk>
  void converse(const Talk& talk);
  std::optional<courier::Parcel> hear(Deadline deadline);
  std::optional<courier::Parcel> next();
  void finish();

  Route route_;
  std::unique_ptr<Connection> connection_;
  fs::path home_;
  std::string boot_id_;
};

}  // namespace auxrig::target
