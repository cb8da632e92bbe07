#include "agent/sweeps/drivers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "agent/names.hpp"
#include "agent/sweeps/perf_event.hpp"
#include "os/text.hpp"

namespace auxrig::agent {

void settle() { usleep(60'000); }

Modules loaded_drivers() {
  Modules modules;
  const std::string list = text_of("/proc/modules");
  for (const std::string_view line : split(list, '\n')) {
    const std::string_view name = line.substr(0, line.find(' '));
    if (is_trace_module(name)) modules.emplace(modules.begin(), name);
  }
  return modules;
}

Modules users_of(const std::string& module, const Modules& all) {
  Modules users;
  for (const std::string& other : all) {
    if (fs::exists(fs::path("/sys/module") / module / "holders" / other)) users.push_back(other);
  }
  return users;
}

void unload(Sweep& sweep, const std::string& module) {
  for (const std::string& user : users_of(module, loaded_drivers())) unload(sweep, user);
  if (is_loaded(module)) sweep.must_work("unloading " + module, unload_module(module, true));
}

void unload_all(Sweep& sweep) {
  for (const std::string& module : loaded_drivers()) unload(sweep, module);
  settle();
}

// A module whose symbols are not there yet is tried again after the rest.
void load_all(Sweep& sweep, const Modules& modules) {
  {
    const Provocation provocation;
    for (const std::string& module : modules) load_module(module);
  }
  for (const std::string& module : modules)
    sweep.must_work("loading " + module, load_module(module));
  settle();
}

std::vector<fs::path> drivers_of(const std::string& module) {
  return entries_of(fs::path("/sys/module") / module / "drivers");
}

std::vector<fs::path> devices_of(const fs::path& driver) {
  std::vector<fs::path> devices;
  for (const fs::path& link : entries_of(driver)) {
    if (fs::is_symlink(link) && link.filename() != "module") devices.push_back(fs::canonical(link));
  }
  return devices;
}

std::string sysfs_session(const Route& route) {
  if (const int error = route.start()) return "enabling gives " + outcome_of(error);
  route.make_trace();
  route.stop();
  std::string trace;
  return "reading gives " + outcome_of(read_trace(route.sink, trace));
}

void try_what_is_left(Sweep& sweep, const std::string& when) {
  const Provocation provocation;
  for (const AuxPmu& pmu : aux_pmus()) {
    sweep.answer(pmu.name + ' ' + when, pmu.short_session(pmu.attributes()));
  }
  for (const Route& route : sysfs_routes()) sysfs_session(route);
}

void Topology::check(const std::string& deed) {
  std::string names;
  for (const TraceDevice& device : all_devices()) names += device.name + ' ';
  sweep_.answer("the devices after " + deed, names);
  const std::set<std::string> now = topology();
  for (const std::string& fact : at_first_) {
    if (!now.contains(fact)) tell(fact, fmt::format("after {}, sysfs lacks '{}'", deed, fact));
  }
  for (const std::string& fact : now) {
    if (!at_first_.contains(fact))
      tell(fact, fmt::format("after {}, sysfs has gained '{}'", deed, fact));
  }
}

void Topology::tell(const std::string& fact, const std::string& message) {
  if (told_.insert(fact).second) sweep_.wrong(message);
}

}  // namespace auxrig::agent
