#include <gmock/gmock.h>

#include "judge/blame.hpp"
#include "judge/known_failures.hpp"

namespace auxrig::judge {
namespace {

std::string blame_for(const std::vector<Evidence>& evidence) {
  Findings findings;
  for (const Evidence one : evidence) findings.push_back({.evidence = one});
  return assign_blame(findings).value_or(Blame{"none"}).stage;
}

TEST(Blame, PerfsDecoderIsBlamedOnlyForACaptureThatIsRight) {
  EXPECT_EQ(blame_for({Evidence::kDecoder}), "perf-decode");
  EXPECT_EQ(blame_for({Evidence::kDecoder, Evidence::kSession}), "unknown");
}

TEST(Blame, AKernelWarningOutranksWhatFollowsFromIt) {
  EXPECT_EQ(blame_for({Evidence::kSession, Evidence::kRecorder, Evidence::kKernel}), "kernel");
}

TEST(Blame, NobodyIsBlamedForARunThatTestedNothing) {
  EXPECT_EQ(blame_for({Evidence::kInconclusive}), "none");
}

const Finding kWarning{"kernel-warning", Evidence::kKernel, "WARNING in enable_sink"};
const Finding kMissing{"missing-walk", Evidence::kSession, "the capture lacks a walk"};

Result verdict(const std::string& stock_kernel, const Findings& findings,
               const std::string& name = "a.b") {
  const KnownFailure bug{.name = "bug",
                         .signature = {{{"kernel-warning"}, {"enable_sink"}}},
                         .consequences = {{{"missing-walk"}, {""}}},
                         .fails = {{.on = {"old"}, .results = {"a.*"}}},
                         .may_fail = {"c.*"}};
  const bool failed = !findings.empty();
  Result result{.name = name,
                .status = failed ? Status::kFail : Status::kPass,
                .red = failed,
                .findings = findings};
  apply_known_failures(
      {bug}, {.name = name, .software = {.stock_kernel = stock_kernel, .stock_perf = "old"}},
      result);
  return result;
}

TEST(KnownFailure, ExcusesItsSignatureOnItsKernelAndOnAUsersOwn) {
  for (const char* kernel : {"old", ""}) {
    const Result result = verdict(kernel, {kWarning, kMissing});
    EXPECT_EQ(result.status, Status::kXfail);
    EXPECT_FALSE(result.red);
  }
  EXPECT_EQ(verdict("old", {kWarning}, "c.d").status, Status::kXfail);
}

TEST(KnownFailure, ExcusesNothingElse) {
  const Finding another{"kernel-warning", Evidence::kKernel, "WARNING in update_buffer"};
  EXPECT_EQ(verdict("old", {kMissing}).status, Status::kFail);
  EXPECT_EQ(verdict("old", {another}).status, Status::kFail);
  EXPECT_EQ(verdict("old", {kWarning, another}).status, Status::kFail);
  EXPECT_EQ(verdict("old", {kWarning}, "x.y").status, Status::kFail);
  EXPECT_EQ(verdict("new", {kWarning}).status, Status::kFail);
}

TEST(KnownFailure, WhatItLeavesUnexplainedDecidesTheBlame) {
  const Result result =
      verdict("old", {kWarning, {"perf-script", Evidence::kDecoder, "it crashed"}});
  EXPECT_EQ(result.blame.value_or(Blame{}).stage, "perf-decode");
  EXPECT_EQ(result.findings.front().check, "perf-script");
}

TEST(KnownFailure, ItsAbsenceIsRedOnlyOnTheStockKernelThatItNames) {
  EXPECT_EQ(verdict("old", {}).status, Status::kXpass);
  EXPECT_TRUE(verdict("old", {}).red);
  EXPECT_EQ(verdict("", {}).status, Status::kXpass);
  EXPECT_FALSE(verdict("", {}).red);
  EXPECT_EQ(verdict("new", {}).status, Status::kPass);
  EXPECT_EQ(verdict("old", {}, "c.d").status, Status::kPass);
}

}  // namespace
}  // namespace auxrig::judge
