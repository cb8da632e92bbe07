// The chance in one trace unit's life. It outlasts each time that the unit is enabled.
#pragma once

#include <cstdint>
#include <random>

#include "board/spec.hpp"

namespace auxrig::board {

class Mishaps {
 public:
  explicit Mishaps(const Noise& noise) : noise_(noise) {}

  [[nodiscard]] const Noise& noise() const { return noise_; }

  // The same stirs give the same mishaps.
  void stir(std::uint64_t value) { dice_.seed(dice_() + value); }

  std::uint32_t roll(std::uint32_t sides) { return static_cast<std::uint32_t>(dice_() % sides); }

  void count_bytes(std::size_t bytes) {
    if (noise_.overflow_every != 0 && roll(noise_.overflow_every) < bytes) overflow_due = true;
  }

  bool overflow_due = false;

 private:
  Noise noise_;
  std::minstd_rand dice_;
};

}  // namespace auxrig::board
