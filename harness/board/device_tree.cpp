#include "board/device_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "board/layout.hpp"
#include "board/peripheral.hpp"

namespace auxrig::board {
namespace {

// The GIC's binding.
constexpr std::uint32_t kPerCpuInterrupt = 1;
constexpr std::uint32_t kLevelHigh = 4;

// Nothing on the board raises it.
constexpr std::uint32_t kUnusedPpi = 2;

Strings compatible(const Device& device) {
  if (device.kind == DeviceKind::kReplicator && !device.address) {
    return {"arm,coresight-static-replicator"};
  }
  if (device.kind == DeviceKind::kEtm4 && !device.address) return {"arm,coresight-etm4x-sysreg"};
  const KindOfDevice& kind = describe(device.kind);
  Strings names{std::string(kind.compatible)};
  if (device.kind == DeviceKind::kCti && device.cpu)
    names.insert(names.begin(), "arm,coresight-cti-v8-arch");
  if (kind.identity.peripheral != 0 && !device.off_amba) names.emplace_back("arm,primecell");
  return names;
}

Cells region(std::uint64_t address, std::uint32_t size = kDeviceSize) {
  return {0, static_cast<std::uint32_t>(address), 0, size};
}

// Two for each device, named after it so that a leak says whose it is.
std::string gate_path(const Spec& spec, std::size_t line) {
  return fmt::format("/gate-{}-{}", spec.devices[line / 2].name, line % 2 == 0 ? "pclk" : "atclk");
}

std::string power_controller_path() { return fmt::format("/power-controller@{:x}", kPowerBase); }

std::string path_of(const Device& device) { return "/" + device.node(); }

// The device that the tree mistakes `device` for, where `swap` is concerned.
const Device& as_described(const Spec& spec, const Device& device, Fault swap) {
  return device.fault == swap ? *spec.find_device(device.swapped_with) : device;
}

Node device_node(const Spec& spec, const Device& device) {
  Node node{path_of(device), {{"compatible", compatible(device)}}};
  auto& properties = node.properties;
  if (device.address) {
    properties["reg"] = region(*device.address);
    const auto index = static_cast<std::uint32_t>(&device - spec.devices.data());
    if (spec.power_domains) {
      properties["power-domains"] = References{{power_controller_path(), {index}}};
    }
    const std::uint32_t gate = 2 * index;
    properties["clocks"] = spec.gated_clocks
                               ? References{{gate_path(spec, gate)}, {gate_path(spec, gate + 1)}}
                               : References{{"/apb-pclk"}};
    Strings names{device.kind == DeviceKind::kCtcu ? "apb" : "apb_pclk"};
    if (spec.gated_clocks) names.emplace_back("atclk");
    properties["clock-names"] = names;
  }
  if (device.kind == DeviceKind::kTrbe) {
    const bool wrong = std::ranges::count(spec.devices, Fault::kWrongInterrupt, &Device::fault) > 0;
    properties["interrupts"] = Cells{kPerCpuInterrupt, wrong ? kUnusedPpi : kTrbePpi, kLevelHigh};
  } else if (device.cpu) {
    const Cpu cpu = as_described(spec, device, Fault::kSwappedCpus).cpu.value();
    properties["cpu"] = References{{fmt::format("/cpus/cpu@{}", number(cpu))}};
  }
  if (device.kind == DeviceKind::kEtr || device.kind == DeviceKind::kCatu)
    properties["dma-coherent"] = Cells{};
  if (device.is_source() && spec.idle_states)
    properties["arm,coresight-loses-context-with-cpu"] = Cells{};
  if (device.kind == DeviceKind::kCti && device.cpu) {
    properties["arm,cs-dev-assoc"] = References{{path_of(trace_unit_of(spec, *device.cpu))}};
  }
  if (device.kind == DeviceKind::kStm) {
    std::ranges::copy(region(kStimulusBase, kStimulusSize),
                      std::back_inserter(std::get<Cells>(properties["reg"])));
    properties["reg-names"] = Strings{"stm-base", "stm-stimulus-base"};
  }
  if (device.kind == DeviceKind::kTpdm) {
    properties.insert({{"qcom,dsb-element-bits", Cells{32}},
                       {"qcom,dsb-msrs-num", Cells{16}},
                       {"qcom,cmb-element-bits", Cells{64}},
                       {"qcom,cmb-msrs-num", Cells{16}}});
  }
  if (device.scatter_gather) properties["arm,scatter-gather"] = Cells{};
  return node;
}

// Adds a port to the device's "in-ports" or "out-ports", and returns the path of its endpoint.
// A port is numbered only if it can have siblings.
std::string add_port(std::vector<Node>& nodes, const Device& device, std::string_view side,
                     std::optional<std::uint32_t> number) {
  Node ports{fmt::format("{}/{}", path_of(device), side)};
  Node port{ports.path + "/port"};
  if (number) {
    ports.properties = {{"#address-cells", Cells{1}}, {"#size-cells", Cells{0}}};
    port = {fmt::format("{}@{}", port.path, *number), {{"reg", Cells{*number}}}};
  }
  if (std::ranges::count(nodes, ports.path, &Node::path) == 0) nodes.push_back(ports);
  nodes.push_back(port);
  return port.path + "/endpoint";
}

void add_connections(std::vector<Node>& nodes, const Spec& spec, const Device& from) {
  if (from.fault == Fault::kMissingLink) return;
  const auto& outputs = as_described(spec, from, Fault::kSwappedPorts).outputs;
  for (std::uint32_t n = 0; n < outputs.size(); ++n) {
    const Device& to = *spec.find_device(outputs[n].device);
    const std::string in_end =
        add_port(nodes, to, "in-ports",
                 to.kind == DeviceKind::kFunnel || to.kind == DeviceKind::kTpda
                     ? std::optional(outputs[n].port)
                     : std::nullopt);
    const std::string out_end =
        add_port(nodes, from, "out-ports", outputs.size() > 1 ? std::optional(n) : std::nullopt);
    nodes.push_back({in_end, {{"remote-endpoint", References{{out_end}}}}});
    nodes.push_back({out_end, {{"remote-endpoint", References{{in_end}}}}});
  }
}

// The CTI of no CPU has its triggers wired to the board's last device, a sink or its helper.
void add_triggers(std::vector<Node>& nodes, const Spec& spec, const Device& cti) {
  auto& own = std::ranges::find(nodes, path_of(cti), &Node::path)->properties;
  own.insert({{"#address-cells", Cells{1}}, {"#size-cells", Cells{0}}});
  nodes.push_back({path_of(cti) + "/trig-conns@0",
                   {{"reg", Cells{0}},
                    {"arm,trig-in-sigs", Cells{0, 1}},
                    {"arm,trig-in-types", Cells{16, 17}},
                    {"arm,trig-out-sigs", Cells{0, 1}},
                    {"arm,trig-out-types", Cells{18, 19}},
                    {"arm,trig-filters", Cells{1}},
                    {"arm,cs-dev-assoc", References{{path_of(spec.devices.back())}}}}});
  nodes.push_back({path_of(cti) + "/trig-conns@1",
                   {{"reg", Cells{1}},
                    {"arm,trig-in-sigs", Cells{2}},
                    {"arm,trig-conn-name", Strings{"pin"}}}});
}

void add_gates(std::vector<Node>& nodes, const Spec& spec) {
  std::string controller;
  for (std::uint32_t line = 0; line < 2 * spec.devices.size(); ++line) {
    if (line % kGatesPerPage == 0) {
      const std::uint64_t address = kGateBase + line / kGatesPerPage * kDeviceSize;
      controller = fmt::format("/gpio@{:x}", address);
      nodes.push_back({controller,
                       {{"compatible", Strings{"arm,pl061", "arm,primecell"}},
                        {"reg", region(address)},
                        {"gpio-controller", Cells{}},
                        {"#gpio-cells", Cells{2}},
                        {"clocks", References{{"/apb-pclk"}}},
                        {"clock-names", Strings{"apb_pclk"}}}});
    }
    nodes.push_back({gate_path(spec, line),
                     {{"compatible", Strings{"gpio-gate-clock"}},
                      {"#clock-cells", Cells{0}},
                      {"clocks", References{{"/apb-pclk"}}},
                      {"enable-gpios", References{{controller, {line % kGatesPerPage, 0}}}}}});
  }
}

Node power_controller(const Spec& spec) {
  return {power_controller_path(),
          {{"compatible", Strings{"auxrig,power-controller"}},
           {"reg", region(kPowerBase)},
           {"#power-domain-cells", Cells{1}},
           {"auxrig,domains", Cells{static_cast<std::uint32_t>(spec.devices.size())}}}};
}

void add_idle_states(std::vector<Node>& nodes, const Spec& spec) {
  constexpr std::uint32_t kPowerDown = 1 << 16;  // in PSCI's power state
  const std::string state = "/cpus/idle-states/off";
  nodes.push_back({"/cpus/idle-states", {{"entry-method", Strings{"psci"}}}});
  nodes.push_back({state,
                   {{"compatible", Strings{"arm,idle-state"}},
                    {"arm,psci-suspend-param", Cells{kPowerDown}},
                    {"entry-latency-us", Cells{10}},
                    {"exit-latency-us", Cells{10}},
                    {"min-residency-us", Cells{100}}}});
  for (std::size_t cpu = 0; cpu < spec.cpus.size(); ++cpu) {
    nodes.push_back({fmt::format("/cpus/cpu@{}", cpu), {{"cpu-idle-states", References{{state}}}}});
  }
}

struct PropertyText {
  std::string operator()(const Cells& cells) const {
    return fmt::format("<{:#x}>", fmt::join(cells, " "));
  }
  std::string operator()(const Strings& strings) const {
    return fmt::format("\"{}\"", fmt::join(strings, "\", \""));
  }
  std::string operator()(const References& references) const {
    std::string text;
    for (const NodeReference& node : references) {
      text += '&' + node.path + (node.arguments.empty() ? "" : (*this)(node.arguments));
    }
    return text;
  }
};

}  // namespace

std::vector<Node> describe_hardware(const Spec& spec) {
  std::vector<Node> nodes;
  bool has_trbe_node = false;
  for (const Device& device : spec.devices) {
    if (device.kind == DeviceKind::kTrbe && std::exchange(has_trbe_node, true)) continue;
    nodes.push_back(device_node(spec, device));
  }
  for (const Device& device : spec.devices) {
    add_connections(nodes, spec, device);
    if (device.kind == DeviceKind::kCti && !device.cpu) add_triggers(nodes, spec, device);
  }
  if (spec.gated_clocks) add_gates(nodes, spec);
  if (spec.power_domains) nodes.push_back(power_controller(spec));
  if (spec.idle_states) add_idle_states(nodes, spec);
  for (const auto& peripheral : spec.peripherals) {
    std::ranges::move(peripheral->nodes(), std::back_inserter(nodes));
  }
  return nodes;
}

std::string to_text(const std::vector<Node>& nodes) {
  std::string text;
  for (const Node& node : nodes) {
    for (const auto& [name, value] : node.properties) {
      text += fmt::format("{}: {} = {}\n", node.path, name, std::visit(PropertyText{}, value));
    }
  }
  return text;
}

}  // namespace auxrig::board
