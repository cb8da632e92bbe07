#include <algorithm>
#include <array>

#include "devices/kinds.hpp"
#include "os/text.hpp"
#include "survey/parts.hpp"
#include "survey/sysfs.hpp"

namespace auxrig::survey {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

// By a part of a `compatible` string, a PCI ID or a platform device's name.
constexpr std::array<Pair, 4> kOtherModules{{{"arm,statistical-profiling-extension", "arm_spe_pmu"},
                                             {"arm,spe-v1", "arm_spe_pmu"},
                                             {"pci:v000019E5d0000A12E", "hisi_ptt"},
                                             {",coresight-", ""}}};

// Nothing if this describes no trace hardware, and empty if no driver is known for it.
std::optional<std::string_view> module_for(std::string_view description) {
  const auto has = [&](std::string_view name) { return mentions(description, name); };
  if (const auto* const kind = devices::named_by_firmware(has)) return kind->driver.module;
  const auto* const other = std::ranges::find_if(kOtherModules, has, &Pair::first);
  return other == kOtherModules.end() ? std::nullopt : std::optional(other->second);
}

// Only files that are safe to read: `mgmt/trctraceid`, for one, takes a trace ID.
std::vector<std::string> files_to_read(const std::string& kind) {
  if (kind == "etm4" || kind == "ete") {
    return {"trcidr/trcidr0", "trcidr/trcidr1",     "trcidr/trcidr2", "trcidr/trcidr3",
            "trcidr/trcidr4", "trcidr/trcidr5",     "trcidr/trcidr8", "mgmt/trcdevarch",
            "mgmt/trcoslsr",  "mgmt/trcauthstatus", "ts_source"};
  }
  if (kind == "etr" || kind == "etf" || kind == "etb") {
    return {"mgmt/rsz", "mgmt/rdp",        "mgmt/sts",   "mgmt/ctl", "mgmt/ffsr",
            "mgmt/dba", "mgmt/authstatus", "mgmt/devid", "mgmt/rwp", "buffer_size"};
  }
  if (kind == "trbe") return {"align", "flag"};
  if (kind == "smb") return {"mgmt/buf_size"};
  return {};
}

std::string kind_of(const fs::path& folder) {
  const std::string name = folder.filename();
  const std::string_view prefix = without_number(name);
  if (prefix == "etm") return is_there(folder / "trcidr") ? "etm4" : "etm3";
  const auto* const known =
      devices::find([&](const auto& one) { return one.sysfs_name == prefix; });
  return std::string(known && known->role == devices::Role::kStore ? known->sink_kind() : prefix);
}

std::string node_of(const fs::path& device) {
  constexpr std::string_view kBase = "/devicetree/base";
  const std::string node = real_path(device / "of_node");
  if (const std::size_t base = node.find(kBase); base != std::string::npos) {
    return node.substr(base + kBase.size());
  }
  return text_of(device / "firmware_node/path");
}

std::string driver_of(const fs::path& device) {
  const fs::path module = real_path(device / "driver/module");
  std::string name = (module.empty() ? real_path(device / "driver") : module).filename();
  std::ranges::replace(name, '_', '-');
  return name;
}

std::optional<Cpu> cpu_of(const fs::path& folder, const std::string& kind) {
  const std::string name = folder.filename();
  const std::optional<std::int64_t> cpu = kind == "trbe" || kind == "cti_cpu"
                                              ? to_number(name.substr(without_number(name).size()))
                                              : number_in(folder / "cpu");
  if (!cpu || *cpu < 0 || *cpu >= kMaxCpus) return std::nullopt;
  return Cpu{static_cast<std::uint32_t>(*cpu)};
}

// The links of `folder` that are named `prefix` and a port, with the device that each leads to.
std::vector<std::pair<int, fs::path>> ports_of(const fs::path& folder, std::string_view prefix) {
  std::vector<std::pair<int, fs::path>> ports;
  for (const fs::path& link : entries_of(folder / "connections")) {
    const std::string name = link.filename();
    if (!name.starts_with(prefix)) continue;
    const std::optional<std::int64_t> port = to_number(name.substr(prefix.size()));
    if (port) ports.emplace_back(*port, real_path(link));
  }
  return ports;
}

std::vector<Connection> outputs_of(const fs::path& folder) {
  std::vector<Connection> outputs;
  for (const auto& [port, target] : ports_of(folder, "out:")) {
    if (target.empty()) continue;
    Connection connection{.port = port, .to = target.filename()};
    for (const auto& [in_port, source] : ports_of(target, "in:")) {
      if (source == folder) connection.to_port = in_port;
    }
    outputs.push_back(connection);
  }
  return outputs;
}

// Adds the node if it or anything under it is wanted, and says whether it did.
bool gather(const fs::path& folder, const std::string& path, bool wanted,
            std::vector<TreeNode>& nodes) {
  wanted = wanted || path == "/cpus" || is_there(folder / "out-ports") ||
           module_for(bytes_of(folder / "compatible").value_or(""));
  const std::size_t place = nodes.size();
  nodes.push_back({.path = path.empty() ? "/" : path});
  bool needed = wanted;
  std::vector<fs::path> files;
  for (const fs::path& entry : entries_of(folder)) {
    std::error_code ignored;
    if (!fs::is_directory(fs::symlink_status(entry, ignored))) {
      files.push_back(entry);
    } else if (gather(entry, path + '/' + entry.filename().string(), wanted, nodes)) {
      needed = true;
    }
  }
  if (!needed) {
    nodes.pop_back();
    return false;
  }
  for (const fs::path& file : files) {
    if (file.filename() == "name" || file.filename() == "serial-number") continue;
    if (auto bytes = bytes_of(file)) nodes[place].properties[file.filename()] = std::move(*bytes);
  }
  return true;
}

}  // namespace

std::vector<Device> find_devices(const Options& options, const CpuSet& online) {
  std::vector<Device> devices;
  const std::size_t root_length = real_path(options.root / "sys").parent_path().string().size();
  for (const fs::path& link : entries_of(options.root / "sys/bus/coresight/devices")) {
    const fs::path folder = real_path(link);
    if (folder.empty()) continue;
    Device device{.name = link.filename(),
                  .kind = kind_of(folder),
                  .parent = folder.parent_path().filename(),
                  .path = folder.string().substr(root_length > 1 ? root_length : 0),
                  .node = node_of(folder.parent_path()),
                  .driver = driver_of(folder.parent_path()),
                  .outputs = outputs_of(folder)};
    device.cpu = cpu_of(folder, device.kind);
    device.is_sink =
        is_there(folder / "enable_sink") ||
        is_there(options.root / "sys/bus/event_source/devices/cs_etm/sinks" / device.name);
    device.in_use = text_of(folder / (device.is_sink ? "enable_sink" : "enable_source")) == "1";

    const bool excluded = std::ranges::any_of(
        options.excluded, [&](const std::string& word) { return device.is_called(word); });
    // The driver reads a trace unit on its own CPU, and gives rubbish if that is offline.
    if (!excluded && (!device.cpu || online.contains(*device.cpu))) {
      for (const std::string& file : files_to_read(device.kind)) {
        const std::string text = text_of(folder / file);
        // TRBE prints hexadecimal with no prefix.
        const auto value = to_number(device.kind == "trbe" ? "0x" + text : text);
        if (value && text != "-1") device.values[file] = *value;
      }
      const std::string modes = text_of(folder / "buf_modes_available");
      for (const std::string_view mode : split(modes, ' ')) {
        device.values["buf_modes_available/" + std::string(mode)] = 1;
      }
    }
    devices.push_back(std::move(device));
  }
  return devices;
}

std::vector<Unbound> find_unbound(const fs::path& root) {
  std::vector<Unbound> unbound;
  for (const std::string_view bus : {"amba", "platform", "pci"}) {
    for (const fs::path& device : entries_of(root / "sys/bus" / bus / "devices")) {
      if (is_there(device / "driver")) continue;
      const std::string description = bytes_of(device / "of_node/compatible").value_or("") +
                                      text_of(device / "firmware_node/modalias") +
                                      text_of(device / "modalias");
      if (const std::optional<std::string_view> module = module_for(description)) {
        unbound.push_back({device.filename(), node_of(device), std::string(*module)});
      } else if (bus == "amba" && is_there(device / "of_node/cpu") &&
                 is_there(device / "of_node/out-ports")) {
        // A trace unit that is called nothing but a PrimeCell.
        unbound.push_back(
            {device.filename(), node_of(device), std::string(devices::kEtmDriver.module)});
      }
    }
  }
  return unbound;
}

std::vector<TreeNode> read_tree(const fs::path& root) {
  std::vector<TreeNode> nodes;
  gather(root / "sys/firmware/devicetree/base", "", false, nodes);
  return nodes;
}

}  // namespace auxrig::survey
