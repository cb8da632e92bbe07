// A kernel's modules, by name. Debian's packages ship no modules.dep and a build tree has none
// either, so dependencies are read from the modules themselves.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace auxrig::target {

struct Module {
  std::string name;  // as the kernel spells it, with '_' for '-'
  fs::path file;     // not compressed
};

class ModuleIndex {
 public:
  // Adds the modules and any modules.builtin under `folder`. They replace earlier namesakes.
  void add(const fs::path& folder);

  // A module that is made when it is first asked for, unless the index has it by then. Copies of
  // the index share the outcome, in any thread. If `build` throws CannotRun, the module is absent.
  void add_on_demand(std::string_view name, std::function<fs::path()> build);

  [[nodiscard]] bool has(std::string_view name) const;

  // What stopped the build of a module on demand; empty for any other.
  [[nodiscard]] std::string why_absent(std::string_view name) const;

  // What to load for `names`: each module once, after those it depends on, and none that is built
  // in. Compressed ones are unpacked into the cache, since the host is far faster than the guest.
  // Throws BadInput if one is missing or broken.
  [[nodiscard]] std::vector<Module> load_order(const std::vector<std::string>& names) const;

 private:
  struct OnDemand;

  [[nodiscard]] fs::path find(const std::string& name) const;  // empty if there is no such file
  void visit(const std::string& name, std::set<std::string>& seen,
             std::vector<Module>& order) const;

  std::map<std::string, fs::path> files_;
  std::set<std::string> built_in_;
  std::map<std::string, std::shared_ptr<OnDemand>> on_demand_;
};

}  // namespace auxrig::target
