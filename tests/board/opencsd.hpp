// OpenCSD's reading of what the models wrote: the independent check on the encoder.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <vector>

#include "board/random_program.hpp"

namespace auxrig::board {

struct Decoded {
  std::vector<Step> steps;
  std::vector<std::uint64_t> timestamps;
  std::uint64_t cycles = 0;
  std::vector<std::size_t> restarts;  // how many steps come before each Trace On
  int overflows = 0;
};

testing::AssertionResult same_steps(const std::vector<Step>& found,
                                    const std::vector<Step>& expected);

// Fails unless `part` is shorter.
testing::AssertionResult ends_with(std::vector<Step> whole, const std::vector<Step>& part);

// `trace` is formatted unless the CPUs have TRBE. Each decoder is set up from its unit's
// registers. Any complaint from OpenCSD fails the test.
std::map<Cpu, Decoded> decode_with_opencsd(Bench& bench, const CpuSet& cpus, const Buffer& trace,
                                           const Program& program);

}  // namespace auxrig::board
