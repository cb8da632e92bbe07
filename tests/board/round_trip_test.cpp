// Random executions go through the models, and must come back out of OpenCSD unchanged.
#include <gmock/gmock.h>

#include <algorithm>

#include "board/opencsd.hpp"

namespace auxrig::board {
namespace {

using testing::IsEmpty;

constexpr unsigned kSeeds = 12;
constexpr int kBlocks = 3000;
constexpr Cpu kCpu{0};

class RoundTrip : public testing::TestWithParam<std::string> {
 protected:
  static std::string board(const std::string& clusters) {
    return "encoding = '" + GetParam() + "'\n" + clusters;
  }
};
INSTANTIATE_TEST_SUITE_P(Encodings, RoundTrip, testing::Values("compressed", "plain"),
                         [](const auto& info) { return info.param; });

TEST_P(RoundTrip, RawTraceUnderEachLevelFilter) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    for (const std::uint32_t excluded : {0U, bit(0), bit(1)}) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", excluding " << excluded);
      Bench bench(board(cluster("0", "ete", "trbe")));
      const Program program(seed);
      Walker walker(program, bench, kCpu, seed);
      bench.start_trbe(kCpu);
      bench.start_unit(kCpu, {.excluded_levels = excluded});
      walker.run(kBlocks);
      bench.stop_unit(kCpu);

      auto decoded = decode_with_opencsd(bench, {kCpu}, bench.stop_trbe(kCpu), program);
      EXPECT_TRUE(same_steps(decoded[kCpu].steps, walker.traceable(excluded)));
      EXPECT_THAT(bench.broken_rules(), IsEmpty());
    }
  }
}

TEST_P(RoundTrip, InterleavedSourcesThroughTwoLevelsOfFunnels) {
  constexpr int kTurns = 60;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Bench bench(board(cluster("0-5", "etm4", "etr0") + cluster("6-9", "ete", "etr0")));
    const CpuSet cpus = parse_cpu_list("0-9");
    const Program program(seed);
    std::map<Cpu, Walker> walkers;
    bench.start_etr("etr0");
    bench.open_funnels();
    for (const Cpu cpu : cpus) {
      walkers.try_emplace(cpu, program, bench, cpu, seed + number(cpu));
      bench.start_unit(cpu, {.trace_id = 1 + number(cpu)});
    }
    for (int turn = 0; turn < kTurns; ++turn) {
      for (auto& [cpu, walker] : walkers) walker.run(1 + turn % 20);
    }
    for (const Cpu cpu : cpus) bench.stop_unit(cpu);

    auto decoded = decode_with_opencsd(bench, cpus, bench.stop_etr("etr0"), program);
    for (const auto& [cpu, walker] : walkers) {
      EXPECT_TRUE(same_steps(decoded[cpu].steps, walker.traceable())) << "CPU " << number(cpu);
    }
    EXPECT_THAT(bench.broken_rules(), IsEmpty());
  }
}

TEST_P(RoundTrip, WrappedEtrDecodesFromAPeriodicSync) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Bench bench(board(cluster("0", "etm4", "etr0")));
    const Program program(seed);
    Walker walker(program, bench, kCpu, seed);
    bench.start_etr("etr0", kRamBase, 1024);
    bench.open_funnels();
    bench.start_unit(kCpu);
    walker.run(kBlocks);
    bench.stop_unit(kCpu);

    auto decoded = decode_with_opencsd(bench, {kCpu}, bench.stop_etr("etr0"), program);
    EXPECT_TRUE(ends_with(walker.traceable(), decoded[kCpu].steps));
  }
}

TEST_P(RoundTrip, EachTrbeBufferDecodesOnItsOwn) {
  Bench bench(board(cluster("0", "ete", "trbe")));
  const Program program(1);
  Walker walker(program, bench, kCpu, 1);
  bench.start_trbe(kCpu);
  bench.start_unit(kCpu, {.sync_period_log2 = 0});
  walker.run(kBlocks);
  bench.stop_trbe(kCpu);
  bench.start_trbe(kCpu);
  walker.run(kBlocks);
  bench.stop_unit(kCpu);

  auto decoded = decode_with_opencsd(bench, {kCpu}, bench.stop_trbe(kCpu), program);
  EXPECT_TRUE(ends_with(walker.traceable(), decoded[kCpu].steps));
}

TEST_P(RoundTrip, TimestampsOfEveryLength) {
  Bench bench(board(cluster("0", "ete", "trbe")));
  const Program program(0);
  bench.start_trbe(kCpu);
  bench.start_unit(kCpu);
  std::vector<std::uint64_t> times;
  for (int width = 1; width < 64; ++width) {
    times.push_back(bench.host.time = (std::uint64_t{3} << (width - 1)) | 1);
    // An exception asks for a timestamp, which follows the next arrival.
    const AuxrigException interrupt{program.regions[0].base, 0, AUXRIG_VECTOR_IRQ};
    bench.board.core(kCpu).take_exception(interrupt, {});
    bench.board.core(kCpu).take_exception(interrupt, {});
  }
  bench.stop_unit(kCpu);

  auto found = decode_with_opencsd(bench, {kCpu}, bench.stop_trbe(kCpu), program)[kCpu].timestamps;
  found.erase(std::unique(found.begin(), found.end()), found.end());
  EXPECT_EQ(found, times);
}

TEST(TruthLog, HoldsEveryInstructionOfARandomWalk) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Bench bench(cluster("0", "etm4", "etr0"));
    const Program program(seed);
    Walker walker(program, bench, kCpu, seed);
    bench.start_unit(kCpu, {.excluded_levels = bit(1)});  // which the truth ignores
    walker.run(kBlocks);
    bench.stop_unit(kCpu);

    // The log gives an exception's vector, not its type.
    std::vector<Step> expected = walker.executed();
    for (Step& step : expected) {
      if (step.exception && step.exception != ExceptionType::kIrq) {
        step.exception = ExceptionType::kTrap;
      }
    }
    std::vector<Step> found;
    for (const TruthEvent& event : bench.truth()) {
      if (event.kind == TruthEvent::Kind::kException) {
        const bool is_irq = event.vector == TruthEvent::Vector::kIrq;
        found.push_back({event.start, event.exception_level, event.context_id,
                         is_irq ? ExceptionType::kIrq : ExceptionType::kTrap});
      }
      for (std::uint64_t at = event.start; at < event.end; at += kOpcodeBytes) {
        found.push_back({at, event.exception_level, event.context_id});
      }
    }
    EXPECT_TRUE(same_steps(found, expected));
  }
}

}  // namespace
}  // namespace auxrig::board
