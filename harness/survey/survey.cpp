#include "survey/survey.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "os/text.hpp"
#include "survey/parts.hpp"
#include "survey/sysfs.hpp"

namespace auxrig::survey {
namespace {

std::vector<Processor> find_processors(const fs::path& folder, const CpuSet& online) {
  CpuSet present = cpus_in(folder / "present");
  present.insert(online.begin(), online.end());
  std::vector<Processor> processors;
  for (const Cpu cpu : present) {
    const fs::path own = folder / fmt::format("cpu{}", number(cpu));
    Processor processor{
        .cpu = cpu,
        .online = online.contains(cpu),
        .package = static_cast<int>(number_in(own / "topology/physical_package_id").value_or(0)),
        .cluster = static_cast<int>(number_in(own / "topology/cluster_id").value_or(0)),
        .midr = static_cast<std::uint64_t>(
            number_in(own / "regs/identification/midr_el1").value_or(0))};
    for (const fs::path& state : entries_of(own / "cpuidle")) {
      if (text_of(state / "disable") == "0")
        processor.idle_states.push_back(text_of(state / "name"));
    }
    processors.push_back(std::move(processor));
  }
  return processors;
}

std::map<std::string, std::string> files_in(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const fs::path& file : entries_of(folder)) files[file.filename()] = text_of(file);
  return files;
}

// Since 6.5 each root port has a file. Before, the driver does not list them.
std::vector<std::string> ptt_filters(const fs::path& pmu) {
  std::vector<std::string> filters;
  for (const fs::path& port : entries_of(pmu / "root_port_filters")) {
    if (port.filename() != "multiselect") filters.push_back(text_of(port));
  }
  return filters;
}

std::vector<Pmu> find_pmus(const fs::path& root, const std::vector<Device>& devices) {
  std::vector<Pmu> pmus;
  for (const fs::path& folder : entries_of(root / "sys/bus/event_source/devices")) {
    const std::string name = folder.filename();
    for (const std::string_view kind : {"cs_etm", "arm_spe", "hisi_ptt", "hisi_pmcu"}) {
      if (!name.starts_with(kind)) continue;
      Pmu pmu{.kind = std::string(kind),
              .name = name,
              .cpus = cpus_in(folder / "cpumask"),
              .format = files_in(folder / "format"),
              .caps = files_in(folder / "caps"),
              .filters = ptt_filters(folder)};
      for (const Device& device : devices) {
        if (kind == "cs_etm" && device.traces_cpu()) pmu.cpus.insert(*device.cpu);
      }
      pmus.push_back(std::move(pmu));
    }
  }
  return pmus;
}

// A line of /proc/interrupts is a number, a count for each CPU, the wire, and the handler's name.
std::vector<Interrupt> find_interrupts(const fs::path& root) {
  std::vector<Interrupt> interrupts;
  const std::string table = text_of(root / "proc/interrupts");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 3 || (words.back() != "arm_trbe" && words.back() != "arm_spe_pmu")) continue;
    Interrupt interrupt{.name = std::string(words.back())};
    auto word = words.begin() + 1;
    for (; to_number(*word); ++word) interrupt.count += *to_number(*word);
    interrupt.wire = fmt::format("{}", fmt::join(word, words.end() - 1, " "));
    interrupts.push_back(std::move(interrupt));
  }
  return interrupts;
}

std::string architecture_of(const fs::path& root) {
  if (std::string named = text_of(root / "proc/sys/kernel/arch"); !named.empty()) return named;
  utsname names{};
  return uname(&names) == 0 ? names.machine : "";
}

}  // namespace

std::optional<std::uint64_t> Device::value(const std::string& file) const {
  const auto found = values.find(file);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

const Device* Survey::device(std::string_view name) const {
  const auto found = std::ranges::find(devices, name, &Device::name);
  return found == devices.end() ? nullptr : &*found;
}

const Device* Survey::source_of(Cpu cpu) const {
  const auto found = std::ranges::find_if(
      devices, [&](const Device& device) { return device.traces_cpu() && device.cpu == cpu; });
  return found == devices.end() ? nullptr : &*found;
}

Survey take_survey(const Options& options) {
  const fs::path& root = options.root;
  const fs::path cpus = root / "sys/devices/system/cpu";
  const CpuSet online = cpus_in(cpus / "online");

  Survey survey{.architecture = architecture_of(root),
                .host_name = text_of(root / "proc/sys/kernel/hostname"),
                .model = text_of(root / "sys/firmware/devicetree/base/model")};
  if (survey.model.empty()) survey.model = text_of(root / "sys/class/dmi/id/product_name");
  // An arm64 kernel that boots by ACPI has a stub of a device tree too.
  if (is_there(root / "sys/firmware/acpi")) {
    survey.firmware = "acpi";
  } else if (is_there(root / "sys/firmware/devicetree/base")) {
    survey.firmware = "device-tree";
    survey.tree = read_tree(root);
  }
  survey.processors = find_processors(cpus, online);
  survey.devices = find_devices(options, online);
  survey.unbound = find_unbound(root);
  survey.pmus = find_pmus(root, survey.devices);
  survey.interrupts = find_interrupts(root);
  survey.kernel = describe_kernel(root, survey.pmus);
  survey.rights = find_rights(root);
  survey.perf = ask_perf(options.perf);
  return survey;
}

}  // namespace auxrig::survey
