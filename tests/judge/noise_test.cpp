// The judge's view of walks that a noisy board has torn.
#include <gmock/gmock.h>

#include "decode/toy.hpp"
#include "judge/checks/coresight/parts.hpp"

namespace auxrig::judge {
namespace {

using decode::GapCause;
using testing::ElementsAre;
using testing::IsEmpty;
using Words = std::vector<std::string>;

constexpr int kPlaces = 12;
constexpr Cpu kCpu{1};
constexpr decode::Tid kTid{100};

// One of the toy program's first instructions.
decode::Location place(int n) {
  static const TempDir folder;
  static const decode::Image image = [] {
    write_file(folder.path() / "toy", fixtures::toy_elf());
    return decode::Image(folder.path() / "toy", "/bin/toy");
  }();
  const std::uint64_t address = fixtures::kMain + std::uint64_t{4} * n;
  return {address, &image, address};
}

// A letter is a branch, and '|' a gap. A walk starts with '<' and ends with '>'.
inspect::Window window(std::string_view text, Cpu cpu = kCpu, decode::Tid tid = kTid,
                       GapCause cause = GapCause::kOverflow) {
  const decode::Origin origin{.cpu = cpu, .tid = tid};
  inspect::Window made{origin, origin, text.starts_with('<'), text.ends_with('>')};
  std::vector<inspect::Step> steps;
  for (const char letter : text) {
    if (letter == '|') {
      made.gaps.push_back({steps.size(), origin, {cause}});
    } else {
      steps.push_back({origin, {place(letter / kPlaces), place(letter % kPlaces)}});
    }
  }
  made.hold(inspect::share(steps));
  return made;
}

// What is wrong, given that the two walks `first` and "<uvwxyz>" ran.
Words faults(std::vector<inspect::Window> windows, const CpuSet& blind_cpus = {},
             std::string_view first = "<abcdef>") {
  const inspect::Window ran[] = {window(first), window("<uvwxyz>")};
  std::vector<ExpectedWalk> walks(2);
  for (std::size_t n = 0; n < walks.size(); ++n) {
    walks[n].walk.cpu = kCpu;

    walks[n].tid = kTid;
    walks[n].path = ran[n].steps;
  }
  Sheet sheet;
  const Windows whole = sift_noise(windows, blind_cpus, walks, sheet);
  Words checks;
  for (const Finding& finding : sheet.findings()) checks.push_back(finding.check);
  for (const Mismatch& mismatch : compare_walks(walks, whole).mismatches) {
    checks.emplace_back(mismatch.kind == Mismatch::Kind::kMissing ? "missing" : "mismatch");
  }
  return checks;
}

inspect::Window second() { return window("<uvwxyz>"); }

TEST(Noise, ExactPiecesStandForTheirWalk) {
  for (const char* torn : {"<abcdef>", "<ab|ef>", "<a|cd|f>", "<abc|", "|def>", "<abc|def>"}) {
    EXPECT_THAT(faults({window(torn), second()}), IsEmpty()) << torn;
  }
  EXPECT_THAT(faults({window("<ab|unjudged|yz>")}), IsEmpty());
}

TEST(Noise, AWrongBranchInAnyPieceFails) {
  for (const char* torn :
       {"<aX|ef>", "<ab|Xf>", "<a|cX|f>", "<aXc|", "|dXf>", "<abcd|cdef>", "<a|d|c|f>"}) {
    EXPECT_THAT(faults({window(torn), second()}, {kCpu}), testing::Contains("false-piece")) << torn;
  }
  EXPECT_THAT(faults({window("<abXdef>"), second()}, {kCpu}), ElementsAre("mismatch"));
}

TEST(Noise, PiecesMustBeOnTheirCpuAndThreadAndComeOnce) {
  for (const inspect::Window& stray :
       {window("<ab|ef>", Cpu{0}), window("<ab|ef>", kCpu, decode::Tid{7}), window("<uv|yz>")}) {
    EXPECT_THAT(faults({stray, second()}), ElementsAre("false-piece", "missing"));
  }
}

TEST(Noise, OfWalksWithOneSeedTheTornOneIsLost) {
  for (std::size_t torn = 0; torn < 3; ++torn) {
    const inspect::Window ran = window("<abcdef>");
    std::vector<ExpectedWalk> walks(3, {.walk = {.cpu = kCpu}, .tid = kTid, .path = ran.steps});
    std::vector<inspect::Window> windows;
    for (std::size_t n = 0; n < walks.size(); ++n) {
      windows.push_back(window(n == torn ? "<ab|ef>" : "<abcdef>"));
      windows.back().first.file_offset = n;
    }
    Sheet sheet;
    sift_noise(windows, {}, walks, sheet);
    for (std::size_t n = 0; n < walks.size(); ++n)
      EXPECT_EQ(walks[n].fate == Fate::kLost, n == torn);
  }
}

TEST(Noise, OnlyLossExcusesAGap) {
  EXPECT_THAT(faults({window("<ab|ef>", kCpu, kTid, GapCause::kUnsynchronised), second()}),
              IsEmpty());
  EXPECT_THAT(faults({window("<ab|ef>", kCpu, kTid, GapCause::kMissingData), second()}),
              ElementsAre("mismatch"));
}

TEST(Noise, OneBranchDoesNotStandForAWalk) {
  constexpr std::string_view kLong = "<abcdefghijklmnopqrst>";
  EXPECT_THAT(faults({window("<|"), second()}, {}, kLong), ElementsAre("flagged-loss"));
  EXPECT_THAT(faults({window("<abc|"), second()}, {}, kLong), IsEmpty());
}

TEST(Noise, AWalkThatIsLostAltogetherNeverPasses) {
  EXPECT_THAT(faults({second()}, {Cpu{0}}), ElementsAre("missing"));
  EXPECT_THAT(faults({second()}, {kCpu}), ElementsAre("flagged-loss"));
}

}  // namespace
}  // namespace auxrig::judge
