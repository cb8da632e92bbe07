// What is left of a window that has gaps, and whether it fits a walk's path.
#pragma once

#include <span>
#include <vector>

#include "inspect/window.hpp"

namespace auxrig::judge {

using Path = std::span<const inspect::Step>;

bool same_path(Path one, Path other);

// The window must outlive them.
struct Pieces {
  explicit Pieces(const inspect::Window& window);

  [[nodiscard]] bool start(Path path) const;
  [[nodiscard]] bool end(Path path) const;
  [[nodiscard]] bool make_up(Path path) const;  // all of them, in order and with no overlap

  Path head;  // empty unless the window's start was seen
  std::vector<Path> middles;
  Path tail;  // empty unless its end was
};

}  // namespace auxrig::judge
