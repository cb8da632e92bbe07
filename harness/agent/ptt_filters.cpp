#include "agent/ptt_filters.hpp"

#include <fmt/core.h>

#include <map>

#include "agent/names.hpp"
#include "board/hisilicon/ptt_script.hpp"
#include "os/text.hpp"

namespace auxrig::agent {
namespace {

using Filters = std::vector<unsigned long>;

// In the order of their PCI addresses.
Filters listed_in(const fs::path& folder) {
  Filters filters;
  for (const fs::path& file : entries_of(folder)) {
    if (file.filename() != "multiselect")
      filters.push_back(std::stoul(read_file(file), nullptr, 0));
  }
  return filters;
}

// As the driver works it out, from the port's device number.
unsigned long filter_of_port(board::ptt::Bdf port) {
  constexpr unsigned long kIsPort = 1 << 19;
  return kIsPort | 1UL << 2 * (port >> 3 & 7);
}

std::map<std::string, unsigned long> offered_by(const fs::path& pmu, bool emulated) {
  Filters ports = listed_in(pmu / "root_port_filters");
  Filters functions = listed_in(pmu / "requester_filters");
  // The driver lists its filters only since Linux 6.5.
  if (emulated && !fs::exists(pmu / "root_port_filters")) {
    for (const auto port : board::ptt::kRootPorts) ports.push_back(filter_of_port(port));
    for (const auto& endpoint : board::ptt::kEndpoints) functions.push_back(endpoint.id);
  }
  std::map<std::string, unsigned long> words;
  if (!ports.empty()) words = {{"{first-port}", ports.front()}, {"{last-port}", ports.back()}};
  if (ports.size() > 1) words["{two-ports}"] = ports[0] | ports[1];
  if (functions.size() > 1) words["{second-function}"] = functions[1];
  return words;
}

std::optional<std::string> fill_in(runfolder::Plan& plan, bool emulated) {
  for (std::string& event : plan.record_options) {
    if (!event.starts_with("hisi_ptt") || event.find('{') == std::string::npos) continue;
    const std::string pmu = event.substr(0, event.find('/'));
    for (const auto& [word, filter] :
         offered_by("/sys/bus/event_source/devices/" + pmu, emulated)) {
      event = replace_all(event, word, fmt::format("{:#x}", filter));
    }
    if (const std::size_t left = event.find('{'); left != std::string::npos) {
      return fmt::format("sysfs lists no filter of {} for {}", pmu,
                         event.substr(left, event.find('}') + 1 - left));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> fill_in_ptt_filters(runfolder::Case& planned) {
  for (auto& [name, session] : planned.sessions) {
    if (auto reason = fill_in(session.plan, planned.machine.emulated)) return reason;
  }
  return fill_in(planned.plan, planned.machine.emulated);
}

}  // namespace auxrig::agent
