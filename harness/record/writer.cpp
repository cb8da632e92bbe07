#include "record/writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "capture/bytes.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace auxrig::record {
namespace {

using capture::append;
using capture::RecordHeader;
using capture::RecordType;
using capture::Section;

enum FeatureBit : std::uint32_t {
  kHostname = 3,
  kOsRelease = 4,
  kVersion = 5,
  kArch = 6,
  kCpuCount = 7,
  kCpuId = 9,
  kCommandLine = 11,
  kEventNames = 12,
  kPmuNames = 16,
  kTraceIndex = 18,
};

template <typename... Values>
std::string packed(const Values&... values) {
  std::string bytes;
  (append(bytes, values), ...);
  return bytes;
}

template <typename T>
std::string packed_each(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string count_of(const auto& things) {
  return packed(static_cast<std::uint32_t>(things.size()));
}

std::string counted(std::string_view text) {
  const std::string bytes = padded(text);
  return count_of(bytes) + bytes;
}

// SPE's decoder reads its data sources by the kind of core.
std::string cpu_id(Cpu cpu) {
  const fs::path midr =
      fmt::format("/sys/devices/system/cpu/cpu{}/regs/identification/midr_el1", number(cpu));
  return fs::exists(midr) ? std::string(trim(read_file(midr))) : "0";
}

}  // namespace

std::string padded(std::string_view text) {
  std::string bytes(text);
  bytes.append(capture::kRecordAlignment - text.size() % capture::kRecordAlignment, '\0');
  return bytes;
}

Writer::Writer(const fs::path& path, std::vector<EventEntry> events)
    : path_(path), events_(std::move(events)) {
  if (fs::is_regular_file(path) && !fs::is_empty(path)) fs::rename(path, path_ + ".old");
  // Trace shows what other programs did, so it is for its owner alone.
  file_ = ScopedFd(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file_) throw CannotRun(with_errno("cannot create " + path_));

  std::size_t longest = 0;
  for (const EventEntry& event : events_) longest = std::max(longest, event.attribute.size());
  std::string ids;
  std::string table;
  for (EventEntry& event : events_) {
    // perf steps from one attribute to the next by the size in each.
    event.attribute.resize(longest);
    event.attribute.replace(offsetof(perf_event_attr, size), 4, count_of(event.attribute));
    const std::string own = packed_each(event.ids);
    table += event.attribute + packed(Section{sizeof header_ + ids.size(), own.size()});
    ids += own;
  }
  std::ranges::copy(capture::kMagic, header_.start.magic.begin());
  header_.start.size = sizeof header_;
  header_.attr_size = longest + sizeof(Section);
  header_.attrs = {sizeof header_ + ids.size(), table.size()};
  header_.data.offset = header_.attrs.offset + table.size();
  write(packed(header_) + ids + table);
}

void Writer::add(RecordType type, std::uint16_t misc, std::string_view body) {
  const std::size_t size = sizeof(RecordHeader) + body.size();
  if (size > UINT16_MAX) {
    throw CannotRun(
        fmt::format("a record of {} bytes does not fit in {}: record fewer CPUs", size, path_));
  }
  write(packed(RecordHeader{type, misc, static_cast<std::uint16_t>(size)}).append(body));
}

void Writer::add_records(std::string_view records) { write(records); }

void Writer::add_trace(capture::AuxtraceBody place, const Pieces& trace) {
  const std::string padding(-trace.size() % capture::kRecordAlignment, '\0');
  place.size = trace.size() + padding.size();
  place.reference = trace_index_.size();
  trace_index_.push_back({end_, sizeof(RecordHeader) + sizeof place});
  add(RecordType::kAuxtrace, 0, packed(place));
  write(trace.first);
  write(trace.second);
  write(padding);
  trace_bytes_ += trace.size();
}

void Writer::set_metadata(std::uint32_t auxtrace_type, const Metadata& words) {
  const std::string body = packed(auxtrace_type, std::uint32_t{0}) + packed_each(words);
  if (metadata_offset_) return overwrite(*metadata_offset_, body);
  metadata_offset_ = end_ + sizeof(RecordHeader);
  add(RecordType::kAuxtraceInfo, 0, body);
}

std::map<std::uint32_t, std::string> Writer::features(
    const Request& request, const std::vector<std::string>& command_line) const {
  utsname system{};
  uname(&system);
  const auto configured = static_cast<std::uint32_t>(sysconf(_SC_NPROCESSORS_CONF));
  std::map<std::uint32_t, std::string> sections{
      {kHostname, counted(system.nodename)},
      {kOsRelease, counted(system.release)},
      {kVersion, counted("auxrig-record")},
      {kArch, counted(system.machine)},
      {kCpuCount, packed(configured) + count_of(request.online)},
      {kCpuId, counted(cpu_id(*request.events.front().cpus.begin()))},
      {kCommandLine, count_of(command_line)},
      {kEventNames, count_of(events_) + count_of(events_.front().attribute)},
      {kPmuNames, count_of(request.events)},
      {kTraceIndex, packed(std::uint64_t{trace_index_.size()}) + packed_each(trace_index_)}};
  for (const std::string& word : command_line) sections[kCommandLine] += counted(word);
  for (const EventEntry& event : events_) {
    sections[kEventNames] +=
        event.attribute + count_of(event.ids) + counted(event.name) + packed_each(event.ids);
  }
  for (const AuxEvent& event : request.events) {
    sections[kPmuNames] += packed(event.pmu.type()) + counted(event.pmu.name());
  }
  return sections;
}

void Writer::finish(const Request& request, const std::vector<std::string>& command_line) {
  header_.data.size = end_ - header_.data.offset;
  const std::map<std::uint32_t, std::string> sections = features(request, command_line);
  const std::uint64_t start = end_ + sections.size() * sizeof(Section);
  std::string table;
  std::string contents;
  for (const auto& [bit, bytes] : sections) {
    header_.features.at(bit / 8) |= 1 << bit % 8;
    append(table, Section{start + contents.size(), bytes.size()});
    contents += bytes;
  }
  write(table + contents);
  overwrite(0, packed(header_));
}

void Writer::write(std::string_view bytes) {
  write_all(file_.get(), bytes, path_);
  end_ += bytes.size();
}

void Writer::overwrite(std::uint64_t offset, std::string_view bytes) {
  if (pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
      std::ssize(bytes)) {
    throw CannotRun(with_errno("cannot complete " + path_));
  }
}

}  // namespace auxrig::record
