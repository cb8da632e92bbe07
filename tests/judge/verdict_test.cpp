// From findings to blame, and what a known failure may and may not excuse.
#include <gmock/gmock.h>

#include "judge/checks/table.hpp"
#include "judge/checks/view.hpp"
#include "judge/verdict/blame.hpp"
#include "judge/verdict/known_failures.hpp"
#include "runfolder/pmus.hpp"

namespace auxrig::judge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string blame_among(const std::vector<Fault>& faults) {
  Findings findings;
  for (const Fault one : faults) findings.push_back({.fault = one});
  return assign_blame(findings).value_or(Blame{"none"}).stage;
}

TEST(Blame, PerfsDecoderIsBlamedOnlyForACaptureThatIsRight) {
  EXPECT_EQ(blame_among({Fault::kDecoder}), "perf-decode");
  EXPECT_EQ(blame_among({Fault::kDecoder, Fault::kSession}), "unknown");
}

TEST(Blame, AKernelWarningOutranksWhatFollowsFromIt) {
  EXPECT_EQ(blame_among({Fault::kSession, Fault::kRecorder, Fault::kKernel}), "kernel");
}

TEST(Blame, NobodyIsBlamedForARunThatTestedNothing) {
  EXPECT_EQ(blame_among({Fault::kNone}), "none");
}

TEST(Table, EachCheckHasOneEntryAndEachViewHasACheck) {
  for (const Check& check : all_checks()) EXPECT_EQ(find_check(check.name), &check) << check.name;
  for (const runfolder::PmuKind& pmu : runfolder::kPmuKinds) {
    for (const std::string_view view : pmu.views)
      EXPECT_NE(find_check("perf-" + std::string(view)), nullptr) << view;
  }
}

TEST(Versions, AStableFixEndsTheBugOnlyInItsOwnSeries) {
  const Versions versions{{6, 1}, {{6, 16}, {6, 12, 40}}};
  const auto has = [&](const char* text) { return versions.contain(Version::parse(text).value()); };
  for (const char* text : {"6.1.176-1", "6.12.39", "6.13.0-rc2+", "6.15.99"})
    EXPECT_TRUE(has(text));
  for (const char* text : {"5.19", "6.12.95-1~bpo12+1", "6.16", "7.0"}) EXPECT_FALSE(has(text));
  EXPECT_FALSE(Version::parse("sha256:6.1"));
}

Finding warning_in(const char* function, const char* text = "WARNING") {
  Finding finding = CheckId("kernel-warning").finding(text, "called from enable_sink");
  finding.function = function;
  return finding;
}

Finding missing_on(const char* cpus, std::uint64_t walks = 1, const char* session = "") {
  Finding finding = CheckId("missing-walk").finding("the capture lacks a walk");
  finding.cpus = parse_cpu_list(cpus);
  finding.cases = walks;
  finding.session = session;
  return finding;
}

// A bug of 6.1 to 6.3 in per-thread sessions, on a board with a sink for each of two CPUs.
class KnownFailureTest : public testing::Test {
 protected:
  KnownFailureTest() {
    planned_.plan.record_options = {"--per-thread"};
    planned_.machine.cpus[Cpu{0}] = {.sink = "etr0", .sinks = {"etr0"}};
    planned_.machine.cpus[Cpu{1}] = {.sink = "etr1", .sinks = {"etr1"}};
  }

  Result verdict(const Findings& findings) {
    const bool failed = !findings.empty();
    Result result{.status = failed ? Status::kFail : Status::kPass,
                  .red = failed,
                  .findings = findings,
                  .checks = checks_};
    apply_known_failures({bug_}, planned_, result);
    return result;
  }
  Status status(const Findings& findings) { return verdict(findings).status; }

  const Finding warning_ = warning_in("enable_sink");
  KnownFailure bug_{.name = "bug",
                    .versions = Versions{{6, 1}, {{6, 4}}},
                    .preconditions = {&*std::ranges::find(all_preconditions(), "per-thread",
                                                          &Precondition::name)},
                    .signature = {{{"kernel-warning", "trace-discarded"}, {""}, {}, "enable_sink"}},
                    .consequences = {{.checks = {"missing-walk"}, .says = {""}, .most = 2}},
                    .fails = {{.on = {"old"}, .results = {"a.*"}}},
                    .may_fail = {"c.*"}};
  runfolder::Case planned_{.name = "a.b",
                           .software = {.stock_kernel = "old", .kernel_version = "6.1.9"}};
  std::vector<CheckOutcome> checks_;
};

TEST_F(KnownFailureTest, ExcusesItsOwnFindingsInAnyBuildOfAVersionThatHasIt) {
  EXPECT_EQ(status({warning_, missing_on("0")}), Status::kXfail);
  planned_.name = "c.d";
  planned_.software = {.kernel_version = "6.3.0-rc1+"};
  EXPECT_EQ(status({warning_}), Status::kXfail);
}

TEST_F(KnownFailureTest, LapsesWithItsVersionsAndSaysSo) {
  for (const char* version : {"6.4", "6.12.95", "5.15", "unknown"}) {
    planned_.software = {.kernel_version = version};
    const Result result = verdict({warning_});
    EXPECT_EQ(result.status, Status::kFail) << version;
    EXPECT_THAT(result.notes,
                ElementsAre(HasSubstr("bug, but that is known from 6.1, fixed in 6.4")));
    EXPECT_EQ(status({}), Status::kPass);
  }
}

TEST_F(KnownFailureTest, WithNoVersionsItHoldsOnlyForTheStockThatItNames) {
  bug_.versions.reset();
  EXPECT_EQ(status({warning_}), Status::kXfail);
  planned_.software.stock_kernel.clear();
  EXPECT_EQ(status({warning_}), Status::kFail);
}

TEST_F(KnownFailureTest, NeedsItsPreconditions) {
  planned_.plan.record_options.clear();
  EXPECT_EQ(status({warning_}), Status::kFail);
  EXPECT_EQ(status({}), Status::kPass);
}

TEST_F(KnownFailureTest, CoversNoOtherWarning) {
  EXPECT_EQ(status({missing_on("0")}), Status::kFail);
  EXPECT_EQ(status({warning_in("callee")}), Status::kFail);
  EXPECT_EQ(status({warning_, warning_in("enable_sink", "WARNING at another line")}),
            Status::kFail);
}

TEST_F(KnownFailureTest, ItsConsequencesAreBoundedInNumberSinkAndSession) {
  Finding discard = CheckId("trace-discarded").finding("unread");
  discard.devices = {"etr0"};
  discard.session = "";
  planned_.sessions["other"].plan = planned_.plan;
  EXPECT_EQ(status({discard, missing_on("0", 2)}), Status::kXfail);
  EXPECT_EQ(status({discard, missing_on("0", 3)}), Status::kFail);
  EXPECT_EQ(status({discard, missing_on("0-1")}), Status::kFail);
  EXPECT_EQ(status({discard, missing_on("0", 1, "other")}), Status::kFail);
}

TEST_F(KnownFailureTest, AScenarioThatItDoesNotCoverFailsAndPointsToIt) {
  planned_.name = "mine";
  const Result result = verdict({warning_});
  EXPECT_EQ(result.status, Status::kFail);
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("auxrig explain bug")));
}

TEST_F(KnownFailureTest, WhatItLeavesUnexplainedDecidesStatusAndBlame) {
  const Result result = verdict({warning_, CheckId("perf-script").finding("it crashed")});
  EXPECT_EQ(result.blame.value_or(Blame{}).stage, "perf-decode");
  EXPECT_EQ(result.findings.front().check, "perf-script");
  EXPECT_EQ(status({warning_, CheckId("unreadable-evidence").finding("gone")}), Status::kError);
}

TEST_F(KnownFailureTest, ItsAbsenceIsRedOnlyOnTheStockKernelThatItNames) {
  EXPECT_EQ(status({}), Status::kXpass);
  EXPECT_TRUE(verdict({}).red);
  planned_.software.stock_kernel.clear();
  EXPECT_EQ(status({}), Status::kXpass);
  EXPECT_FALSE(verdict({}).red);
  planned_.name = "c.d";
  EXPECT_EQ(status({}), Status::kPass);
}

TEST_F(KnownFailureTest, ItsConsequencesSufficeOnlyWhereItSaysSoAndARealBoardIsBlind) {
  const Findings lost{missing_on("0")};
  planned_.machine.emulated = false;
  checks_ = {{"kernel-warning", CheckOutcome::Kind::kNotRun}};
  EXPECT_EQ(status(lost), Status::kFail);
  bug_.consequences_suffice = true;
  EXPECT_EQ(status(lost), Status::kXfail);
  EXPECT_EQ(status({missing_on("0", 3)}), Status::kFail);
  bug_.fails[0].intermittent = true;
  EXPECT_EQ(status(lost), Status::kError);
  planned_.machine.emulated = true;
  EXPECT_EQ(status(lost), Status::kFail);
  planned_.machine.emulated = false;
  checks_ = {};
  EXPECT_EQ(status(lost), Status::kFail);
}

TEST_F(KnownFailureTest, HasNotGoneIfNoCheckLookedForIt) {
  checks_ = {{"kernel-warning", CheckOutcome::Kind::kNotRun},
             {"trace-discarded", CheckOutcome::Kind::kNotRun}};
  EXPECT_EQ(status({}), Status::kPass);
}

}  // namespace
}  // namespace auxrig::judge
