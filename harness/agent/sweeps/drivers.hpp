// The trace drivers as modules: taking them out, putting them back, and what sysfs shows of that.
#pragma once

#include "agent/sweeps/devices.hpp"
#include "agent/sweeps/sweep.hpp"

namespace auxrig::agent {

using Modules = std::vector<std::string>;

// Long enough for deferred probes, released paths and RCU's callbacks.
void settle();

Modules loaded_drivers();  // in the order that they were loaded

// Those that must go before the module can.
Modules users_of(const std::string& module, const Modules& all);

void unload(Sweep& sweep, const std::string& module);  // and its users
void unload_all(Sweep& sweep);
void load_all(Sweep& sweep, const Modules& modules);

// The folders in sysfs of the module's drivers, and of the devices that one is bound to.
std::vector<fs::path> drivers_of(const std::string& module);
std::vector<fs::path> devices_of(const fs::path& driver);

// Says how far a short session through sysfs gets.
std::string sysfs_session(const Route& route);

// Tries a short session on each PMU and into each sink, where any may be refused.
void try_what_is_left(Sweep& sweep, const std::string& when);

// Each change is told once, after the deed that first shows it.
class Topology {
 public:
  explicit Topology(Sweep& sweep) : sweep_(sweep) {}

  void check(const std::string& deed);

 private:
  void tell(const std::string& fact, const std::string& message);

  Sweep& sweep_;
  const std::set<std::string> at_first_ = topology();
  std::set<std::string> told_;
};

}  // namespace auxrig::agent
