#include <gmock/gmock.h>

#include <cstdlib>

#include "decode/recorder.hpp"

namespace auxrig::decode {
namespace {

using namespace fixtures;  // NOLINT(google-build-using-namespace)
using capture::UnitKind;
using testing::ElementsAre;
using testing::IsEmpty;
using Calls = Recorder::Calls;

Recorder decoded(const CaptureBuilder& builder) {
  Scene scene(builder);
  return Recorder(scene);
}

std::string calls(int count, Tid tid = kTid) {
  return Trace().run(std::string(count, '1'), tid).bytes;
}

TEST(Decode, GivesEveryTakenBranchBySymbol) {
  for (const UnitKind kind : {UnitKind::kEtmV4, UnitKind::kEte}) {
    const Recorder run = decoded(toy_capture({{unit(0, kind)}}).trace(calls(1)));
    EXPECT_THAT(run.branches,
                ElementsAre("main+0x0 auxrig_window_begin+0x0", "loop+0x8 loop+0x0",
                            "loop+0xc leaf+0x0", "leaf+0x4 loop+0x10", "loop+0x10 loop+0x0",
                            "loop+0x4 auxrig_window_end+0x0", "auxrig_window_end+0x4 main+0x0"));
    EXPECT_EQ(run.totals.instructions, 16);
    EXPECT_EQ(run.totals.branches, 7);
    EXPECT_THAT(run.gaps, IsEmpty());
  }
}

TEST(Decode, InterruptsDoNotChangeTheBranches) {
  const Recorder interrupted = decoded(toy_capture().trace(Trace().run("i1ij0i").bytes));
  EXPECT_EQ(interrupted.branches, decoded(toy_capture().trace(Trace().run("110").bytes)).branches);
  EXPECT_THAT(interrupted.exceptions,
              ElementsAre("interrupt", "interrupt", "interrupt", "interrupt", "call"));
}

TEST(Decode, ABranchIsNotJoinedToCodeAfterABreak) {
  const Recorder run =
      decoded(toy_capture().trace(Trace().start().atoms("E").trace_on(kLoop).atoms("N").bytes));
  EXPECT_THAT(run.branches, ElementsAre("main+0x0 auxrig_window_begin+0x0"));
}

TEST(Decode, TheFileOffsetIsThatOfTheBranchsAtom) {
  Scene scene(toy_capture().trace(frames({{0x10, calls(20)}}), 0));
  const Recorder run(scene);
  ASSERT_EQ(run.call_offsets.size(), 20);
  // In a frame, an even byte's low bit is elsewhere.
  for (const std::uint64_t offset : run.call_offsets) EXPECT_EQ(scene.bytes[offset] | 1, '\xf7');
}

TEST(Decode, SourcesThatShareASinkAreSeparated) {
  const std::string first = calls(3);
  const std::string second = calls(5, Tid{101});
  for (std::size_t split = 1; split < 32; ++split) {
    CaptureBuilder builder = toy_capture({{unit(0, UnitKind::kEtmV4), unit(1, UnitKind::kEte)}});
    builder.fork(Tid{101}, true)
        .trace(
            frames({{0x10, first.substr(0, split)}, {0x12, second}, {0x10, first.substr(split)}}),
            0);
    EXPECT_EQ(decoded(builder).calls, (Calls{{{0, 100}, 3}, {{1, 101}, 5}})) << split;
  }
}

// As an ETB gives it to sysfs. If its last frame is full, nothing has changed the ID before them.
TEST(Decode, ZerosAfterTheLastFrameAreNoTrace) {
  for (std::size_t padding = 0; padding < 16; ++padding) {
    const std::string trace = frames({{0x10, Trace().start().bytes + std::string(padding, '\x70') +
                                                 Trace().enter().rounds("11").leave().bytes}});
    const Recorder run = decoded(toy_capture().trace(trace + std::string(256, '\0'), 0));
    EXPECT_EQ(run.calls, (Calls{{{0, 100}, 2}})) << padding;
    EXPECT_THAT(run.gaps, IsEmpty()) << padding;
  }
}

TEST(Decode, HwIdRecordsOverrideEitherPlaceholder) {
  for (const std::uint32_t field : {0x7fU, 0x80000010U}) {
    Session session;
    for (capture::TraceUnit& each : session.units) each.trace_id_field = field;
    CaptureBuilder builder = toy_capture(session);
    builder.on(1).hardware_id(0x01, std::nullopt).on(0).hardware_id(0x02, std::nullopt);
    EXPECT_EQ(decoded(builder.trace(frames({{0x01, calls(2)}}), 0)).calls, (Calls{{{1, 100}, 2}}));
  }
}

TEST(Decode, OneIdOnTwoSinksIsTwoCpus) {
  CaptureBuilder builder = toy_capture({.per_thread = true});
  builder.on(0).hardware_id(0x01, 0xa).trace(frames({{0x01, calls(2)}}), 0);
  builder.on(1).hardware_id(0x01, 0xb).trace(frames({{0x01, calls(3)}}), 0);
  EXPECT_EQ(decoded(builder).calls, (Calls{{{0, 100}, 2}, {{1, 100}, 3}}));
}

TEST(Decode, RawTraceOfAMigratingThreadTakesItsCpuFromTheRecord) {
  CaptureBuilder builder = toy_capture({.per_thread = true});
  builder.on(1).trace(calls(2)).on(0).trace(calls(3));
  EXPECT_EQ(decoded(builder).calls, (Calls{{{0, 100}, 3}, {{1, 100}, 2}}));
}

TEST(Decode, ACpuWithNoMetadataBorrowsWhatAllOthersShare) {
  EXPECT_EQ(decoded(toy_capture().on(7).trace(calls(2))).calls, (Calls{{{7, 100}, 2}}));
  const Session unlike{{unit(0, UnitKind::kEtmV4), unit(1, UnitKind::kEte)}};
  EXPECT_THAT(decoded(toy_capture(unlike).on(7).trace(calls(2))).gaps,
              ElementsAre("unknown-trace-id"));
}

TEST(Decode, TheThreadIsTheVmidWhenTheKernelIsAtEl2) {
  Trace trace;
  trace.sync().context(kMain, Tid{101}, 0, true).enter().rounds("1").leave();
  CaptureBuilder builder = toy_capture({{unit(0, UnitKind::kEte, kTracesVmid)}});
  EXPECT_EQ(decoded(builder.fork(Tid{101}, false).trace(trace.bytes)).calls,
            (Calls{{{0, 101}, 1}}));
}

TEST(Decode, ABadPacketCostsOnlyUpToTheNextSync) {
  Trace trace;
  trace.start().enter().rounds("1").raw({0x08}).rounds("111s11").leave();
  const Recorder run = decoded(toy_capture().trace(trace.bytes));
  EXPECT_THAT(run.gaps, ElementsAre("decoder-error"));
  EXPECT_EQ(run.calls, (Calls{{{0, 100}, 3}}));
}

TEST(Decode, PacketsThatCrashOpenCsdNeverReachIt) {
  constexpr std::uint8_t kMispredict = 0x30;
  constexpr std::uint8_t kCommit = 0x2d;
  constexpr std::uint8_t kTraceInfo = 0x01;
  constexpr std::uint8_t kSpeculationDepth = 0x04;
  for (const Trace& start :
       {Trace().start().address(kLoop).raw({kMispredict}),
        Trace().start().enter().raw({0x06, 0x05}).raw({kCommit, 1}),
        Trace().start().raw({kTraceInfo, kSpeculationDepth, 8}).raw({0x06, 0x05})}) {
    const Recorder run =
        decoded(toy_capture().trace(Trace(start).address(kLoop).rounds("1s11").leave().bytes));
    EXPECT_THAT(run.gap_details, testing::HasSubstr("cannot safely take"));
    EXPECT_EQ(run.calls, (Calls{{{0, 100}, 2}}));
  }
}

TEST(Decode, TheLastAddressIsOnlyAGap) {
  const std::string trace = Trace().start().enter().address(~std::uint64_t{3}).atoms("E").bytes;
  EXPECT_THAT(decoded(toy_capture().trace(trace)).gaps, ElementsAre("unmapped-code"));
}

TEST(Decode, ABarrierIsAGapForEverySourceOnTheSink) {
  const Recorder run =
      decoded(toy_capture().trace(barrier() + frames({{0x10, calls(1)}, {0x12, calls(1)}}), 0));
  EXPECT_THAT(run.gaps, ElementsAre("sink-wrapped", "sink-wrapped"));
  EXPECT_EQ(run.calls.size(), 2);
}

TEST(Decode, FlaggedLossIsBeforeFormattedTraceAndAfterRaw) {
  constexpr std::uint64_t kTruncated = capture::aux_flag::kTruncated;
  EXPECT_THAT(
      decoded(toy_capture().trace(frames({{0x10, calls(1)}}), kTruncated)).streams[0].front(),
      testing::EndsWith("truncated"));
  EXPECT_THAT(decoded(toy_capture().trace(calls(1), kRaw | kTruncated)).streams[0].back(),
              testing::EndsWith("truncated"));
}

TEST(Decode, FollowsPtmAndEtmV3ThroughArmCode) {
  // The toy's bytes mean nothing as A32, so these images hold `nop; b .-4` instead.
  std::string elf = toy_elf();
  elf.replace(kMain, 8, pack(0xe320f000, 0xeafffffd));
  for (const UnitKind kind : {UnitKind::kPtm, UnitKind::kEtmV3}) {
    Trace trace;
    trace.raw({0, 0, 0, 0, 0, 0x80});
    if (kind == UnitKind::kPtm) trace.raw({0x08, 0x00, 0x10, 0, 0, 0x20}).raw({0x84, 0x84, 0x84});
    if (kind == UnitKind::kEtmV3) trace.raw({0x08, 0x21, 0x00, 0x10, 0, 0}).raw({0x88, 0x88, 0x88});
    CaptureBuilder builder({{unit(0, kind, 0)}});
    Scene scene(builder.mmap(std::string(kToyPath), 0, kMappedSize)
                    .trace(frames({{0x10, trace.bytes}}), 0));
    write_file(scene.symfs.path() / "bin/toy", elf);
    const Recorder run(scene);
    EXPECT_THAT(run.branches, ElementsAre("main+0x4 main+0x0", "main+0x4 main+0x0")) << name(kind);
    EXPECT_THAT(run.gaps, ElementsAre("no-target")) << name(kind);
  }
}

TEST(Decode, JazelleIsAGap) {
  const std::string trace = Trace()
                                .raw({0, 0, 0, 0, 0, 0x80})
                                .raw({0x08, 0x3f, 0x00, 0x10, 0, 0})
                                .raw({0x84, 0x88})
                                .bytes;
  CaptureBuilder builder({{unit(0, UnitKind::kEtmV3, 0)}});
  EXPECT_THAT(decoded(builder.mmap(std::string(kToyPath), 0, kMappedSize).trace(trace)).gaps,
              ElementsAre("decoder-error"));
}

TEST(Decode, CountsThePacketsOfATc2BoardAsOpenCsdsListerDoes) {
  const char* corpus = std::getenv("AUXRIG_CORPUS");
  if (corpus == nullptr) GTEST_SKIP() << "AUXRIG_CORPUS is not set";
  Session session{{}, 1};
  for (std::uint32_t cpu = 0; cpu < 5; ++cpu) {
    session.units.push_back(cpu < 3 ? unit(cpu, UnitKind::kEtmV3, 0x10001860)
                                    : unit(cpu, UnitKind::kPtm, 0x10001000));
    session.units.back().trace_id_field = 0x10 + cpu;
  }
  const std::string trace = read_file(fs::path(corpus) / "tc2/cstrace.bin");
  Scene scene(CaptureBuilder(session).trace(trace, 0));
  EXPECT_EQ(Recorder(scene).totals.packets, 21576);
}

}  // namespace
}  // namespace auxrig::decode
