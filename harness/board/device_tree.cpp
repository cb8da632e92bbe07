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
  switch (device.kind) {
    case DeviceKind::kEtm4:
      return {"arm,coresight-etm4x", "arm,primecell"};
    case DeviceKind::kEte:
      return {"arm,embedded-trace-extension"};
    case DeviceKind::kFunnel:
      return {"arm,coresight-dynamic-funnel", "arm,primecell"};
    case DeviceKind::kReplicator:
      if (!device.address) return {"arm,coresight-static-replicator"};
      return {"arm,coresight-dynamic-replicator", "arm,primecell"};
    case DeviceKind::kEtf:
    case DeviceKind::kEtr:
      return {"arm,coresight-tmc", "arm,primecell"};
    case DeviceKind::kTrbe:
      return {"arm,trace-buffer-extension"};
  }
  throw std::logic_error("unknown kind of device");
}

std::string path_of(const Device& device) { return "/" + device.node(); }

// The device that the tree mistakes `device` for, where `swap` is concerned.
const Device& as_described(const Spec& spec, const Device& device, Fault swap) {
  return device.fault == swap ? *spec.find_device(device.swapped_with) : device;
}

Node device_node(const Spec& spec, const Device& device) {
  Node node{path_of(device), {{"compatible", compatible(device)}}};
  auto& properties = node.properties;
  if (device.address) {
    properties["reg"] = Cells{0, static_cast<std::uint32_t>(*device.address), 0, kDeviceSize};
    properties["clocks"] = NodeReference{"/apb-pclk"};
    properties["clock-names"] = Strings{"apb_pclk"};
  }
  if (device.kind == DeviceKind::kTrbe) {
    const bool wrong = std::ranges::count(spec.devices, Fault::kWrongInterrupt, &Device::fault) > 0;
    properties["interrupts"] = Cells{kPerCpuInterrupt, wrong ? kUnusedPpi : kTrbePpi, kLevelHigh};
  } else if (device.cpu) {
    const Cpu cpu = as_described(spec, device, Fault::kSwappedCpus).cpu.value();
    properties["cpu"] = NodeReference{fmt::format("/cpus/cpu@{}", number(cpu))};
  }
  if (device.kind == DeviceKind::kEtr) properties["dma-coherent"] = Cells{};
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
                 to.kind == DeviceKind::kFunnel ? std::optional(outputs[n].port) : std::nullopt);
    const std::string out_end =
        add_port(nodes, from, "out-ports", outputs.size() > 1 ? std::optional(n) : std::nullopt);
    nodes.push_back({in_end, {{"remote-endpoint", NodeReference{out_end}}}});
    nodes.push_back({out_end, {{"remote-endpoint", NodeReference{in_end}}}});
  }
}

struct PropertyText {
  std::string operator()(const Cells& cells) const {
    return fmt::format("<{:#x}>", fmt::join(cells, " "));
  }
  std::string operator()(const Strings& strings) const {
    return fmt::format("\"{}\"", fmt::join(strings, "\", \""));
  }
  std::string operator()(const NodeReference& node) const { return "&" + node.path; }
};

}  // namespace

std::vector<Node> describe_hardware(const Spec& spec) {
  std::vector<Node> nodes;
  bool has_trbe_node = false;
  for (const Device& device : spec.devices) {
    if (device.kind == DeviceKind::kTrbe && std::exchange(has_trbe_node, true)) continue;
    nodes.push_back(device_node(spec, device));
  }
  for (const Device& device : spec.devices) add_connections(nodes, spec, device);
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
