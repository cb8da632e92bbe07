// What only a strict board holds against a driver.
#include <gmock/gmock.h>

#include "board/bench.hpp"

namespace auxrig::board {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Cpu kCpu{0};

// How many reads it takes until the bits are as wanted.
int polls(Bench& bench, std::string_view device, std::uint32_t offset, std::uint32_t mask,
          std::uint32_t wanted) {
  constexpr int kMost = 100;
  int count = 1;
  while ((bench.read(device, offset) & mask) != wanted && count < kMost) ++count;
  return count;
}

void run_isb(Bench& bench) {
  constexpr std::uint32_t kIsb = 0xd503'3fdf;
  ASSERT_TRUE(bench.host.watched.contains(kCpu));
  bench.board.core(kCpu).begin_block({kRamAlias, kIsb, 1}, {.exception_level = 1});
}

TEST(LateStatus, AUnitMustBeSeenIdleBeforeItIsProgrammed) {
  Bench bench("late_status = true\n" + cluster("0", "etm4", "etr0"));
  bench.start_unit(kCpu);
  bench.stop_unit(kCpu);
  EXPECT_EQ(polls(bench, "etm0", trc::kStatr, trc::kStatrIdle, trc::kStatrIdle), 3);
  bench.start_unit(kCpu);
  EXPECT_THAT(bench.broken_rules(), IsEmpty());
  bench.stop_unit(kCpu);
  bench.write("etm0", trc::kConfigr, 0);
  EXPECT_THAT(bench.broken_rules(), ElementsAre("etm0 status-not-awaited"));
}

TEST(LateStatus, ASinkMustBeSeenReadyBeforeItIsRead) {
  Bench bench("late_status = true\n" + cluster("0", "etm4", "etr0"));
  for (const bool waits : {true, false}) {
    bench.start_etr("etr0");
    bench.write("etr0", tmc::kFfcr, tmc::kFfcrEnFt | tmc::kFfcrStopOnFl | tmc::kFfcrFlushMan);
    EXPECT_EQ(polls(bench, "etr0", tmc::kFfcr, tmc::kFfcrFlushMan, 0), 3);
    if (waits) {
      EXPECT_EQ(polls(bench, "etr0", tmc::kSts, tmc::kStsTmcReady, tmc::kStsTmcReady), 3);
    }
    bench.read("etr0", tmc::kRwp);
    bench.write("etr0", tmc::kCtl, 0);
    EXPECT_EQ(bench.broken_rules().empty(), waits);
  }
  EXPECT_THAT(bench.broken_rules(), ElementsAre("etr0 status-not-awaited"));
}

TEST(UnknownResets, AUnitThatIsOnlyPartlyProgrammedIsReported) {
  Bench bench("unknown_resets = true\n" + cluster("0", "etm4", "etr0"));
  EXPECT_NE(bench.read("etm0", trc::kViIeCtlr), 0);
  bench.start_unit(kCpu);
  EXPECT_THAT(bench.broken_rules(), testing::Contains("etm0 unknown-value"));
}

TEST(UnknownResets, FirmwareKeepsItsClaimTags) {
  Bench bench("unknown_resets = true\n" + cluster("0", "etm4", "etr0"));
  bench.unlock("etr0");
  bench.write("etr0", cs::kClaimClr, cs::kClaimedByKernel);
  EXPECT_EQ(bench.read("etr0", cs::kClaimClr), cs::kClaimedByFirmware);
  EXPECT_THAT(bench.broken_rules(), IsEmpty());
  bench.write("etr0", cs::kClaimClr, ~0U);
  EXPECT_THAT(bench.broken_rules(), ElementsAre("etr0 foreign-claim-cleared"));
}

TEST(PowerDomains, ADeviceMustBeOnToBeTouchedAndOffAtTheEnd) {
  Bench bench("power_domains = true\n" + cluster("0", "etm4", "etr0"));
  const std::uint64_t etr = bench.spec.find_device("etr0") - bench.spec.devices.data();
  bench.board.write_register(kPowerBase + kRegisterBytes * etr, 1);
  bench.read("etr0", tmc::kSts);
  EXPECT_THAT(bench.broken_rules(), IsEmpty());
  bench.read("etm0", trc::kStatr);
  bench.inject(kCpu, Injection::kAtRest);
  EXPECT_THAT(bench.broken_rules(), ElementsAre("etm0 access-without-power", "etr0 left-powered"));
}

TEST(Barriers, AStatusMayBeReadOnlyAfterAnIsb) {
  Bench bench("barriers = true\n" + cluster("0", "ete", "trbe"));
  bench.stop_unit(kCpu);
  run_isb(bench);
  EXPECT_THAT(bench.host.watched, IsEmpty());
  bench.read("ete0", trc::kStatr);
  EXPECT_THAT(bench.broken_rules(), IsEmpty());
  bench.stop_unit(kCpu);
  bench.read("ete0", trc::kStatr);
  EXPECT_THAT(bench.broken_rules(), ElementsAre("ete0 missing-barrier"));
}

TEST(Barriers, ABufferMayBeEnabledOnlyAfterAnIsb) {
  Bench bench("barriers = true\n" + cluster("0", "ete", "trbe"));
  bench.start_trbe(kCpu);
  EXPECT_THAT(bench.broken_rules(), testing::Contains("trbe0 missing-barrier"));
}

}  // namespace
}  // namespace auxrig::board
