#include "inspect/snapshot_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capture/opencsd_snapshot.hpp"
#include "capture/raw.hpp"
#include "decode/coresight/sources.hpp"
#include "os/error.hpp"

namespace auxrig::inspect {
namespace {

using capture::TraceUnit;
using decode::Origin;

// The part of one segment of an image that was executed.
struct Dump {
  std::uint64_t start;
  std::uint64_t end;
  decode::Location place;  // of `start`

  // With some more, since a decoder reads on to the next branch.
  [[nodiscard]] std::string_view bytes() const {
    constexpr std::uint64_t kMore = 4096;
    return capture::as_text(place.image->code_at(place.image_address))
        .substr(0, end - start + kMore);
  }
};

class Collector : public decode::Listener {
 public:
  Collector(const capture::Capture& capture, fs::path folder)
      : sources_(capture), folder_(std::move(folder)) {}

  void on_packet(const Origin& origin, const decode::Packet& packet) override {
    if (packet.is_whole) add(origin, capture::as_text(packet.bytes));
  }

  // A snapshot has no AUX records, so loss must be told in the trace itself.
  void on_gap(const Origin& origin, const decode::Gap& gap) override {
    constexpr std::string_view kOverflowPacket("\x00\x05", 2);
    const bool is_loss =
        gap.cause != decode::GapCause::kOverflow &&
        (is_flagged_loss(gap.cause) || gap.cause == decode::GapCause::kMissingData);
    const auto buffer = buffers.find(origin.cpu.value_or(Cpu{}));
    if (is_loss && buffer != buffers.end() && !buffer->second.unit.is_v7())
      add(origin, kOverflowPacket);
    if (gap.cause == decode::GapCause::kUnsynchronised ||
        gap.cause == decode::GapCause::kUnknownSource) {
      left_out.insert(fmt::format("trace that cannot be decoded ({})", name(gap.cause)));
    }
    if (lacks_code(gap.cause)) left_out.insert("code that was not found");
  }

  void on_range(const Origin& /*origin*/, const decode::Range& range) override {
    const decode::Location& place = range.start;
    if (place.image == nullptr) return;
    const std::uint64_t segment_end =
        place.address + place.image->code_at(place.image_address).size();
    Dump& dump =
        dumps.try_emplace({segment_end, place.image->path()}, Dump{place.address, range.end, place})
            .first->second;
    if (place.address < dump.start) dump = {place.address, dump.end, place};
    dump.end = std::max(dump.end, range.end);
  }

  void flush() {
    for (auto& entry : buffers) entry.second.flush();
  }

  struct Buffer {
    void flush() { write_all(file.get(), std::exchange(unwritten, {}), "a trace buffer"); }

    TraceUnit unit;
    ScopedFd file;
    std::string unwritten;
  };

  std::map<Cpu, Buffer> buffers;
  std::map<std::pair<std::uint64_t, std::string>, Dump>
      dumps;  // by the segment's end, and the image
  std::set<std::string> left_out;

 private:
  void add(const Origin& origin, std::string_view bytes) {
    constexpr std::size_t kWriteBytes = 1 << 16;
    const Cpu cpu = origin.cpu.value_or(Cpu{});
    const auto [entry, is_new] = buffers.try_emplace(cpu);
    Buffer& buffer = entry->second;
    if (is_new) {
      buffer.unit = *sources_.unit_for(sources_.of(origin.cpu));
      buffer.file = create_file(folder_ / fmt::format("trace_{}.bin", number(cpu)));
    }
    if ((buffer.unwritten += bytes).size() >= kWriteBytes) buffer.flush();
  }

  const decode::coresight::Sources sources_;
  const fs::path folder_;
};

// A snapshot has one address space, so of two programs at one address it can have only one.
std::string write_dumps(Collector& collected, const fs::path& folder) {
  std::string sections;
  std::uint64_t taken_to = 0;
  std::size_t count = 0;
  for (const auto& [key, dump] : collected.dumps) {
    if (dump.start < taken_to) {
      collected.left_out.insert(
          fmt::format("{} at {:#x}, where other code ran too", key.second, dump.start));
      continue;
    }
    taken_to = dump.start + dump.bytes().size();
    const std::string file = fmt::format("code_{:x}.bin", dump.start);
    write_file(folder / file, dump.bytes());
    sections += fmt::format("\n[dump{}]\nfile={}\naddress={:#x}\nlength={:#x}\n", count++, file,
                            dump.start, dump.bytes().size());
  }
  return sections;
}

std::string describe_source(TraceUnit unit, std::uint32_t cpu) {
  constexpr std::array kTypes = {"ETM3.5", "PTM1.1", "ETM4", "ETE"};
  unit.trace_id_field = 0x10;  // it is alone in its buffer
  std::string text =
      fmt::format("[device]\nname=source_{}\nclass=trace_source\ntype={}\n\n[regs]\n", cpu,
                  kTypes.at(static_cast<std::size_t>(unit.kind)));
  for (const capture::UnitRegister& one : capture::registers_of(unit.kind)) {
    text += fmt::format("{}={:#010x}\n", one.name, unit.*one.field);
  }
  return text;
}

// Every CPU up to the last has a core, so that each keeps its number.
void write_descriptions(const Collector& collected, const std::string& dumps,
                        const fs::path& folder) {
  std::vector<std::string> files;
  const auto add_device = [&](const std::string& name, const std::string& text) {
    write_file(folder / (name + ".ini"), text);
    files.push_back(fmt::format("device{}={}.ini\n", files.size(), name));
  };
  std::vector<std::string> names;
  std::string buffers;
  std::string source_buffers;
  std::string core_sources;
  for (std::uint32_t cpu = 0; cpu <= number(collected.buffers.rbegin()->first); ++cpu) {
    const auto buffer = collected.buffers.find(Cpu{cpu});
    const bool is_traced = buffer != collected.buffers.end();
    add_device(fmt::format("cpu_{}", cpu),
               fmt::format("[device]\nname=cpu_{}\nclass=core\ntype={}\n\n[regs]\n{}", cpu,
                           is_traced && buffer->second.unit.is_v7() ? "ARMv7-A" : "ARM-AA64",
                           is_traced ? dumps : ""));
    if (!is_traced) continue;
    add_device(fmt::format("source_{}", cpu), describe_source(buffer->second.unit, cpu));
    names.push_back(fmt::format("buffer{}", cpu));
    buffers +=
        fmt::format("\n[buffer{0}]\nname=trace_{0}\nfile=trace_{0}.bin\nformat=source_data\n", cpu);
    source_buffers += fmt::format("source_{0}=trace_{0}\n", cpu);
    core_sources += fmt::format("cpu_{0}=source_{0}\n", cpu);
  }
  write_file(
      folder / "trace.ini",
      fmt::format("[trace_buffers]\nbuffers={}\n{}\n[source_buffers]\n{}\n[core_trace_sources]\n{}",
                  fmt::join(names, ","), buffers, source_buffers, core_sources));
  write_file(
      folder / capture::kSnapshotIndex,
      fmt::format("[snapshot]\nversion=1.0\n\n[device_list]\n{}\n[trace]\nmetadata=trace.ini\n",
                  fmt::join(files, "")));
}

}  // namespace

std::vector<std::string> write_opencsd_snapshot(const capture::Capture& capture,
                                                decode::ImageStore& images, decode::Options options,
                                                const fs::path& folder) {
  const auto refuse = [&](const std::string& cause) {
    throw BadInput(capture.name() + ": " + cause);
  };
  if (const auto reason = decode::why_undecodable(capture)) refuse(*reason);
  if (!capture.coresight) refuse("a snapshot holds only CoreSight trace");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw BadInput(folder.string() + " exists, and is not an empty folder");
  }
  std::error_code error;
  if (fs::create_directories(folder, error); error) {
    throw BadInput(fmt::format("cannot create {}: {}", folder.string(), error.message()));
  }
  Collector collected(capture, folder);
  options.packets = true;
  decode::decode(capture, images, {&collected}, options);
  if (collected.buffers.empty()) refuse("its trace has no packet");
  collected.flush();
  write_descriptions(collected, write_dumps(collected, folder), folder);
  return {collected.left_out.begin(), collected.left_out.end()};
}

}  // namespace auxrig::inspect
