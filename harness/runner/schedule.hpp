// Which jobs a machine takes, in what order, and how long they have yet to go.
#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "report/terminal.hpp"
#include "runner/catalogue.hpp"

namespace auxrig::runner {

// Every machine that is given the same jobs splits them alike, into parts of about equal length.
// `index` counts from 1.
std::vector<Job> shard_of(std::vector<Job> jobs, unsigned index, unsigned count);

// In seconds on an idle machine, roughly. Only the ratios matter.
double cost_of(const runfolder::Case& planned);

// Scales the costs of the jobs that are left by the time that the finished ones took.
class Forecast {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit Forecast(unsigned workers) : workers_(workers) {}

  void expect(const runfolder::Case& planned) { waiting_ += cost_of(planned); }
  void begin(const runfolder::Case& planned, Time now);
  void end(const runfolder::Case& planned, Time now);

  // Fills in what is running, and the time left.
  void tell(report::Tally& tally, Time now) const;

 private:
  struct Running {
    double cost;
    Time began;
  };

  unsigned workers_;
  double waiting_ = 0;
  double finished_cost_ = 0;
  double finished_seconds_ = 0;
  std::map<std::string, Running> running_;
};

}  // namespace auxrig::runner
