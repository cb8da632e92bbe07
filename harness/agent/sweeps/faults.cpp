#include "agent/sweeps/faults.hpp"

#include <fmt/format.h>

#include "agent/names.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::agent {
namespace {

fs::path parameter(const char* name) {
  return fs::path("/sys/module") / runfolder::kFaultDriver / "parameters" / name;
}

std::map<std::string, std::string> clock_counts() {
  std::map<std::string, std::string> counts;
  for (const fs::path& clock : entries_of("/sys/kernel/debug/clk")) {
    if (clock.filename().native().starts_with("gate-"))
      counts[clock.filename()] = text_of(clock / "clk_prepare_count");
  }
  return counts;
}

}  // namespace

Faults::Faults(Sweep& sweep) : sweep_(sweep) {
  unload_all(sweep);
  clocks_ = clock_counts();
  if (const int error = load_module(std::string(runfolder::kFaultDriver))) {
    throw CannotRun(fmt::format("cannot load {}: {}", runfolder::kFaultDriver, outcome_of(error)));
  }
  load_all(sweep, modules);
}

void Faults::choose_callers() {
  const runfolder::Step& step = sweep_.step;
  write_setting(parameter("spared"), fmt::format(" {} ", fmt::join(step.except, " ")));
  if (!step.only.empty())
    write_setting(parameter("only"), fmt::format(" {} ", fmt::join(step.only, " ")));
}

void Faults::fail_each_call(const std::string& title, const std::function<std::string()>& deed,
                            const std::function<void()>& undo) {
  const Provocation provocation;
  for (const char* nth : {"1", "2"}) {
    for (bool failed = true; failed;) {
      write_setting(parameter("arm"), nth);
      const std::string outcome = deed();
      write_setting(parameter("arm"), "0");
      const std::string call = text_of(parameter("failed"));
      failed = !call.empty();
      if (failed)
        sweep_.answer(fmt::format("{} with a failed {}", title, call.substr(0, call.find('+'))),
                      outcome);
      if (undo) undo();
    }
  }
}

void Faults::without(const fs::path& property, const std::function<void()>& deed) {
  const fs::path in_tree = "/" / property.lexically_relative("/sys/firmware/devicetree/base");
  const std::string words = in_tree.parent_path().string() + ' ' + in_tree.filename().string();
  if (const int error = write_setting(parameter("hide"), words)) {
    throw CannotRun(fmt::format("cannot hide {}: {}", words, outcome_of(error)));
  }
  deed();
  write_setting(parameter("hide"), "nothing");
}

void Faults::check_leaks(const std::string& deed) {
  unload_all(sweep_);
  const std::string sites = text_of(parameter("leaks"));
  for (const std::string_view site : split(sites, '\n')) {
    sweep_.leaked(fmt::format("after {}, memory from {} is never freed", deed, site));
  }
  for (const TraceDevice& device : all_devices())
    sweep_.leaked(device.name + " outlives its driver");
  for (const auto& [clock, count] : clock_counts()) {
    if (std::exchange(clocks_[clock], count) == count) continue;
    sweep_.leaked(fmt::format("after {}, the clock {} is left on", deed, clock));
  }
  load_all(sweep_, modules);
  topology_.check(deed);
}

}  // namespace auxrig::agent
