#include "survey/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "os/error.hpp"
#include "os/text.hpp"
#include "survey/routes.hpp"

namespace auxrig::survey {
namespace {

struct Field {
  const char* file;
  int shift;
  int width;
};

constexpr Field kBranchBroadcast{"trcidr/trcidr0", 5, 1};  // TRCBB
constexpr Field kCycleCounts{"trcidr/trcidr0", 7, 1};      // TRCCCI
constexpr Field kReturnStack{"trcidr/trcidr0", 9, 1};      // RETSTACK
constexpr Field kTimestampSize{"trcidr/trcidr0", 24, 5};   // TSSIZE
constexpr Field kContextIdSize{"trcidr/trcidr2", 5, 5};    // CIDSIZE
constexpr Field kVmidSize{"trcidr/trcidr2", 10, 5};        // VMIDSIZE
constexpr Field kVmidOption{"trcidr/trcidr2", 29, 2};      // VMIDOPT
constexpr Field kAddressPairs{"trcidr/trcidr4", 0, 4};     // NUMACPAIRS
constexpr std::uint64_t kWordBytes = 4;

std::string sink_kind(const Device& sink) {
  const bool standard =
      sink.kind == "etr" || sink.kind == "etf" || sink.kind == "etb" || sink.kind == "trbe";
  return standard ? sink.kind : "other";
}

std::uint64_t own_bytes(const Device& sink) {
  if (sink.kind == "etr" || sink.kind == "trbe") return 0;
  if (const auto bytes = sink.value("mgmt/buf_size")) return *bytes;
  return kWordBytes * sink.value("mgmt/rsz").value_or(sink.value("mgmt/rdp").value_or(0));
}

std::set<std::string> buffer_modes(const Device& sink) {
  std::set<std::string> modes;
  for (const std::string mode : {"flat", "tmc-sg", "catu"}) {
    if (sink.value("buf_modes_available/" + mode)) modes.insert(mode);
  }
  return modes;
}

runfolder::TraceCpu trace_cpu(const Survey& survey, Cpu cpu) {
  const Device* const source = survey.source_of(cpu);
  if (source == nullptr) return {.unit = "none", .sink_kind = "none"};
  const auto read = [&](const Field& field) {
    return source->value(field.file).value_or(0) >> field.shift & ((1U << field.width) - 1);
  };

  runfolder::TraceCpu traced{.unit = source->kind, .sink_kind = "none", .source = source->name};
  traced.timestamps = read(kTimestampSize) != 0;
  // A kernel at EL2 keeps the PID in CONTEXTIDR_EL2, which is traced as the VMID.
  traced.context_ids = survey.kernel.level == 2
                           ? read(kVmidSize) >= kWordBytes && read(kVmidOption) != 0
                           : read(kContextIdSize) == kWordBytes;
  if (source->kind == "ete" || source->value("ts_source")) traced.features.insert("trf");
  if (read(kAddressPairs) != 0) traced.features.insert("address-filters");
  if (read(kBranchBroadcast) != 0) traced.features.insert("branch-broadcast");
  if (read(kCycleCounts) != 0) traced.features.insert("cycle-counts");
  if (read(kReturnStack) != 0) traced.features.insert("return-stack");

  if (const Device* const sink = default_sink(survey, *source)) {
    traced.sink = sink->name;
    traced.sink_kind = sink_kind(*sink);
  }
  for (const Route& route : routes_from(survey, *source)) {
    traced.sinks.push_back(route.back()->name);
    if (route.back()->name != traced.sink) continue;
    for (std::size_t at = 1; at + 1 < route.size(); ++at) traced.links.push_back(route[at]->name);
  }
  return traced;
}

// The first label of the host's name, in the letters that a result's name may have.
std::string name_from(const std::string& host) {
  std::string name = host.substr(0, host.find('.'));
  std::erase_if(name, [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '_';
  });
  return name.empty() || name == "none" ? "local" : name;
}

}  // namespace

runfolder::Machine machine_of(const Survey& survey, const std::string& name) {
  runfolder::Machine machine{.name = name.empty() ? name_from(survey.host_name) : name,
                             .expected_taint = survey.kernel.taint,
                             .kernel_level = survey.kernel.level,
                             .emulated = false,
                             .privileged = survey.rights.root,
                             .may_disrupt = false};
  const Rights& rights = survey.rights;
  machine.may_trace_cpus = rights.perfmon || rights.paranoid <= 0;
  machine.may_trace_kernel = rights.perfmon || rights.paranoid <= 1;
  if (!rights.lock_memory && rights.paranoid > -1 && rights.memlock_kib) {
    machine.lockable_kib = std::max<std::uint64_t>(*rights.memlock_kib, 1);
  }
  if (survey.kernel.page_bytes != 0) machine.page_kib = survey.kernel.page_bytes >> 10;
  for (const Processor& processor : survey.processors) {
    if (processor.online) machine.cpus[processor.cpu] = trace_cpu(survey, processor.cpu);
  }
  for (const Device& device : survey.devices) {
    // Other devices may be numbered afresh when their driver is loaded again.
    const std::string leaf = device.cpu ? device.name + '/' : "";
    machine.devices.push_back({device.name, device.driver, '/' + device.parent + '/' + leaf});
    if (!stores_trace(device)) continue;
    machine.sinks[device.name] = {sink_kind(device), own_bytes(device), buffer_modes(device)};
  }
  for (const Pmu& pmu : survey.pmus) {
    // The driver shows each of these terms only from that version of SPE on.
    const std::uint32_t version = pmu.format.contains("simd_filter")           ? 5
                                  : pmu.format.contains("inv_data_src_filter") ? 4
                                  : pmu.format.contains("inv_event_filter")    ? 2
                                                                               : 0;
    if (pmu.kind != "cs_etm") machine.pmus.push_back({pmu.kind, pmu.name, pmu.cpus, version});
  }
  return machine;
}

void check_names(const Survey& survey, const std::vector<std::string>& excluded) {
  std::vector<std::string> names;
  for (const Device& device : survey.devices)
    names.insert(names.end(), {device.name, device.parent});
  for (const Unbound& device : survey.unbound) names.push_back(device.name);
  for (const Pmu& pmu : survey.pmus) {
    if (pmu.kind != "cs_etm") names.push_back(pmu.name);
  }
  for (const std::string& word : excluded) {
    if (std::ranges::count(names, word) > 0) continue;
    throw BadInput(
        fmt::format("--exclude: there is no device '{}'{}", word, suggestion(word, names)));
  }
}

void exclude(const Survey& survey, const std::vector<std::string>& excluded,
             runfolder::Machine& machine) {
  check_names(survey, excluded);
  const auto is_excluded = [&](const Device* device) {
    return std::ranges::any_of(excluded,
                               [&](const std::string& word) { return device->is_called(word); });
  };
  machine.has_excluded = !excluded.empty();
  std::erase_if(machine.pmus, [&](const runfolder::Pmu& pmu) {
    return std::ranges::count(excluded, pmu.name) > 0;
  });
  for (auto& [cpu, hardware] : machine.cpus) {
    const Device* const source = survey.source_of(cpu);
    if (source == nullptr) continue;
    if (is_excluded(source)) hardware.excluded = source->name;
    for (const Route& route : routes_from(survey, *source)) {
      const auto barred = std::ranges::find_if(route, is_excluded);
      if (barred == route.end()) continue;
      std::erase(hardware.sinks, route.back()->name);
      if (route.back()->name == hardware.sink) hardware.excluded = (*barred)->name;
    }
  }
}

std::string missing_option(const Perf& perf, const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    const std::string word =
        option.starts_with("-z") ? "--compression-level" : option.substr(0, option.find('='));
    if (!word.starts_with("--") || word.starts_with("--no-") || perf.record_options.empty())
      continue;
    // perf takes any beginning of a word.
    const auto next = perf.record_options.lower_bound(word);
    if (next == perf.record_options.end() || !next->starts_with(word)) return word;
  }
  return "";
}

}  // namespace auxrig::survey
