// The formatted path: funnel and ETR.
#include <gmock/gmock.h>

#include "board/bench.hpp"

namespace auxrig::board {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Cpu kCpu{1};

class EtrPath : public testing::Test {
 protected:
  void trace(int branches) {
    bench.start_unit(kCpu);
    bench.spin(kCpu, branches);
    bench.stop_unit(kCpu);
  }
  std::uint32_t status() { return bench.read("etr0", tmc::kSts); }

  Bench bench{cluster("0-1", "etm4", "etr0")};
};

TEST_F(EtrPath, LosesTraceAtAClosedFunnelPort) {
  bench.start_etr("etr0");
  bench.unlock("funnel0");
  bench.write("funnel0", funnel::kCtrl, bit(0));
  trace(100);
  EXPECT_THAT(bench.stop_etr("etr0"), IsEmpty());

  bench.start_etr("etr0");
  bench.write("funnel0", funnel::kCtrl, bit(1));
  trace(100);
  EXPECT_THAT(bench.stop_etr("etr0"), testing::Not(IsEmpty()));
  EXPECT_THAT(bench.log().enables,
              ElementsAre(SourceEnable{kCpu, 0x10, ""}, SourceEnable{kCpu, 0x10, "etr0"}));
}

TEST_F(EtrPath, SaysWhenItIsDisabledWithTraceUnread) {
  bench.open_funnels();
  bench.start_etr("etr0");
  trace(100);
  bench.stop_etr("etr0");
  bench.start_etr("etr0");
  bench.write("etr0", tmc::kCtl, 0);
  EXPECT_THAT(bench.log().discards, IsEmpty());

  bench.start_etr("etr0");
  trace(100);
  bench.write("etr0", tmc::kCtl, 0);
  EXPECT_THAT(bench.log().discards, ElementsAre("etr0"));
}

TEST_F(EtrPath, FlushDrainsALiveSourceAndStops) {
  bench.start_etr("etr0");
  bench.open_funnels();
  bench.start_unit(kCpu, {.config = 0});
  bench.spin(kCpu, 0);
  EXPECT_EQ(bench.read("etr0", tmc::kRwp), bench.read("etr0", tmc::kDbaLo));
  EXPECT_FALSE(status() & tmc::kStsTmcReady);

  bench.write("etr0", tmc::kFfcr, tmc::kFfcrEnFt | tmc::kFfcrStopOnFl | tmc::kFfcrFlushMan);
  EXPECT_TRUE(status() & tmc::kStsTmcReady);
  EXPECT_FALSE(bench.read("etr0", tmc::kFfcr) & tmc::kFfcrFlushMan);
  bench.spin(kCpu, 100);
  EXPECT_EQ(bench.stop_etr("etr0").size(), 2 * kFrameBytes);  // the sync and the first address
}

TEST_F(EtrPath, WrapsWithinItsBuffer) {
  constexpr std::uint32_t kSize = 256;
  bench.start_etr("etr0", kRamBase + kSize, kSize);
  bench.open_funnels();
  trace(1000);
  EXPECT_EQ(bench.stop_etr("etr0").size(), kSize);
  EXPECT_TRUE(status() & tmc::kStsFull);
  const std::span ram(bench.host.ram);
  EXPECT_TRUE(std::ranges::none_of(ram.first(kSize), std::identity{}));
  EXPECT_TRUE(std::ranges::none_of(ram.subspan(std::size_t{2} * kSize), std::identity{}));

  bench.start_etr("etr0");
  EXPECT_FALSE(status() & tmc::kStsFull);
}

TEST_F(EtrPath, FlagsABufferThatIsNotMemory) {
  bench.start_etr("etr0", kRamBase + kRamSize);
  bench.open_funnels();
  trace(100);
  EXPECT_TRUE(status() & tmc::kStsMemErr);
}

TEST_F(EtrPath, StoresRawBytesIfTheFormatterIsOff) {
  bench.start_etr("etr0");
  bench.write("etr0", tmc::kFfcr, 0);
  bench.open_funnels();
  trace(1);
  EXPECT_THAT(Buffer(&bench.host.ram[0], &bench.host.ram[12]),
              ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80));
}

TEST_F(EtrPath, ReportsBadProgramming) {
  bench.write("funnel0", funnel::kCtrl, bit(0));
  bench.start_etr("etr0", kRamBase + 8);
  bench.write("etr0", tmc::kRsz, 1);
  bench.stop_etr("etr0");
  bench.start_etr("etr0", kRamBase, 0);
  EXPECT_THAT(bench.broken_rules(),
              ElementsAre("funnel0 write-while-locked", "etr0 misaligned-buffer",
                          "etr0 write-while-enabled", "etr0 bad-buffer-bounds"));
}

}  // namespace
}  // namespace auxrig::board
