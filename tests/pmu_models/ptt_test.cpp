#include "board/hisilicon/ptt.hpp"

#include <gmock/gmock.h>

#include "pmu_models/rig.hpp"

namespace auxrig::board::ptt {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint32_t kAllTypes = kCtrlPosted | kCtrlNonPosted | kCtrlCompletions;
constexpr std::uint32_t kSize = 0x4'0000;
constexpr std::uint32_t kMixedPorts = kCtrlTarget.holding(0b101);
constexpr std::uint32_t kBulkPort = kCtrlTarget.holding(0b1'0000);

struct PttRig : Rig {
  PttRig() : Rig(1, "ptt = true", "") {
    for (std::uint32_t n = 0; n < kBuffers; ++n) {
      write(kBufferBases + 8 * n, static_cast<std::uint32_t>(Machine::kRam + n * kSize));
      write(kBufferBases + 8 * n + 4, Machine::kRam >> 32);
    }
    write(kBufferSize, kSize);
  }
  void write(std::uint32_t offset, std::uint32_t value) {
    board.write_register(PttSpec::kRegisters + offset, value);
  }
  std::uint32_t read(std::uint32_t offset) {
    return board.read_register(PttSpec::kRegisters + offset);
  }

  // The words of the shortest session.
  std::vector<std::uint32_t> trace(std::uint32_t control) {
    write(kCtrl, kCtrlReset);
    write(kCtrl, control | kCtrlEnable);
    write(kCtrl, 0);
    return host.read<std::uint32_t>(Machine::kRam, read(kWriteStatus) / 4);
  }

  // Which of the script's seven kinds it has, by the time in each entry.
  std::set<std::uint32_t> kinds(std::uint32_t control) {
    const std::vector<std::uint32_t> words = trace(control);
    const bool is_long = control & kCtrl8Dw;
    const std::size_t step = is_long ? 8 : 4;
    std::set<std::uint32_t> kinds;
    for (std::size_t at = 0; at < std::min(words.size(), 14 * step); at += step) {
      kinds.insert((is_long ? words[at + 7] : words[at] & 0x7ff) / 16 % 7);
    }
    return kinds;
  }
};

TEST(Ptt, WritesBothFormatsAsTheDriversManualDrawsThem) {
  // TLP 770: a write of 22 words by 02:00.0, with tag 0x302, at 12,320 ns.
  PttRig rig;
  const auto short_entries = rig.trace(kMixedPorts | kAllTypes | kCtrlDirection.holding(0));
  EXPECT_THAT(std::span(short_entries).subspan(770 / 7 * 4 * 4, 4),
              ElementsAre(0xc180'b020, 0x0200'02ff, 4, 770 << 7));
  const auto long_entries =
      rig.trace(kMixedPorts | kCtrlPosted | kCtrl8Dw | kCtrlDirection.holding(2));
  EXPECT_THAT(std::span(long_entries).subspan(770 / 7 * 8, 8),
              ElementsAre(~0U, 0, 0x6088'0016, 0x0200'02ff, 4, 770 << 7, 0, 12'320));
  EXPECT_EQ(long_entries.size(), (kMixedTlps + 6) / 7 * 8);
}

TEST(Ptt, SelectsByDirectionTypeAndRequester) {
  PttRig rig;
  const auto kinds = [&](std::uint32_t direction, std::uint32_t rest) {
    return rig.kinds(kMixedPorts | kCtrlDirection.holding(direction) | rest);
  };
  EXPECT_THAT(kinds(0, kAllTypes), ElementsAre(0, 1, 5, 6));
  EXPECT_THAT(kinds(1, kAllTypes), ElementsAre(2, 3, 4));
  EXPECT_THAT(kinds(2, kAllTypes), ElementsAre(0, 1, 2, 3, 4, 6));
  EXPECT_THAT(kinds(3, kAllTypes), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(kinds(0, kAllTypes | kCtrl8Dw), IsEmpty());
  EXPECT_THAT(kinds(1, kAllTypes | kCtrl8Dw), ElementsAre(2, 3, 4));
  EXPECT_THAT(kinds(2, kAllTypes | kCtrl8Dw), ElementsAre(0, 1, 6));
  EXPECT_THAT(kinds(3, kAllTypes | kCtrl8Dw), ElementsAre(5));
  EXPECT_THAT(kinds(2, kCtrlNonPosted), ElementsAre(1, 4));

  const auto words = rig.trace(kCtrlByRequester | kCtrlTarget.holding(0x101) | kCtrlPosted);
  EXPECT_EQ(words.size(), 195 * 4);  // one TLP in 21
  for (std::size_t at = 1; at < words.size(); at += 4) EXPECT_EQ(words[at] >> 16, 0x101);
}

TEST(Ptt, RollsOverItsBuffersWithAnInterruptForEach) {
  constexpr std::uint32_t kEntries = kSize / 16;
  PttRig rig;
  rig.write(kIntMask, bit(2));
  rig.write(kCtrl, kBulkPort | kCtrlPosted | kCtrlEnable);
  EXPECT_EQ(rig.read(kStatus), 0);
  rig.pass(time_of(kMixedTlps + 5 * kEntries + kEntries / 2));
  EXPECT_EQ(rig.host.messages, 4);
  EXPECT_EQ(kWriteStatusBuffer.of(rig.read(kWriteStatus)), 1);
  EXPECT_EQ(rig.host.read<std::uint32_t>(Machine::kRam, 4)[3] >> 7, kMixedTlps + 4 * kEntries);
  rig.write(kIntStat, 0b0011);
  EXPECT_EQ(rig.read(kIntStat), 0b1100);

  rig.write(kCtrl, 0);
  const std::uint32_t stopped_at = rig.read(kWriteStatus);
  rig.pass(1'000'000);
  EXPECT_EQ(rig.read(kWriteStatus), stopped_at);
  EXPECT_FALSE(rig.host.timer);
  EXPECT_THAT(rig.broken_rules(), IsEmpty());
}

TEST(Ptt, KeepsEachTuningLevelAndCapsIt) {
  PttRig rig;
  const auto access = [&](std::uint32_t event, std::uint32_t data) {
    rig.write(kTuningCtrl, event);
    rig.write(kTuningData, data);
    return rig.read(kTuningData);
  };
  access(0x3'0004, 0);
  access(0x4'0004, 9);
  EXPECT_EQ(access(0x3'0004, kTuningDataRead), 0);
  EXPECT_EQ(access(0x4'0004, kTuningDataRead), 2);
  EXPECT_EQ(access(0x5'0004, kTuningDataRead), 1);
}

TEST(Ptt, ReportsWhatADriverMustNotDo) {
  PttRig rig;
  rig.write(kCtrl, kCtrlEnable);
  rig.write(kBufferSize, 0);
  rig.write(kCtrl, 0);
  for (const std::uint32_t size : {8, 0}) {
    rig.write(kBufferSize, size);
    EXPECT_THAT(rig.trace(kMixedPorts | kAllTypes), IsEmpty());
  }
  EXPECT_THAT(rig.broken_rules(), ElementsAre("ptt write-while-enabled", "ptt misaligned-buffer",
                                              "ptt bad-buffer-bounds"));
}

}  // namespace
}  // namespace auxrig::board::ptt
