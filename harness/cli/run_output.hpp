// What run, judge and report print, and the exit code that they end with.
#pragma once

#include <chrono>
#include <memory>

#include "cli/commands.hpp"
#include "report/writer.hpp"
#include "runner/suite.hpp"

namespace auxrig::cli {

struct OutputChoice {
  report::Style style;
  fs::path file;          // in place of standard output
  fs::path expectations;  // a new file for the run's failures, as known ones
  bool bisect = false;
};

class RunOutput {
 public:
  // With `live`, people see on standard error how a run is going. Throws BadInput.
  RunOutput(OutputChoice choice, bool live);
  RunOutput(const RunOutput&) = delete;
  RunOutput& operator=(const RunOutput&) = delete;
  ~RunOutput() { clear_tally(); }

  runner::Observer observer();
  Exit conclude(const runner::Outcome& outcome);

 private:
  void show(const judge::Result& result);
  void show(const report::Tally& tally);
  void print(std::string_view text);
  void clear_tally();

  OutputChoice choice_;
  bool live_;
  std::unique_ptr<report::Writer> writer_;
  std::string for_file_;
  bool tally_shown_ = false;
  std::chrono::steady_clock::time_point last_tally_ = std::chrono::steady_clock::now();
};

}  // namespace auxrig::cli
