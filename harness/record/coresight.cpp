#include "record/coresight.hpp"

#include <fmt/core.h>

#include "record/refusal.hpp"

namespace auxrig::record::coresight {
namespace {

// Version 2 differs only in keeping out a perf that would ignore HW_ID records.
constexpr std::uint64_t kFixedIdsVersion = 1;
constexpr std::uint64_t kAnnouncedIdsVersion = 2;
enum HeaderWord : std::size_t { kVersion, kTypeAndCpus, kSnapshot, kHeaderWords };
enum UnitWord : std::size_t { kMagic, kCpu, kParameters, kConfig, kTraceId };

constexpr std::uint64_t kEtmV3Magic = 0x3030303030303030;
constexpr std::uint64_t kEtmV4Magic = 0x4040404040404040;
constexpr std::uint64_t kEteMagic = 0x5050505050505050;
constexpr std::uint64_t kUnknownTimestampSource = ~std::uint64_t{0};

constexpr std::uint64_t kCpusWithFixedIds = 48;
constexpr std::uint64_t fixed_id(std::uint64_t cpu) { return 0x10 + 2 * cpu; }

struct Field {
  int low;
  int width;
  [[nodiscard]] std::uint64_t of(std::uint64_t value) const {
    return value >> low & ((std::uint64_t{1} << width) - 1);
  }
};
constexpr Field kIdr0TimestampSize{24, 5};
constexpr Field kIdr2ContextIdSize{5, 5};
constexpr Field kIdr2VmidSize{10, 5};
constexpr Field kIdr2VmidOption{29, 2};
constexpr Field kDevArchId{0, 16};
constexpr std::uint64_t kEteArchId = 0x5a13;
constexpr std::uint64_t kPidBytes = 4;

// The bits that the driver sets for each term, in TRCCONFIGR and in ETMv3's ETMCR.
struct Setting {
  const char* term;
  std::uint64_t trcconfigr;
  std::uint64_t etmcr;
};
constexpr auto kSettings = std::to_array<Setting>({
    {"branch_broadcast", 1 << 3, 1 << 8},
    {"cycacc", 1 << 4, 1 << 12},
    {"contextid1", 1 << 6, 1 << 14},
    {"contextid2", 1 << 7 | 1 << 15, 0},
    {"timestamp", 1 << 11, 1 << 28},
    {"retstack", 1 << 12, 1 << 29},
});

std::uint64_t control_register(const AuxEvent& event, std::uint64_t Setting::*bits) {
  std::uint64_t value = 0;
  for (const Setting& setting : kSettings) {
    if (event.pmu.value_of(setting.term, event.attribute.config) != 0) value |= setting.*bits;
  }
  return value;
}

class Unit {
 public:
  Unit(const Pmu& pmu, Cpu cpu) : pmu_(pmu), cpu_(cpu) {}

  [[nodiscard]] std::optional<std::uint64_t> find(std::string_view file) const {
    return pmu_.number(fmt::format("cpu{}/{}", number(cpu_), file));
  }

  [[nodiscard]] std::uint64_t read(std::string_view file) const {
    const std::optional<std::uint64_t> value = find(file);
    if (!value) refuse(fmt::format("does not show {} in sysfs", file));
    return *value;
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw Refusal(Status::kInvalid, fmt::format("cs_etm: CPU {} {}", number(cpu_), reason));
  }

 private:
  const Pmu& pmu_;
  Cpu cpu_;
};

}  // namespace

void check_units(AuxEvent& event) {
  const auto asked = [&](const char* term) {
    return event.pmu.value_of(term, event.attribute.config) != 0;
  };
  const bool timestamps = asked("timestamp");
  const bool el1_context = asked("contextid1");
  const bool el2_context = asked("contextid2");
  for (const Cpu cpu : event.cpus) {
    const Unit unit(event.pmu, cpu);
    const std::optional<std::uint64_t> idr0 = unit.find("trcidr/trcidr0");
    if (!idr0) {
      if (unit.find("mgmt/etmccer")) continue;
      unit.refuse("has no trace unit: the firmware describes none, or it did not probe");
    }
    if (timestamps && kIdr0TimestampSize.of(*idr0) == 0) {
      unit.refuse("has no timestamps: use timestamp=0, or leave it out with -C");
    }
    if (!el1_context && !el2_context) continue;
    const std::uint64_t idr2 = unit.read("trcidr/trcidr2");
    if (el1_context && kIdr2ContextIdSize.of(idr2) != kPidBytes) {
      unit.refuse("cannot trace CONTEXTIDR_EL1: use contextid=0, or leave it out with -C");
    }
    if (el2_context && (kIdr2VmidOption.of(idr2) == 0 || kIdr2VmidSize.of(idr2) < kPidBytes)) {
      unit.refuse("cannot trace CONTEXTIDR_EL2: use contextid=0, or leave it out with -C");
    }
  }
}

Metadata describe(const Request& request) {
  const AuxEvent& event = request.events.front();
  const std::uint64_t trcconfigr = control_register(event, &Setting::trcconfigr);
  const std::uint64_t etmcr = control_register(event, &Setting::etmcr);
  Metadata words{kAnnouncedIdsVersion, std::uint64_t{event.pmu.type()} << 32 | event.cpus.size(),
                 request.snapshot};
  for (const Cpu cpu : event.cpus) {
    const Unit unit(event.pmu, cpu);
    const std::size_t start = words.size();
    // A legal ID stands in until a HW_ID record gives the real one.
    words.insert(words.end(), {kEtmV4Magic, number(cpu), 0, trcconfigr,
                               fixed_id(number(cpu) % kCpusWithFixedIds)});
    if (const std::optional<std::uint64_t> idr0 = unit.find("trcidr/trcidr0")) {
      words.insert(words.end(), {*idr0, unit.read("trcidr/trcidr1"), unit.read("trcidr/trcidr2"),
                                 unit.read("trcidr/trcidr8"), unit.read("mgmt/trcauthstatus")});
      const std::uint64_t devarch = unit.find("mgmt/trcdevarch").value_or(0);
      if (kDevArchId.of(devarch) == kEteArchId) {
        words[start + kMagic] = kEteMagic;
        words.push_back(devarch);
      }
      words.push_back(unit.find("ts_source").value_or(kUnknownTimestampSource));
    } else {
      words[start + kMagic] = kEtmV3Magic;
      words[start + kConfig] = etmcr;
      words.insert(words.end(), {unit.read("mgmt/etmccer"), unit.read("mgmt/etmidr")});
    }
    words[start + kParameters] = words.size() - start - kConfig;
  }
  return words;
}

void assume_fixed_ids(Metadata& metadata) {
  metadata[kVersion] = kFixedIdsVersion;
  for (std::size_t unit = kHeaderWords; unit < metadata.size();
       unit += kConfig + metadata[unit + kParameters]) {
    metadata[unit + kTraceId] = fixed_id(metadata[unit + kCpu]);
  }
}

}  // namespace auxrig::record::coresight
