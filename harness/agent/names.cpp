#include "agent/names.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::agent {

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> entries(fs::directory_iterator(folder, absent), {});
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> trace_devices() {
  std::vector<fs::path> devices = entries_of("/sys/bus/coresight/devices");
  for (fs::path& device : devices) device = fs::canonical(device);
  return devices;
}

std::string with_sysfs_names(std::string text, const runfolder::Machine& machine) {
  for (const runfolder::DeclaredDevice& device : machine.devices) {
    const std::string word = '{' + device.name + '}';
    if (text.find(word) == std::string::npos) continue;
    const std::vector<fs::path> present = trace_devices();
    const auto found = std::ranges::find_if(present, [&](const fs::path& path) {
      return (path.string() + '/').find(device.sysfs_part) != std::string::npos;
    });
    if (found == present.end()) throw CannotRun(device.name + " is not in sysfs");
    text = replace_all(text, word, found->filename().string());
  }
  return text;
}

}  // namespace auxrig::agent
