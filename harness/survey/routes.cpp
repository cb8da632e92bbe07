#include "survey/routes.hpp"

#include <algorithm>

namespace auxrig::survey {
namespace {

const Device* own_trbe(const Survey& survey, const Device& source) {
  const auto found = std::ranges::find_if(survey.devices, [&](const Device& device) {
    return device.kind == "trbe" && device.cpu == source.cpu;
  });
  return found == survey.devices.end() ? nullptr : &*found;
}

// The kernel takes the first route that it meets, depth first, even if a later one is shorter.
void explore(const Survey& survey, Route& route, std::set<const Device*>& seen,
             std::vector<Route>& routes) {
  const Device& here = *route.back();
  if (stores_trace(here)) routes.push_back(route);
  for (const Connection& output : here.outputs) {
    const Device* const next = survey.device(output.to);
    if (next == nullptr || !seen.insert(next).second) continue;
    route.push_back(next);
    explore(survey, route, seen, routes);
    route.pop_back();
  }
}

}  // namespace

bool stores_trace(const Device& device) {
  return device.is_sink && device.kind != "tpiu" && device.kind != "dummy_sink";
}

std::vector<Route> routes_from(const Survey& survey, const Device& source) {
  std::vector<Route> routes;
  if (const Device* const trbe = own_trbe(survey, source)) routes.push_back({&source, trbe});
  Route route{&source};
  std::set<const Device*> seen{&source};
  explore(survey, route, seen, routes);
  std::ranges::stable_sort(routes, {}, &Route::size);
  return routes;
}

const Device* default_sink(const Survey& survey, const Device& source) {
  if (const Device* const trbe = own_trbe(survey, source)) return trbe;
  // Breadth first, since here the kernel does compare distances.
  std::vector<const Device*> queue{&source};
  const Device* buffer = nullptr;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Device& here = *queue[next];
    if (here.kind == "etr") return &here;
    if (buffer == nullptr && stores_trace(here)) buffer = &here;
    for (const Connection& output : here.outputs) {
      const Device* const device = survey.device(output.to);
      if (device != nullptr && std::ranges::count(queue, device) == 0) queue.push_back(device);
    }
  }
  return buffer;
}

}  // namespace auxrig::survey
