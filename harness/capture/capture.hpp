// A perf.data, read once into the tables that decoding and checking need.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/container.hpp"
#include "capture/coresight.hpp"
#include "capture/pmus.hpp"
#include "capture/records.hpp"

namespace auxrig::capture {

// Records kept in the tables below. Samples are only counted, and have no limit.
constexpr std::uint64_t kMaxKeptRecords = std::uint64_t{1} << 24;

// What the feature sections say. Anything may be empty.
struct Provenance {
  std::string recorder;  // "perf 6.12.95", "simpleperf"
  std::string host;
  std::string kernel;
  std::string arch;
  std::vector<std::string> command;
  std::vector<std::string> event_names;            // in the order of the attributes
  std::map<std::uint32_t, std::string> pmu_names;  // by an attribute's type
};

// Each table is in file order.
struct Capture {
  // A file, a directory, an OpenCSD snapshot, or "-" for standard input. Throws BadInput if nothing
  // can be read or a limit is passed. Otherwise it holds all that could be read: look at `damage`.
  static Capture open(const fs::path& path);
  static Capture parse(Bytes bytes, std::string name = "capture");  // the bytes must outlive it

  [[nodiscard]] const std::string& name() const { return container.name(); }
  [[nodiscard]] AuxKind aux_kind() const { return aux_info ? aux_info->kind : AuxKind::kNone; }
  [[nodiscard]] std::uint64_t count(RecordType type) const;
  [[nodiscard]] std::uint64_t aux_bytes() const;
  [[nodiscard]] const Attribute* aux_event() const;  // of SPE, PTT or PMCU; may be nullptr
  [[nodiscard]] std::string aux_pmu() const;         // its PMU's name, if the capture has it

  Container container;  // container.walk() visits every record
  std::vector<Damage> damage;
  std::vector<MappedFile> buffers;  // of an OpenCSD snapshot

  std::vector<Attribute> attributes;
  std::map<Feature, Bytes> features;
  Provenance provenance;
  std::map<std::string, std::string> build_ids;  // from path to hex
  std::map<RecordType, std::uint64_t> record_counts;
  std::optional<Clock> clock;

  std::optional<AuxInfo> aux_info;
  std::optional<CoreSightMetadata> coresight;
  std::optional<PmcuHeader> pmcu;
  std::vector<AuxRecord> aux_records;
  std::vector<AuxChunk> chunks;
  std::vector<HardwareId> hardware_ids;
  std::vector<Stamp> trace_starts;  // PERF_RECORD_ITRACE_START

  std::vector<Mapping> mappings;
  std::vector<Comm> comms;
  std::vector<Fork> forks;
  std::vector<Lost> lost;
};

}  // namespace auxrig::capture
