// Random A64 code, and a pretend CPU that wanders through it as QEMU would report: in blocks that
// faults and device accesses cut short, with interrupts and changes of context in between.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <random>
#include <vector>

#include "board/bench.hpp"

namespace auxrig::board {

// One executed instruction, or an exception and its return address.
struct Step {
  std::uint64_t address;
  std::uint32_t level;
  std::uint32_t context_id;
  std::optional<ExceptionType> exception;

  bool operator==(const Step&) const = default;
};
std::ostream& operator<<(std::ostream& out, const Step& step);

struct Program {
  enum class Op { kNop, kConditional, kDirect, kIndirect, kIsb, kSvc, kEret };
  struct Region {
    std::uint64_t base;
    std::uint32_t level;
    std::vector<std::uint32_t> opcodes;
    std::vector<Op> ops;
    std::vector<std::size_t> targets;  // of direct branches, as indexes
  };

  explicit Program(unsigned seed);
  std::vector<Region> regions;
};

class Walker {
 public:
  Walker(const Program& program, Bench& bench, Cpu cpu, unsigned seed);

  void run(int blocks);

  [[nodiscard]] const std::vector<Step>& executed() const { return steps_; }

  // What trace can tell: all up to the last exception, or branch whose target has been reached.
  [[nodiscard]] std::vector<Step> traceable(std::uint32_t excluded_levels = 0) const;

 private:
  void run_block();
  void finish(Program::Op op, std::size_t last);
  void take(AuxrigVector vector, std::uint32_t exception_class, ExceptionType type);
  void jump_to_level(std::uint32_t level);
  bool try_to_return();
  void arrive();
  bool chance(int percent) { return static_cast<int>(random_() % 100) < percent; }
  [[nodiscard]] std::uint64_t address() const { return region_->base + index_ * kOpcodeBytes; }
  [[nodiscard]] std::uint32_t level() const { return region_->level * bench_.spec.kernel_level; }
  [[nodiscard]] AuxrigContext context() const;

  const Program& program_;
  Bench& bench_;
  Core& core_;
  std::mt19937 random_;
  int taken_percent_;

  const Program::Region* region_ = nullptr;
  std::size_t index_ = 0;
  std::uint32_t context_id_ = 1;
  std::vector<std::pair<const Program::Region*, std::size_t>> callers_;
  bool resumes_ = false;
  bool after_waypoint_ = false;

  std::vector<Step> steps_;
  std::size_t traceable_ = 0;
};

}  // namespace auxrig::board
