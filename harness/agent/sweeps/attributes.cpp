// Reads every attribute of every kind of device, and writes good, boundary and bad values to it.
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "agent/names.hpp"
#include "agent/sweeps/devices.hpp"
#include "agent/sweeps/perf_event.hpp"
#include "agent/sweeps/sweep.hpp"
#include "os/text.hpp"

namespace auxrig::agent {
namespace {

using Words = std::initializer_list<std::string_view>;

const Words kValues{"0",      "1",       "2",          "3",           "4",
                    "7",      "8",       "10",         "15",          "16",
                    "31",     "32",      "0x1f",       "0xff",        "0x100",
                    "0xffff", "0x10000", "0xffffffff", "0x100000000", "0xffffffffffffffff",
                    "-1",     "0 0",     "0 1",        "1 0",         "1 1",
                    "3 7",    "4 8",     "0xff 0xff",  "2 4 1",       "none",
                    "instr",  "ctxid",   "vmid",       "all",         "junk",
                    "\n"};
const Words kNotTheDrivers{"uevent", "power", "subsystem", "waiting_for_supplier",
                           "perf_event_mux_interval_ms"};
const Words kLeftToOtherSweeps{"enable_source", "enable_sink", "buffer_size"};
// They hold addresses, or numbers that depend on how much has been traced.
const Words kUnsteady{"rrp", "rwp", "dba", "sladdr", "sts", "type", "cntr_val"};

bool is_among(Words words, const fs::path& file) {
  return std::ranges::count(words, file.filename().native()) > 0;
}

struct Attribute {
  fs::path file;
  std::string title;  // as in "etm0/mgmt/trcpdcr"
  bool readable;
  bool writable;

  // The others then stand for another comparator, counter or channel.
  [[nodiscard]] bool selects() const {
    return title.ends_with("_idx") || title.ends_with("_sel") || title.ends_with("_select");
  }
};

void find_attributes(const fs::path& folder, const std::string& title,
                     std::vector<Attribute>& found) {
  for (const fs::path& file : entries_of(folder)) {
    struct stat status {};
    if (is_among(kNotTheDrivers, file) || lstat(file.c_str(), &status) != 0) continue;
    const std::string own = title + '/' + file.filename().string();
    if (S_ISDIR(status.st_mode)) find_attributes(file, own, found);
    if (!S_ISREG(status.st_mode)) continue;
    found.push_back({file, own, (status.st_mode & S_IRUSR) != 0,
                     (status.st_mode & S_IWUSR) != 0 && !is_among(kLeftToOtherSweeps, file)});
  }
}

class AttributeSweep {
 public:
  AttributeSweep(Sweep& sweep, const fs::path& folder, const std::string& title) : sweep_(sweep) {
    find_attributes(folder, title, attributes_);
    std::erase_if(attributes_,
                  [&](const Attribute& one) { return !sweep.takes(one.file.filename().native()); });
  }

  void read_all(const std::string& when) {
    for (const Attribute& attribute : attributes_) {
      if (!attribute.readable) continue;
      const std::string text = read(attribute);
      sweep_.answer("reading " + attribute.title + when,
                    is_among(kUnsteady, attribute.file) ? "" : text);
    }
  }

  void write_all() {
    const Provocation provocation;
    for (const Attribute& attribute : attributes_) {
      if (!attribute.writable) continue;
      std::vector<std::string> values(kValues.begin(), kValues.end());
      values.emplace_back(4000, '1');
      const std::string choices = text_of(attribute.file.parent_path() / "buf_modes_available");
      if (attribute.title.ends_with("buf_mode_preferred")) {
        for (const std::string_view choice : split(choices, ' ')) values.emplace_back(choice);
      }
      if (!attribute.readable) values.emplace_back("1");  // which the others may then show
      for (const std::string& value : values) write(attribute, value);
      if (attribute.selects()) try_last_choice(attribute);
    }
    read_all(" after the writes");
    for (const Attribute& attribute : attributes_) {
      if (attribute.title.ends_with("reset")) write_setting(attribute.file, "1");
    }
    read_all(" after a reset");
  }

 private:
  std::string read(const Attribute& attribute) {
    if (!attribute.readable) return "";
    std::string text;
    const int error = read_setting(attribute.file, text);
    const auto is_text = [](unsigned char letter) {
      return std::isprint(letter) || std::isspace(letter);
    };
    if (!std::ranges::all_of(text, is_text))
      sweep_.wrong(attribute.title + " reads as more than text");
    return error == 0 ? std::string(trim(text)) : outcome_of(error);
  }

  void write(const Attribute& attribute, const std::string& value) {
    const std::string deed =
        fmt::format("writing '{}' to {}", shortened(trim(value), 24), attribute.title);
    const std::string before = read(attribute);
    const int error = write_setting(attribute.file, value);
    const std::string now = read(attribute);
    sweep_.answer(deed, fmt::format("{}, then '{}'", outcome_of(error), now));
    if (error == EMSGSIZE)
      sweep_.wrong(
          fmt::format("a write to {} returns neither its length nor an error", attribute.title));
    if (error != 0 && error != EMSGSIZE && now != before) {
      sweep_.wrong(
          fmt::format("a write to {} is refused, and changes it all the same", attribute.title));
    }
    if (error == 0 && attribute.readable) write_setting(attribute.file, before);
  }

  // An index that is one too large shows only when the array is used.
  void try_last_choice(const Attribute& selector) {
    constexpr int kMostChoices = 260;
    const std::string before = read(selector);
    for (int choice = 0; choice < kMostChoices; ++choice)
      write_setting(selector.file, fmt::format("{:#x}", choice));
    const std::string last =
        fmt::format(" with {} at its highest", selector.file.filename().string());
    sweep_.answer("the highest " + selector.title, read(selector));
    const std::string family = selector.title.substr(0, selector.title.rfind('_'));
    for (const Attribute& attribute : attributes_) {
      if (&attribute == &selector || !attribute.title.starts_with(family)) continue;
      const std::string old = read(attribute);
      const int error = attribute.writable ? write_setting(attribute.file, "0xff") : 0;
      sweep_.answer(attribute.title + last,
                    fmt::format("'{}', {}, '{}'", old, outcome_of(error), read(attribute)));
      if (attribute.writable && attribute.readable) write_setting(attribute.file, old);
    }
    write_setting(selector.file, before);
  }

  Sweep& sweep_;
  std::vector<Attribute> attributes_;
};

void try_devices(Sweep& sweep) {
  const std::vector<TraceDevice> devices = some_of(all_devices());
  for (std::size_t at = 0; at < devices.size(); ++at) {
    const TraceDevice& device = devices[at];
    AttributeSweep attributes(sweep, device.path, device.name);
    attributes.read_all("");
    // A write may rightly change a trace that is running, and a session's must stay exact.
    const bool is_last = at + 1 == devices.size() || devices[at + 1].kind != device.kind;
    if (is_last && !(sweep.contended && device.traced_cpu())) attributes.write_all();
  }
}

}  // namespace

// Some attributes write through to a device that is on, and others must refuse.
void sweep_live_attributes(Sweep& sweep) {
  const std::vector<Route> sinks = sysfs_routes();
  if (sinks.empty()) return;
  std::vector<Route> routes;
  for (const TraceDevice& source : some_of(devices_with("enable_source"))) {
    const Route route{source, sinks.back().sink};
    if (source.reaches(route.sink) && sweep.must_work("enabling " + source.name, route.start())) {
      routes.push_back(route);
    }
  }
  const std::vector<TraceDevice> helpers = some_of(devices_with("enable"));
  for (const TraceDevice& helper : helpers)
    sweep.must_work("enabling " + helper.name, helper.set("enable", "1"));
  try_devices(sweep);
  const Provocation provocation;
  for (const TraceDevice& helper : helpers)
    sweep.answer("disabling " + helper.name, helper.set("enable", "0"));
  for (const Route& route : routes) {
    route.stop();
    route.source.set("reset", "1");
  }
}

void sweep_attributes(Sweep& sweep) {
  try_devices(sweep);
  for (const AuxPmu& pmu : aux_pmus()) {
    AttributeSweep attributes(sweep, pmu.path, pmu.name);
    attributes.read_all("");
    if (!sweep.contended) attributes.write_all();
  }
  for (const fs::path& module : entries_of("/sys/module")) {
    if (!is_trace_module(module.filename().native())) continue;
    AttributeSweep(sweep, module / "parameters", module.filename()).write_all();
  }
  for (const fs::path& folder : entries_of("/sys/kernel/debug")) {
    if (!is_trace_module(folder.filename().native())) continue;
    AttributeSweep(sweep, folder, "debugfs " + folder.filename().string()).write_all();
  }
}

}  // namespace auxrig::agent
