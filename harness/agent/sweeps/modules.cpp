// Unloads and loads the drivers, in several orders and while they are in use, and takes their
// devices from them.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "agent/names.hpp"
#include "agent/sweeps/drivers.hpp"
#include "agent/sweeps/perf_event.hpp"

namespace auxrig::agent {
namespace {

// Whatever is in use must refuse to go, or go without harm.
void try_unloading_in_use(Sweep& sweep, const Modules& modules, const std::string& when,
                          const std::function<void()>& go_on) {
  for (auto module = modules.rbegin(); module != modules.rend(); ++module) {
    if (sweep.takes(*module))
      sweep.answer("unloading " + *module + when, unload_module(*module, false));
  }
  go_on();
  load_all(sweep, modules);
}

void try_uses(Sweep& sweep, const Modules& modules) {
  if (const std::vector<Route> routes = sysfs_routes();
      !routes.empty() && sweep.takes("under-sysfs")) {
    const Route& route = routes.back();
    sweep.must_work("enabling " + route.source.name, route.start());
    try_unloading_in_use(sweep, modules, " under sysfs", [&] {
      route.make_trace();
      route.stop();
    });
  }
  if (const std::vector<Route> routes = sysfs_routes();
      !routes.empty() && sweep.takes("while-read")) {
    routes.back().start();
    routes.back().make_trace();
    routes.back().stop();
    ScopedFd reader(open(routes.back().sink.node().c_str(), O_RDONLY | O_CLOEXEC));
    try_unloading_in_use(sweep, modules, " while a sink is being read", [&] {
      char byte = 0;
      sweep.answer("reading on", read(reader.get(), &byte, 1) < 0 ? errno : 0);
      reader.close();
    });
  }
  for (std::size_t index = 0; index < aux_pmus().size() && sweep.takes("with-event"); ++index) {
    const AuxPmu pmu = aux_pmus()[index];
    std::optional<PerfEvent> event = pmu.open(pmu.attributes());
    try_unloading_in_use(sweep, modules, " with an open event of " + pmu.name, [&] {
      sweep.answer("mapping that event of " + pmu.name, event->map_aux(pmu.aux_size));
      pmu.run(*event);
      event.reset();
    });
  }
}

// The PCI devices that the PMUs offer to watch.
std::set<std::string> pci_filters() {
  std::set<std::string> filters;
  for (const AuxPmu& pmu : aux_pmus()) {
    for (const char* kind : {"requester_filters", "root_port_filters"}) {
      for (const std::string& name : pmu.sysfs.list(kind)) {
        if (name != "multiselect") filters.insert(name);
      }
    }
  }
  return filters;
}

void try_replugging(Sweep& sweep) {
  constexpr unsigned kUpdateMicroseconds = 500'000;  // PTT follows the bus from a delayed work
  const std::set<std::string> at_first = pci_filters();
  for (const std::string& name : at_first) {
    const fs::path device = "/sys/bus/pci/devices/" + name;
    if (fs::exists(device / "pci_bus")) continue;  // a port would come back with other bus numbers
    if (!sweep.must_work("removing " + name, write_setting(device / "remove", "1"))) continue;
    usleep(kUpdateMicroseconds);
    std::set<std::string> left = at_first;
    std::erase_if(left,
                  [&](const std::string& one) { return !fs::exists(device.parent_path() / one); });
    if (pci_filters() != left) sweep.wrong("the filters do not follow the removal of " + name);
    try_what_is_left(sweep, "without " + name);
    sweep.must_work("rescanning the PCI bus", write_setting("/sys/bus/pci/rescan", "1"));
    usleep(kUpdateMicroseconds);
    if (pci_filters() != at_first) sweep.wrong("the filters do not follow the return of " + name);
  }
}

}  // namespace

void sweep_modules(Sweep& sweep) {
  const Modules modules = loaded_drivers();
  Topology before(sweep);
  if (sweep.contended) {
    try_unloading_in_use(sweep, modules, " under perf", [] {});
    return before.check("unloading under perf");
  }
  for (const std::string& module : modules) {
    if (!sweep.takes(module)) continue;
    unload(sweep, module);
    try_what_is_left(sweep, "without " + module);
    load_all(sweep, modules);
    before.check("reloading " + module);
  }
  if (sweep.takes("backwards")) {
    // Sinks first and sources last, where the board has them the other way round.
    Modules backwards = modules;
    const auto is_needed = [&](const std::string& module) {
      return !users_of(module, modules).empty();
    };
    std::reverse(std::stable_partition(backwards.begin(), backwards.end(), is_needed),
                 backwards.end());
    unload_all(sweep);
    load_all(sweep, backwards);
    before.check("loading the drivers backwards");
  }
  try_uses(sweep, modules);
  before.check("unloading drivers that are in use");
}

void sweep_bindings(Sweep& sweep) {
  Topology before(sweep);
  for (const std::string& module : loaded_drivers()) {
    for (const fs::path& driver : drivers_of(module)) {
      const bool unbinds = fs::exists(driver / "unbind");
      sweep.answer("unbinding from " + driver.filename().string(),
                   unbinds ? "offered" : "not offered");
      for (const fs::path& device : unbinds ? devices_of(driver) : std::vector<fs::path>{}) {
        const std::string name = device.filename();
        if (!sweep.must_work("unbinding " + name, write_setting(driver / "unbind", name))) continue;
        try_what_is_left(sweep, "without " + name);
        settle();
        sweep.must_work("binding " + name, write_setting(driver / "bind", name));
        before.check("binding " + name + " again");
      }
    }
  }
  if (sweep.takes("replug")) try_replugging(sweep);
}

}  // namespace auxrig::agent
