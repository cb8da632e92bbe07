// Faults that a board file plants, and those that a scenario injects.
#include <gmock/gmock.h>

#include "board/device_tree.hpp"
#include "board/opencsd.hpp"

namespace auxrig::board {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr Cpu kSound{0};
constexpr Cpu kFaulty{1};

std::string example(const std::string& kind) {
  return read_file(fs::path(AUXRIG_SOURCE_DIR) / "fixtures/boards/faults" / (kind + ".toml"));
}

std::string tree_of(const std::string& toml) {
  return to_text(describe_hardware(spec_from(toml, TempDir().path())));
}

void open_path(Bench& bench) {
  bench.start_etr("etr0");
  bench.open_funnels();
}

void trace(Bench& bench, Cpu cpu) {
  bench.start_unit(cpu);
  bench.spin(cpu, 100);
  bench.stop_unit(cpu);
}

TEST(PlantedFault, MisleadsTheDeviceTree) {
  const std::string healthy = tree_of(cluster("0-1", "etm4", "etr0"));
  const std::string port =
      "/etm@b001000/out-ports/port/endpoint: remote-endpoint = &/funnel@b100000/in-ports/port@";
  EXPECT_THAT(healthy, HasSubstr(port + "1"));
  EXPECT_THAT(tree_of(example("swapped-ports")), HasSubstr(port + "0"));
  EXPECT_THAT(tree_of(example("missing-link")), Not(HasSubstr("/etm@b001000/out-ports")));
  EXPECT_THAT(healthy, HasSubstr("/etm@b001000: cpu = &/cpus/cpu@1"));
  EXPECT_THAT(tree_of(example("swapped-cpus")), HasSubstr("/etm@b001000: cpu = &/cpus/cpu@0"));
  EXPECT_NE(tree_of(example("wrong-interrupt")), tree_of(cluster("0-1", "ete", "trbe")));
}

TEST(PlantedFault, SwappedPortsLeaveTheWiresAlone) {
  Bench bench(example("swapped-ports"));
  bench.start_etr("etr0");
  bench.unlock("funnel0");
  bench.write("funnel0", funnel::kCtrl, bit(0));  // as the tree has it
  trace(bench, kFaulty);
  EXPECT_THAT(bench.stop_etr("etr0"), IsEmpty());
}

TEST(PlantedFault, ADebuggerHoldsAClaimTag) {
  Bench bench(example("claimed"));
  EXPECT_EQ(bench.read("etm0", cs::kClaimClr), 0);
  EXPECT_EQ(bench.read("etm1", cs::kClaimClr), cs::kClaimedByDebugger);
}

TEST(PlantedFault, ATmcIsNeverReady) {
  EXPECT_FALSE(Bench(example("never-ready")).read("etr0", tmc::kSts) & tmc::kStsTmcReady);
  EXPECT_TRUE(Bench(example("claimed")).read("etr0", tmc::kSts) & tmc::kStsTmcReady);
}

TEST(PlantedFault, WritesGoNowhereAndNothingSaysSo) {
  Bench bench(example("writes-nowhere"));
  open_path(bench);
  trace(bench, kSound);
  EXPECT_THAT(bench.stop_etr("etr0"), testing::AllOf(Not(IsEmpty()), Each(0)));
  EXPECT_FALSE(bench.read("etr0", tmc::kSts) & tmc::kStsMemErr);
}

TEST(PlantedFault, ATimestampIsStuck) {
  for (const Cpu cpu : {kSound, kFaulty}) {
    Bench bench(example("stuck-timestamp"));
    const Program program(1);
    open_path(bench);
    bench.start_unit(cpu);
    Walker(program, bench, cpu, 1).run(500);
    bench.stop_unit(cpu);
    const auto times =
        decode_with_opencsd(bench, {cpu}, bench.stop_etr("etr0"), program)[cpu].timestamps;
    ASSERT_GT(times.size(), 1);
    EXPECT_EQ(times.front() == times.back(), cpu == kFaulty);
  }
}

TEST(PlantedFault, IdleResetsATraceUnit) {
  Bench bench(example("loses-context"));
  for (const Cpu cpu : {kSound, kFaulty}) {
    bench.start_unit(cpu);
    bench.write(bench.unit_of(cpu), cs::kClaimSet, 2);
    bench.board.core(cpu).begin_block({0x1000, kWaitForInterrupt, 1}, {1});
    bench.spin(cpu, 1);
    EXPECT_EQ(bench.host.watched.contains(cpu), cpu == kSound);
    EXPECT_EQ(bench.read(bench.unit_of(cpu), trc::kTraceIdr) != 0, cpu == kSound);
    EXPECT_EQ(bench.read(bench.unit_of(cpu), cs::kClaimClr) != 0, cpu == kSound);
  }
}

TEST(Injected, AMemoryErrorStrikesTheCpusOwnEtrOnce) {
  Bench bench(cluster("0", "etm4", "etr0") + cluster("1", "etm4", "etr1"));
  bench.open_funnels();
  bench.inject(kFaulty, Injection::kEtrMemoryError);
  const auto fails = [&](Cpu cpu, const char* etr) {
    bench.start_etr(etr);
    trace(bench, cpu);
    bench.stop_etr(etr);
    return bench.read(etr, tmc::kSts) & tmc::kStsMemErr;
  };
  EXPECT_FALSE(fails(kSound, "etr0"));
  EXPECT_TRUE(fails(kFaulty, "etr1"));
  EXPECT_FALSE(fails(kFaulty, "etr1"));
}

TEST(Injected, AFlushHangsUntilTheTmcIsDisabled) {
  for (const char* sink : {"etr0", "etf0"}) {
    Bench bench(cluster("0-1", "etm4", sink));
    bench.inject(kFaulty, Injection::kFlushTimeout);
    for (const bool hangs : {true, false}) {
      bench.unlock(sink);
      bench.write(sink, tmc::kRsz, 1024);
      bench.write(sink, tmc::kCtl, tmc::kCtlTraceCaptEn);
      bench.write(sink, tmc::kFfcr, tmc::kFfcrStopOnFl | tmc::kFfcrFlushMan);
      EXPECT_EQ((bench.read(sink, tmc::kFfcr) & tmc::kFfcrFlushMan) != 0, hangs);
      EXPECT_EQ((bench.read(sink, tmc::kSts) & tmc::kStsTmcReady) == 0, hangs);
      bench.write(sink, tmc::kCtl, 0);
    }
  }
}

TEST(Injected, OnlyAFatalInterruptStopsTrbe) {
  for (const auto& [injection, status] :
       {std::pair(Injection::kTrbeSpuriousInterrupt, trb::kSrIrq),
        std::pair(Injection::kTrbeFatalInterrupt, trb::kSrIrq | trb::kSrS | trb::kSrEa)}) {
    Bench bench(cluster("0-1", "ete", "trbe"));
    bench.inject(kFaulty, injection);
    for (const std::uint32_t expected : {status, 0U}) {
      bench.start_trbe(kFaulty);
      trace(bench, kFaulty);
      EXPECT_EQ(bench.board.core(kFaulty).read_system_register(trb::kSr), expected);
      EXPECT_EQ(bench.host.interrupted.contains(kFaulty), expected != 0);
      bench.stop_trbe(kFaulty);
    }
  }
}

TEST(Injected, AnOverflowLosesAStretchAndSaysSo) {
  Bench bench(cluster("0-1", "etm4", "etr0"));
  const Program program(1);
  Walker walker(program, bench, kFaulty, 1);
  open_path(bench);
  bench.start_unit(kFaulty);
  walker.run(500);
  bench.inject(kFaulty, Injection::kEtmOverflow);
  walker.run(500);
  bench.stop_unit(kFaulty);

  const Decoded decoded =
      decode_with_opencsd(bench, {kFaulty}, bench.stop_etr("etr0"), program)[kFaulty];
  ASSERT_EQ(decoded.overflows, 1);
  const auto gap = decoded.steps.begin() + static_cast<std::ptrdiff_t>(decoded.restarts.back());
  const std::vector<Step> ran = walker.traceable();
  EXPECT_LT(decoded.steps.size(), ran.size());
  EXPECT_TRUE(std::equal(decoded.steps.begin(), gap, ran.begin()));
  EXPECT_TRUE(ends_with(ran, {gap, decoded.steps.end()}));
}

TEST(Injected, WhatFitsNothingDoesNothing) {
  Bench bench(cluster("0-1", "etm4", "etr0"));
  open_path(bench);
  bench.inject(kSound, Injection::kTrbeFatalInterrupt);
  bench.inject(Cpu{2}, Injection::kEtrMemoryError);
  bench.inject(kSound, Injection{200});
  trace(bench, kSound);
  EXPECT_THAT(bench.stop_etr("etr0"), Not(IsEmpty()));
}

}  // namespace
}  // namespace auxrig::board
