#include "scenario/fitness.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace auxrig::scenario {
namespace {

using runfolder::Machine;
using runfolder::TraceCpu;
using runfolder::Verb;

std::map<std::string, std::uint32_t> cpus_by_sink(const Machine& machine, const CpuSet& cpus) {
  std::map<std::string, std::uint32_t> counts;
  for (const Cpu cpu : cpus) ++counts[machine.cpus.at(cpu).sink];
  return counts;
}

}  // namespace

CpuSet cpus_of(const Machine& machine) {
  CpuSet cpus;
  for (const auto& entry : machine.cpus) cpus.insert(entry.first);
  return cpus;
}

std::uint32_t most_on_one_sink(const Machine& machine, const CpuSet& cpus) {
  std::uint32_t most = 0;
  for (const auto& entry : cpus_by_sink(machine, cpus)) most = std::max(most, entry.second);
  return most;
}

void check_needs(const Needs& needs, const Machine& machine) {
  const CpuSet present = cpus_of(machine);
  const auto at_least = [&](std::size_t have, std::size_t need, std::string_view what) {
    if (have >= need) return;
    throw Unfit(fmt::format("needs {} {}, and {} has {}", need, what, machine.name, have));
  };
  const auto cpus_that = [&](auto test) {
    return std::ranges::count_if(machine.cpus,
                                 [&](const auto& entry) { return test(entry.second); });
  };
  at_least(present.size(), needs.cpus, "CPUs");
  if (needs.pmu != runfolder::kCoreSightPmu) {
    at_least(instances_of(needs.pmu, machine).size(), needs.instances, needs.pmu + " PMUs");
  }
  at_least(cpus_by_sink(machine, present).size(), needs.sinks, "sinks");
  at_least(most_on_one_sink(machine, present), needs.cpus_on_one_sink, "CPUs on one sink");
  for (const std::string& kind : needs.sink_kinds) {
    at_least(cpus_that([&](const TraceCpu& cpu) { return cpu.sink_kind == kind; }), 1,
             "CPU whose sink is " + kind);
  }
  for (const std::string& unit : needs.units) {
    at_least(cpus_that([&](const TraceCpu& cpu) { return cpu.unit == unit; }), 1,
             "CPU whose trace unit is " + unit);
  }
  for (const std::string& feature : needs.lacking) {
    at_least(CpuChoice("without-" + feature).pick(machine, present).size(), 1,
             "CPU without " + feature);
  }
  for (const std::string& feature : needs.features) {
    at_least(cpus_that([&](const TraceCpu& cpu) { return cpu.features.contains(feature); }),
             present.size(), "CPUs with " + feature);
  }
  if (needs.kernel_level != 0 && needs.kernel_level != machine.kernel_level) {
    throw Unfit(fmt::format("needs a kernel known to be at EL{}", needs.kernel_level));
  }
}

void check_allowed(const runfolder::Step& step, const Machine& machine) {
  if (step.verb == Verb::kInject && !machine.emulated) {
    throw Unfit("only a virtual board can inject a fault");
  }
  const char* deed = step.verb == Verb::kOffline || step.verb == Verb::kOnline ? "CPU hotplug"
                     : step.verb == Verb::kUnload || step.verb == Verb::kLoad  ? "reloading drivers"
                     : step.verb == Verb::kWrite ? "changing a kernel setting"
                                                 : nullptr;
  if (deed == nullptr) return;
  if (!machine.privileged) throw Unfit(fmt::format("{} needs root", deed));
  if (!machine.may_disrupt) throw Unfit(fmt::format("{} needs --allow-disruptive", deed));
}

CpuSet pick_cpus(const CpuChoice& choice, const Machine& machine, const CpuSet& among) {
  CpuSet cpus = choice.pick(machine, among);
  if (cpus.empty() || !std::ranges::includes(among, cpus)) {
    throw Unfit(fmt::format("needs the CPUs '{}', and {} has {} to choose from", choice.text(),
                            machine.name, among.empty() ? "none" : format_cpu_list(among)));
  }
  return cpus;
}

std::vector<runfolder::Pmu> instances_of(const std::string& kind, const Machine& machine) {
  std::vector<runfolder::Pmu> instances = machine.pmus;
  std::erase_if(instances, [&](const runfolder::Pmu& pmu) { return pmu.kind != kind; });
  if (instances.empty()) throw Unfit(fmt::format("{} has no {} PMU", machine.name, kind));
  return instances;
}

std::string sink_named(const std::string& choice, const Machine& machine) {
  const auto& [cpu, hardware] = *machine.cpus.begin();
  if (choice.empty()) return hardware.sink;
  if (choice == "farthest" && !hardware.sinks.empty()) return hardware.sinks.back();
  for (const std::string& sink : hardware.sinks) {
    if (machine.sinks.at(sink).kind == choice) return sink;
  }
  throw Unfit(fmt::format("CPU {} of {} reaches no {} sink", number(cpu), machine.name, choice));
}

}  // namespace auxrig::scenario
