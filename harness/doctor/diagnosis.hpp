// One thing that is wrong with a board, told so that someone can act on it.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace auxrig::doctor {

enum class Severity {
  kFault,    // trace is lost or wrong, or a device cannot work
  kWarning,  // trace works, but something is missing or could not be tried
};

constexpr std::string_view name(Severity severity) {
  return severity == Severity::kFault ? "fault" : "warning";
}

struct Diagnosis {
  std::string check;  // a stable name, such as "swapped-ports"
  Severity severity = Severity::kFault;
  // The one at fault first, then any that share the fault or cannot be told apart from it. Each is
  // a name in sysfs, a path in the device tree, or "kernel", "perf" or "user".
  std::vector<std::string> components;
  std::string saw;
  std::string expected;
  std::string cause;
  std::string fix;
};
using Diagnoses = std::vector<Diagnosis>;

inline std::size_t count(const Diagnoses& diagnoses, Severity severity) {
  return std::ranges::count(diagnoses, severity, &Diagnosis::severity);
}

}  // namespace auxrig::doctor
