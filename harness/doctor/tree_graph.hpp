// The CoreSight components of a device tree, and the links between them.
#pragma once

#include <map>
#include <vector>

#include "doctor/device_tree.hpp"

namespace auxrig::doctor {

enum class Role {
  kTraceUnit,
  kFunnel,
  kReplicator,
  kStore,   // a TMC or an ETB
  kPerCpu,  // a CPU's debug block or CTI
  kTrbe,
  kOther,
};

struct Component;

struct Endpoint {
  const Node* node = nullptr;
  const Component* owner = nullptr;
  bool input = false;
  std::uint32_t port = 0;             // the `reg` of its port, which is all that the driver reads
  const Node* remote_node = nullptr;  // null if it has no `remote-endpoint`, or that leads nowhere
  const Endpoint* remote = nullptr;   // null too if that is not an endpoint of a component
};

struct Component {
  const Node* node = nullptr;
  Role role = Role::kOther;
  bool enabled = true;
  std::vector<Endpoint> endpoints;

  [[nodiscard]] const std::string& path() const { return node->path; }
  [[nodiscard]] bool programmable() const { return node->has("reg"); }

  // The kernel follows the links of output ports, and never those of input ports.
  [[nodiscard]] std::vector<const Component*> next() const;
};

struct TreeGraph {
  explicit TreeGraph(std::vector<survey::TreeNode> nodes);

  [[nodiscard]] std::vector<const Component*> enabled(Role role) const;

  DeviceTree tree;
  std::vector<Component> components;
};

}  // namespace auxrig::doctor
