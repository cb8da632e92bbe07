// The decoder's resolution of speculation, on trace that is written by hand and not by the models.
#include <gmock/gmock.h>

#include <random>

#include "decode/recorder.hpp"

namespace auxrig::decode {
namespace {

using namespace fixtures;  // NOLINT(google-build-using-namespace)
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint8_t kDepth = 16;
constexpr std::uint8_t kCommit = 0x2d;
constexpr std::uint8_t kCancel = 0x2e;
constexpr std::uint8_t kCancelAndMispredict = 0x2f;
constexpr std::uint8_t kMispredict = 0x30;
constexpr std::uint8_t kMispredictOfE = 0x31;
constexpr std::uint8_t kCancelOneAndMispredict = 0x34;
constexpr std::uint8_t kCancelEAndTwoAndMispredict = 0x3b;

// COMMOPT is clear, so cycle count packets commit.
Recorder decoded(const Trace& trace, std::uint32_t depth = kDepth, const Options& options = {}) {
  capture::TraceUnit speculating = unit(0);
  speculating.idr8 = depth;
  speculating.idr0 &= ~(1U << 29);
  Scene scene(toy_capture({{speculating}}).trace(trace.bytes));
  return Recorder(scene, options);
}

// At `loop`, with nothing uncommitted.
Trace entered() { return Trace().start().enter().raw({kCommit, 3}); }
Trace& left(Trace& trace) { return trace.leave().raw({kCommit, 3}); }

Recorder::Lines plain(std::string_view path) { return decoded(Trace().run(path), 0).branches; }

TEST(Speculation, EachWayToCorrectAGuessGivesThePathThatRan) {
  // Each is one round that skips the call, whose atoms are N and E.
  const Trace ways[] = {
      Trace().atoms("E").raw({kMispredict}).atoms("E"),
      Trace().raw({kMispredictOfE}).atoms("E"),
      Trace().atoms("E").address(kEnd).raw({kMispredict}).atoms("E"),  // as with branch broadcast
      Trace().atoms("NNE").timestamp(5).address(kLeaf).raw({kCancelOneAndMispredict}),
      Trace().atoms("NNEE").raw({kCancelEAndTwoAndMispredict}),
      Trace().atoms("NN").exception(kIrq, kLeaf).trace_on(kMain).raw({kCancelAndMispredict, 1}),
      Trace().atoms("NEEN").context(kLeaf, capture::Tid{7}).raw({kCancel, 2}),
  };
  for (const Trace& way : ways) {
    SCOPED_TRACE(&way - ways);
    Trace trace = entered();
    trace.bytes += way.bytes;
    const Recorder run = decoded(left(trace.raw({kCommit, 2}).rounds("1").raw({kCommit, 5})));
    EXPECT_EQ(run.branches, plain("01"));
    EXPECT_EQ(run.calls, (Recorder::Calls{{{0, 100}, 1}}));
    EXPECT_THAT(run.exceptions, ElementsAre("call"));
    EXPECT_THAT(run.gaps, IsEmpty());
  }
}

TEST(Speculation, OnlyWhatIsCommittedRan) {
  const auto calls = [](const Trace& trace) { return decoded(trace).call_offsets.size(); };
  EXPECT_EQ(calls(entered().rounds("111")), 0);
  EXPECT_EQ(calls(entered().rounds("111").raw({kCommit, 10})), 2);
  EXPECT_EQ(calls(entered().rounds("11111")), 2);            // 9 of its 25 atoms are past the depth
  EXPECT_EQ(calls(entered().rounds("111").raw({0x1c})), 1);  // a cycle count that commits 4
  EXPECT_EQ(calls(entered().rounds("111").raw({0x0e, 15, 1})), 3);
  EXPECT_EQ(calls(entered().rounds("111").raw({0x0c, 0x91})), 2);  // 1 + 9
  EXPECT_EQ(calls(entered().rounds("111").raw({0x0d, 0x30})), 1);  // 16 - 15 + 3
}

TEST(Speculation, ADiscardNeedsNoSyncAfterIt) {
  Trace trace =
      entered().rounds("1").raw({0x00, 0x03}).trace_on(kLoop).rounds("0").raw({kCommit, 2});
  const Recorder run = decoded(left(trace));
  EXPECT_THAT(run.calls, IsEmpty());
  EXPECT_THAT(run.exceptions, ElementsAre("call"));
  EXPECT_THAT(run.gaps, IsEmpty());
}

TEST(Speculation, AFirstSyncMayHaveElementsInFlight) {
  Trace trace;
  trace.raw({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80}).raw({0x01, 0x05, 0x00, 4}).context(kLoop);
  trace.rounds("1").raw({kCommit, 4}).raw({kCancel, 5}).rounds("01").raw({kCommit, 7});
  const Recorder run = decoded(left(trace));
  EXPECT_EQ(run.call_offsets.size(), 1);
  EXPECT_THAT(run.gaps, IsEmpty());
}

TEST(Speculation, ResolvingTooMuchIsAnErrorUntilTheNextSync) {
  for (const Trace& wrong :
       {Trace().raw({kCommit, 1}), Trace().raw({kCancel, 1}), Trace().raw({kMispredict})}) {
    Trace trace = entered();
    trace.bytes += wrong.bytes;
    const Recorder run = decoded(left(trace.rounds("1s1").raw({kCommit, 5})));
    EXPECT_THAT(run.gaps, ElementsAre("decoder-error"));
    EXPECT_EQ(run.call_offsets.size(), 1);
  }
}

TEST(ReturnStack, AReturnToMissingCodeIsNotCorruption) {
  constexpr std::uint32_t kUsesReturnStack = 1 << 12;
  for (const bool through_missing_code : {true, false}) {
    Trace trace = Trace().start().enter();
    if (through_missing_code) trace.address(0x10'0000).atoms("E");
    trace.address(kLeaf).atoms("EE").rounds("s1").leave();
    Scene scene(
        toy_capture({{unit(0, capture::UnitKind::kEte, kTracesContextId | kUsesReturnStack)}})
            .trace(trace.bytes));
    const Recorder run(scene);
    EXPECT_EQ(run.gaps.back(), through_missing_code ? "missing-image" : "decoder-error");
    EXPECT_EQ(run.call_offsets.size(), 1 + !through_missing_code);
  }
}

Trace random_guesses(std::mt19937& random, bool syncs, std::string& path) {
  Trace trace = entered();
  for (std::uint64_t round = 1; round < 400; ++round) {
    const std::uint8_t wrong = random() % 8;
    trace.atoms("E").atoms(std::string(wrong, 'N')).timestamp(round);
    trace.raw({kCancelAndMispredict, wrong});
    const bool calls = random() % 2;
    if (calls) trace.atoms("NEE").address(kAfterCall);
    trace.atoms("E").raw({kCommit, static_cast<std::uint8_t>(calls ? 5 : 2)});
    path += calls ? '1' : '0';
    if (syncs && random() % 8 == 0) trace.rounds("s");
  }
  return left(trace);
}

TEST(Speculation, SlicesChangeNothingAndCorruptionIsNeverFatal) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    std::string path;
    Trace trace = random_guesses(random, seed % 2, path);
    const Options sliced{.jobs = 2, .slice_bytes = 100 + 37 * seed};
    const Recorder whole = decoded(trace);
    EXPECT_EQ(whole.branches, plain(path));
    EXPECT_EQ(decoded(trace, kDepth, sliced).streams, whole.streams);

    for (int n = 0; n < 200; ++n)
      trace.bytes[random() % trace.bytes.size()] = static_cast<char>(random());
    EXPECT_THAT(decoded(trace, kDepth, sliced).gaps, testing::Not(IsEmpty()));
  }
}

}  // namespace
}  // namespace auxrig::decode
