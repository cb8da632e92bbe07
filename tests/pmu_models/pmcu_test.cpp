#include "board/hisilicon/pmcu.hpp"

#include <gmock/gmock.h>

#include "pmu_models/rig.hpp"

namespace auxrig::board::pmcu {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint64_t kSamples = Machine::kRam + 0x1000;
constexpr std::uint64_t kMillisecond = 1'000'000;
constexpr std::uint64_t kArray = 16 * sizeof(std::uint64_t);  // of two clusters
constexpr std::uint64_t kSubSample = 4 * kArray;              // IDs, two events and cycles

// The die has CPUs 2 to 11. It counts four events, two at a time.
struct PmcuRig : Rig {
  PmcuRig() : Rig(12, "", "[pmcu]\ncpus = '2-11'") {
    host.write(Machine::kRam, {0x10, 0x11, 0x12, kNullEvent});
    write_address(kEventList, Machine::kRam);
    write_address(kOutput, kSamples);
    write_address(kOutputEnd, kSamples + 4 * kSubSample);
    write(kPeriod, 50'000);
    write(kPmcr, kPmcrEnable);
    write(kIntEnable, kIntDone | kIntAborted);
  }
  void write(std::uint32_t offset, std::uint32_t value) {
    board.write_register(PmcuSpec::kRegisters + offset, value);
  }
  void write_address(std::uint32_t offset, std::uint64_t address) {
    write(offset, address >> 32);
    write(offset + 4, static_cast<std::uint32_t>(address));
  }
  std::uint32_t read(std::uint32_t offset) {
    return board.read_register(PmcuSpec::kRegisters + offset);
  }
  std::uint64_t written() { return read(kOutput + 4) - static_cast<std::uint32_t>(kSamples); }
  void start(std::uint32_t loops, std::uint32_t parallel = 2) {
    write(kLoops,
          kLoopsEvents.holding(4) | kLoopsCount.holding(loops) | kLoopsParallel.holding(parallel));
    write(kStart, 1);
  }
};

TEST(Pmcu, WritesSubSamplesWithTheClusterVaryingFastest) {
  PmcuRig rig;
  rig.host.offline = {Cpu{4}};
  rig.start(2);
  rig.pass(4 * kMillisecond - 1);
  EXPECT_FALSE(rig.host.interrupt);
  rig.pass(1);
  EXPECT_TRUE(rig.host.interrupt);
  EXPECT_EQ(rig.read(kIntStatus), kIntDone);

  EXPECT_THAT(
      rig.host.read<std::uint32_t>(kSamples, 18),
      ElementsAre(102, 110, 103, 111, 0, 0, 105, 0, 106, 0, 107, 0, 108, 0, 109, 0, 202, 210));
  const auto array = [&](int sub_sample, int index) {
    return rig.host.read<std::uint64_t>(kSamples + sub_sample * kSubSample + index * kArray, 2);
  };
  EXPECT_THAT(array(0, 2), ElementsAre(0x3'0011'0000, 0xb'0011'0000));
  EXPECT_THAT(array(3, 1), ElementsAre(0x3'0012'0003, 0xb'0012'0003));
  EXPECT_THAT(array(3, 2), Each(0));
  EXPECT_THAT(array(3, 3), ElementsAre(1'000'002, 1'000'010));

  rig.write(kIntClear, kIntDone);
  EXPECT_FALSE(rig.host.interrupt);
  EXPECT_THAT(rig.broken_rules(), IsEmpty());
}

TEST(Pmcu, HasNoCyclesInCompatibilityModeAndStopsWhenAborted) {
  PmcuRig rig;
  rig.write(kCompatibility, 1);
  rig.start(2);
  rig.pass(kMillisecond);
  rig.write(kAbort, 1);
  rig.pass(9 * kMillisecond);
  EXPECT_EQ(rig.written(), kSubSample - kArray);
  EXPECT_EQ(rig.read(kIntStatus), kIntAborted);
}

TEST(Pmcu, ReportsWhatADriverMustNotDo) {
  PmcuRig rig;
  rig.start(3);
  rig.write(kPeriod, 1);
  rig.pass(9 * kMillisecond);
  EXPECT_EQ(rig.written(), 4 * kSubSample);
  rig.start(1, 3);
  EXPECT_THAT(rig.broken_rules(), ElementsAre("pmcu write-while-enabled", "pmcu bad-buffer-bounds",
                                              "pmcu bad-buffer-bounds"));
}

}  // namespace
}  // namespace auxrig::board::pmcu
