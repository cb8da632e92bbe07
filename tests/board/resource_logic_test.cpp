// Counters, the sequencer, comparators and selectors, cycle by cycle.
#include "board/model/resource_logic.hpp"

#include <gmock/gmock.h>

namespace auxrig::board {
namespace {

using namespace trc;

constexpr std::uint64_t kCode = 0x1000;

class Logic : public testing::Test {
 protected:
  void set(std::uint32_t offset, std::uint32_t index, std::uint32_t value) {
    registers_[offset / kRegisterBytes + index] = value;
  }

  void select(std::uint32_t selector, std::uint32_t group, std::uint32_t resource,
              std::uint32_t more = 0) {
    set(kRsCtlr0, selector, kRsCtlrGroup.holding(group) | bit(resource) | more);
  }

  // Comparator n matches the instruction that digit n stands for.
  // Gives a letter for each instruction: whether ViewInst's event was active.
  std::string run(std::uint32_t event, std::string_view instructions, AuxrigContext context = {}) {
    set(kViCtlr, 0, event);
    AddressFilter addresses;
    for (std::uint32_t n = 0; n < kAddressComparators; ++n)
      addresses.comparators[n] = {kCode + 4 * n};
    ResourceLogic logic(registers_, {.address_pairs = 8,
                                     .selector_pairs = 16,
                                     .counters = 4,
                                     .sequencer_states = 4,
                                     .comparators = 8});
    std::string seen;
    for (const char digit : instructions) {
      const std::uint64_t address = digit == '.' ? 0x100 : kCode + 4 * (digit - '0');
      const Stretch code = logic.stretch(address, address + 4, context);
      seen += logic.views(addresses, code) ? 'T' : '-';
      logic.run(addresses, code);
    }
    logic.save(registers_);
    return seen;
  }

  [[nodiscard]] std::uint32_t saved(std::uint32_t offset, std::uint32_t index = 0) const {
    return registers_[offset / kRegisterBytes + index];
  }

 private:
  TraceRegisters registers_{};
};

TEST_F(Logic, TwoCountersStrobe) {
  select(2, kGroupCounters, 0);
  select(3, kGroupCounters, 1);
  set(kCntRldVr0, 0, 2);
  set(kCntCtlr0, 0, kEventAlways | kCntCtlrRldSelf);
  set(kCntRldVr0, 1, 2);
  set(kCntCtlr0, 1, 2 | kCntCtlrReloadEvent.holding(kEventOfPair | 1));
  EXPECT_EQ(run(3, ".............."), "T------TTT----");
  EXPECT_EQ(run(3, "......"), "--TTT-");  // from where it was saved
}

TEST_F(Logic, ACounterStaysAtZeroAndAChainedOneCountsReloads) {
  select(2, kGroupAddresses, 5);
  select(3, kGroupCounters, 0);
  set(kCntVr0, 0, 2);
  set(kCntCtlr0, 0, 2);
  set(kCntCtlr0, 2, kEventAlways | kCntCtlrRldSelf);
  set(kCntRldVr0, 2, 2);
  set(kCntCtlr0, 3, kCntCtlrChain);
  set(kCntVr0, 3, 10);
  EXPECT_EQ(run(3, ".5.5.5."), "----TTT");
  EXPECT_EQ(saved(kCntVr0, 3), 7);
}

TEST_F(Logic, TheSequencerMovesBothWaysAndIsReset) {
  for (const std::uint32_t n : {2, 3, 4, 5}) select(n, kGroupAddresses, n);
  select(6, kGroupCounters, kMostCounters + 2);
  set(kSeqEvr0, 0, 2);
  set(kSeqEvr0, 1, 3 | kSeqEvrBack.holding(4));
  set(kSeqRstEvr, 0, 5);
  EXPECT_EQ(run(6, "323.4.3.5.32"), "---TT--TT---");
  EXPECT_EQ(saved(kSeqStr), 1);
}

TEST_F(Logic, ASingleShotFiresOnceUnlessItResets) {
  select(2, kGroupSingleShots, 7);
  set(kSsCcr0, 7, bit(1));
  EXPECT_EQ(run(2, ".1.1"), "-T--");
  EXPECT_EQ(saved(kSsCsr0, 7), kSsCsrStatus);
  set(kSsCcr0, 7, bit(1) | kSsCcrRst);
  EXPECT_EQ(run(2, ".1.1"), "-T-T");
}

TEST_F(Logic, SelectorsInvertAloneAndInPairs) {
  select(2, kGroupAddresses, 0, kRsCtlrInv | kRsCtlrPairInv);
  select(3, kGroupAddresses, 1, kRsCtlrInv);
  EXPECT_EQ(run(2, ".01"), "T-T");
  EXPECT_EQ(run(kEventOfPair | 1, ".01"), "-TT");
}

TEST_F(Logic, ContextComparatorsIgnoreTheBytesOfTheirMasks) {
  select(2, kGroupContextIds, 5);
  select(3, kGroupVmids, 0);
  set(kCidCVr0 + 5 * kComparatorBytes, 0, 0x0034);
  set(kVmidCVr0, 0, 0x1234);
  EXPECT_EQ(run(2, ".", {.context_id = 0x1234}), "-");
  set(kCidCCtlr1, 0, bit(1) << 8);
  EXPECT_EQ(run(2, ".", {.context_id = 0x1234}), "T");
  EXPECT_EQ(run(3, ".", {.context_id = 0x1234}), "-");
  EXPECT_EQ(run(3, ".", {.context_id_el2 = 0x1234}), "T");
}

}  // namespace
}  // namespace auxrig::board
