#include <fmt/format.h>

#include "doctor/render.hpp"
#include "os/text.hpp"

namespace auxrig::doctor {
namespace {

std::string dot_string(std::string_view text) {
  const std::string escaped = replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"");
  return '"' + replace_all(escaped, "\n", "\\n") + '"';
}

class Graph {
 public:
  explicit Graph(const Diagnoses& diagnoses) {
    for (const Diagnosis& one : diagnoses) {
      if (one.severity == Severity::kFault) at_fault_.insert(one.components.front());
    }
  }

  void node(const std::string& id, const std::string& label, std::string_view shape,
            bool absent = false) {
    body_ += fmt::format("  {} [label={}, shape={}{}{}];\n", dot_string(id), dot_string(label),
                         shape, absent ? ", style=dashed" : "",
                         at_fault_.contains(id) ? ", color=red, fontcolor=red" : "");
  }

  void edge(const std::string& from, const std::string& to, const std::string& port = "") {
    body_ +=
        fmt::format("  {} -> {} [label={}];\n", dot_string(from), dot_string(to), dot_string(port));
  }

  [[nodiscard]] std::string text() const {
    return "digraph trace {\n  rankdir=LR;\n" + body_ + "}\n";
  }

 private:
  std::set<std::string> at_fault_;
  std::string body_;
};

}  // namespace

std::string to_dot(const Examination& examination) {
  const survey::Survey& survey = examination.survey;
  Graph graph(examination.diagnoses);
  for (const survey::Device& device : survey.devices) {
    const std::string about =
        device.cpu ? fmt::format("CPU {}", number(*device.cpu)) : device.parent;
    graph.node(device.name, device.name + '\n' + about,
               device.is_sink        ? "cylinder"
               : device.traces_cpu() ? "ellipse"
                                     : "box");
    for (const survey::Connection& output : device.outputs) {
      const survey::Device* const next = survey.device(output.to);
      const bool funnel = next != nullptr && next->kind == "funnel";
      graph.edge(device.name, output.to, funnel ? std::to_string(output.to_port) : "");
    }
    if (device.kind != "trbe" || !device.cpu) continue;
    if (const auto* const source = survey.source_of(*device.cpu))
      graph.edge(source->name, device.name);
  }
  for (const survey::Unbound& device : survey.unbound) {
    graph.node(device.name, device.name + "\nno driver", "box", true);
  }
  for (const PmuOutcome& pmu : examination.pmus) graph.node(pmu.name, pmu.name, "cylinder");
  return graph.text();
}

std::string to_dot(const TreeGraph& tree, const Diagnoses& diagnoses) {
  Graph graph(diagnoses);
  for (const Component& component : tree.components) {
    if (component.endpoints.empty() && component.role != Role::kTraceUnit) continue;
    const std::string& path = component.path();
    graph.node(path, path.substr(path.rfind('/') + 1),
               component.role == Role::kStore       ? "cylinder"
               : component.role == Role::kTraceUnit ? "ellipse"
                                                    : "box",
               !component.enabled);
    for (const Endpoint& endpoint : component.endpoints) {
      if (endpoint.input || endpoint.remote == nullptr) continue;
      const Component& next = *endpoint.remote->owner;
      graph.edge(path, next.path(),
                 next.role == Role::kFunnel ? std::to_string(endpoint.remote->port) : "");
    }
  }
  return graph.text();
}

}  // namespace auxrig::doctor
