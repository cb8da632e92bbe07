// The signals that LAVA's test shell reads from a board's console.
#include <fmt/core.h>

#include "report/plain_text.hpp"
#include "report/writer.hpp"

namespace auxrig::report {
namespace {

using judge::Status;

constexpr std::string_view kIndent = "  ";

class Lava : public Writer {
 public:
  std::string begin(const Run& run) override {
    return run.results.empty() ? ""
                               : quoted_lines(software_text(run.results.front().used), kIndent);
  }

  std::string result(const judge::Result& result) override {
    return fmt::format(
        "<LAVA_SIGNAL_STARTTC {0}>\n{1}<LAVA_SIGNAL_ENDTC {0}>\n"
        "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID={0} RESULT={2}>\n",
        test_name(result),
        quoted_lines(fmt::format("{}\n{}", name(result.status), explanation(result)), kIndent),
        lava_result(result));
  }
};

}  // namespace

// LAVA has no expected failure, so a change in one must show as a change of result.
std::string_view lava_result(const judge::Result& result) {
  if (result.status == Status::kPass) return "pass";
  if (result.status == Status::kFlaky) return result.red ? "fail" : "pass";
  if (result.status == Status::kSkip || result.status == Status::kXfail) return "skip";
  return result.status == Status::kNotRun ? "unknown" : "fail";
}

std::unique_ptr<Writer> lava_writer() { return std::make_unique<Lava>(); }

}  // namespace auxrig::report
