#include "capture/opencsd_snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "capture/raw.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::capture {
namespace {

constexpr std::size_t kMostIniBytes = 1 << 20;

// Not through inih, whose lines are too short for a list of buffers, and end a key at a colon.
class IniFile {
 public:
  using Entries = std::vector<std::pair<std::string, std::string>>;  // in the file's order

  explicit IniFile(fs::path file) : file_(std::move(file)) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    const std::string written = read_file(file_, kMostIniBytes);
    std::string_view rest = written;
    if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
    Entries* section = nullptr;
    for (int number = 1; !rest.empty(); ++number) {
      const std::string_view whole = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(whole.size() + 1, rest.size()));
      const std::string_view line = trim(whole.substr(0, whole.find_first_of(";#")));
      const std::size_t equals = line.find('=');
      if (line.starts_with('[') && line.ends_with(']')) {
        section = &sections[std::string(trim(line.substr(1, line.size() - 2)))];
      } else if (section != nullptr && equals != line.npos) {
        // A register's name may be followed by a remark in brackets.
        section->emplace_back(trim(line.substr(0, std::min(equals, line.find('(')))),
                              trim(line.substr(equals + 1)));
      } else if (!line.empty()) {
        throw BadInput(
            fmt::format("{}:{}: expected [SECTION], or KEY=VALUE in one", file_.string(), number));
      }
    }
  }

  [[noreturn]] void fail(const std::string& section, std::string_view cause) const {
    throw BadInput(
        fmt::format("{}: [{}]: {}", file_.string(), printable(section), printable(cause)));
  }

  [[nodiscard]] const Entries& entries(const std::string& section) const {
    static const Entries kNone;
    return sections.contains(section) ? sections.at(section) : kNone;
  }

  [[nodiscard]] std::optional<std::string> find(const std::string& section,
                                                std::string_view key) const {
    for (const auto& [name, value] : entries(section)) {
      if (name != key) continue;
      const bool is_quoted = value.size() > 1 && value.starts_with('"') && value.ends_with('"');
      return is_quoted ? value.substr(1, value.size() - 2) : value;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string text(const std::string& section, std::string_view key) const {
    const std::optional<std::string> value = find(section, key);
    if (!value) fail(section, fmt::format("'{}' is missing", key));
    return *value;
  }

  [[nodiscard]] std::uint64_t number(const std::string& section, std::string_view key) const {
    const std::optional<std::uint64_t> value = parse_number(text(section, key));
    if (!value) fail(section, fmt::format("'{}' is not a number", key));
    return *value;
  }

  [[nodiscard]] fs::path path(const std::string& section, std::string_view key) const {
    const fs::path name = fs::path(text(section, key)).lexically_normal();
    if (name.empty() || name.is_absolute() || *name.begin() == "..") {
      fail(section, fmt::format("'{}' names no file in the snapshot's folder", key));
    }
    return file_.parent_path() / name;
  }

  std::map<std::string, Entries> sections;

 private:
  fs::path file_;
};

std::optional<UnitKind> kind_of(const IniFile& device) {
  const std::map<std::string, UnitKind> kinds{{"ETM3", UnitKind::kEtmV3},
                                              {"PTM1", UnitKind::kPtm},
                                              {"PFT1", UnitKind::kPtm},
                                              {"ETM4", UnitKind::kEtmV4},
                                              {"ETE", UnitKind::kEte}};
  const std::string type = device.text("device", "type");
  const auto kind = kinds.find(type.substr(0, type.find('.')));
  return kind == kinds.end() ? std::nullopt : std::optional(kind->second);
}

TraceUnit read_unit(const IniFile& device, Cpu cpu) {
  const std::optional<UnitKind> kind = kind_of(device);
  if (!kind) {
    device.fail("device",
                fmt::format("a core's trace is not of type '{}'", device.text("device", "type")));
  }
  TraceUnit unit = usual_unit(*kind);
  unit.cpu = cpu;
  for (const UnitRegister& one : registers_of(unit.kind)) {
    if (one.is_required || device.find("regs", one.name)) {
      unit.*one.field = static_cast<std::uint32_t>(device.number("regs", one.name));
    }
  }
  return unit;
}

void add_dumps(const IniFile& core, Capture& capture) {
  for (const auto& entry : core.sections) {
    const std::string& section = entry.first;
    if (!section.starts_with("dump")) continue;
    Mapping dump{.start = core.number(section, "address"),
                 .page_offset = core.find(section, "offset") ? core.number(section, "offset") : 0,
                 .path = core.path(section, "file"),
                 .kind = Mapping::Kind::kDump};
    std::error_code absent;
    const std::uint64_t bytes = fs::file_size(dump.path, absent);
    if (absent) core.fail(section, fmt::format("{}: {}", dump.path, absent.message()));
    dump.size = std::min(bytes - std::min(bytes, dump.page_offset), ~dump.start);
    if (core.find(section, "length"))
      dump.size = std::min(dump.size, core.number(section, "length"));
    capture.mappings.push_back(std::move(dump));
  }
}

}  // namespace

bool is_opencsd_snapshot(const fs::path& path) {
  std::error_code no_folder;
  return fs::exists(path / kSnapshotIndex, no_folder);
}

Capture read_opencsd_snapshot(const fs::path& folder) {
  Capture capture = bare_coresight(folder);
  capture.provenance.recorder = "OpenCSD snapshot";
  const IniFile index(folder / kSnapshotIndex);
  const IniFile trace(index.path("trace", "metadata"));
  if (index.entries("device_list").size() > 2 * kMaxCpus) {
    index.fail("device_list", fmt::format("the limit is {} devices", 2 * kMaxCpus));
  }
  std::map<std::string, IniFile> devices;
  std::vector<std::string> cores;
  for (const auto& entry : index.entries("device_list")) {
    const IniFile device(index.path("device_list", entry.first));
    const std::string name = device.text("device", "name");
    if (!devices.emplace(name, device).second)
      device.fail("device", "another device has this name");
    if (device.find("device", "class") == "core") cores.push_back(name);
    add_dumps(device, capture);
  }

  std::map<std::string, Cpu> cpu_of_source;
  for (const auto& [core, source] : trace.entries("core_trace_sources")) {
    const auto found = std::ranges::find(cores, core);
    if (found == cores.end()) trace.fail("core_trace_sources", "no core is called " + core);
    cpu_of_source.emplace(source, static_cast<Cpu>(found - cores.begin()));
  }
  std::map<std::string, std::vector<TraceUnit>> units_by_buffer;
  CpuSet traced;
  for (const auto& [source, buffers] : trace.entries("source_buffers")) {
    if (!devices.contains(source)) trace.fail("source_buffers", "no device is called " + source);
    const IniFile& device = devices.at(source);
    if (!cpu_of_source.contains(source)) {
      if (kind_of(device)) trace.fail("core_trace_sources", "no core has the source " + source);
      continue;
    }
    const Cpu cpu = cpu_of_source.at(source);
    if (!traced.insert(cpu).second)
      trace.fail("source_buffers", cores[number(cpu)] + " is traced twice");
    // Any further buffer has the same trace, from a replicator.
    units_by_buffer[std::string(trim(buffers.substr(0, buffers.find(','))))].push_back(
        read_unit(device, cpu));
  }

  const std::string list = trace.text("trace_buffers", "buffers");
  for (const std::string_view word : split(list, ',')) {
    const std::string section(trim(word));
    const auto units = units_by_buffer.extract(trace.text(section, "name"));
    if (!units) continue;  // such as an STM's
    const std::string format = trace.find(section, "format").value_or("coresight");
    if (format != "coresight" && format != "source_data") {
      trace.fail(section,
                 fmt::format("auxrig reads 'coresight' and 'source_data', and not '{}'", format));
    }
    add_buffer(capture, capture.buffers.emplace_back(trace.path(section, "file")).bytes(),
               format == "coresight", units.mapped());
  }
  if (!units_by_buffer.empty()) {
    trace.fail("source_buffers", "no buffer is called " + units_by_buffer.begin()->first);
  }
  return capture;
}

}  // namespace auxrig::capture
