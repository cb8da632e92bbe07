#include "doctor/tree_graph.hpp"

#include <array>

namespace auxrig::doctor {
namespace {

constexpr std::array<std::pair<std::string_view, Role>, 15> kRoles{{
    {"arm,coresight-etm3x", Role::kTraceUnit},
    {"arm,coresight-etm4x", Role::kTraceUnit},
    {"arm,coresight-etm4x-sysreg", Role::kTraceUnit},
    {"arm,embedded-trace-extension", Role::kTraceUnit},
    {"arm,coresight-dynamic-funnel", Role::kFunnel},
    {"arm,coresight-static-funnel", Role::kFunnel},
    {"arm,coresight-funnel", Role::kFunnel},
    {"arm,coresight-dynamic-replicator", Role::kReplicator},
    {"arm,coresight-static-replicator", Role::kReplicator},
    {"arm,coresight-replicator", Role::kReplicator},
    {"arm,coresight-tmc", Role::kStore},
    {"arm,coresight-etb10", Role::kStore},
    {"arm,coresight-cpu-debug", Role::kPerCpu},
    {"arm,coresight-cti-v8-arch", Role::kPerCpu},
    {"arm,trace-buffer-extension", Role::kTrbe},
}};

std::optional<Role> role_of(const Node& node) {
  if (!node.has("compatible")) return std::nullopt;
  for (const auto& [compatible, role] : kRoles) {
    if (node.is(compatible)) return role;
  }
  // The AMBA bus goes by ID registers, so some trees call a trace unit nothing but a PrimeCell.
  const bool sends = node.is("arm,primecell") && node.child("out-ports") != nullptr;
  if (sends && node.has("cpu")) return Role::kTraceUnit;
  const bool related =
      sends || node.properties.at("compatible").find(",coresight-") != std::string::npos;
  return related ? std::optional(Role::kOther) : std::nullopt;
}

// With no `input`, the ports are of the obsolete binding, where an endpoint says which it is.
void add_endpoints(const Node* ports, std::optional<bool> input, Component& component) {
  if (ports == nullptr) return;
  if (const Node* const inner = ports->child("ports")) ports = inner;
  for (const Node* const port : ports->children) {
    if (port->name() != "port") continue;
    for (const Node* const endpoint : port->children) {
      component.endpoints.push_back({.node = endpoint,
                                     .owner = &component,
                                     .input = input.value_or(endpoint->has("slave-mode")),
                                     .port = port->cell("reg").value_or(0)});
    }
  }
}

}  // namespace

std::vector<const Component*> Component::next() const {
  std::vector<const Component*> found;
  for (const Endpoint& endpoint : endpoints) {
    if (!endpoint.input && endpoint.remote != nullptr) found.push_back(endpoint.remote->owner);
  }
  return found;
}

TreeGraph::TreeGraph(std::vector<survey::TreeNode> nodes) : tree(std::move(nodes)) {
  for (const Node& node : tree.nodes()) {
    if (const auto role = role_of(node)) components.push_back({&node, *role, node.enabled()});
  }
  std::map<const Node*, const Endpoint*> endpoints;
  for (Component& component : components) {
    const Node* const outputs = component.node->child("out-ports");
    add_endpoints(component.node->child("in-ports"), true, component);
    add_endpoints(outputs, false, component);
    if (outputs == nullptr) add_endpoints(component.node, std::nullopt, component);
    for (const Endpoint& endpoint : component.endpoints) endpoints[endpoint.node] = &endpoint;
  }
  for (Component& component : components) {
    for (Endpoint& endpoint : component.endpoints) {
      endpoint.remote_node = tree.follow(*endpoint.node, "remote-endpoint");
      const auto remote = endpoints.find(endpoint.remote_node);
      if (remote != endpoints.end()) endpoint.remote = remote->second;
    }
  }
}

std::vector<const Component*> TreeGraph::enabled(Role role) const {
  std::vector<const Component*> found;
  for (const Component& component : components) {
    if (component.enabled && component.role == role) found.push_back(&component);
  }
  return found;
}

}  // namespace auxrig::doctor
