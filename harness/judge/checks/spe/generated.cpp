#include "judge/checks/spe/generated.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "capture/draft.hpp"
#include "decode/decode.hpp"
#include "os/error.hpp"

namespace auxrig::judge::generated {
namespace {

using namespace event;

constexpr std::uint64_t kUser = 0x0000'aaaa'1234'0000;
constexpr std::uint64_t kKernel = 0xffff'8000'8123'0000;
constexpr std::uint64_t kLowBytes = (std::uint64_t{1} << 56) - 1;

struct Operation {
  std::string_view name;
  std::uint8_t subclass;
  std::string_view words;  // in perf's dump
  Series since;            // the first perf that has been seen to print them
};

// From the Operation Type packet in the Arm ARM. Bit 0 makes a load into a store.
constexpr Operation kAccesses[] = {
    {"general-purpose", 0x00, "GP-REG"},
    {"SIMD", 0x04, "SIMD-FP"},
    {"atomic", 0x06, "AT"},
    {"exclusive", 0x0a, "EXCL"},
    {"acquire-release", 0x12, "AR"},
    {"acquiring exclusive", 0x1a, "EXCL AR"},
    {"unspecified", 0x10, "UNSPEC-REG"},
    {"allocation tag", 0x14, "MTE-TAG", {6, 12}},
    {"memory copy", 0x20, "MEMCPY", {6, 12}},
    {"system register", 0x30, "NV-SYSREG"},
    {"guarded control stack", 0x40, "GCS", {7, 3}},
    {"SVE", 0x28, "EVLEN 128"},
    {"predicated SVE", 0x4c, "EVLEN 512 PRED"},
    {"gathering SVE", 0xbc, "EVLEN 256 PRED SG"},
};
constexpr Operation kMemorySet{"memory set", 0x25, "MEMSET", {6, 12}};
constexpr Operation kOthers[] = {
    {"plain", 0x00, "OTHER INSN-OTHER"},
    {"conditional select", 0x01, "OTHER COND-SELECT"},
    {"floating-point", 0x02, "OTHER FP INSN-OTHER", {7, 3}},
    {"Advanced SIMD", 0x04, "OTHER ASE INSN-OTHER", {7, 3}},
    {"SVE", 0x18, "SVE-OTHER EVLEN 64"},
    {"predicated floating-point SVE", 0x6e, "SVE-OTHER EVLEN 2048 FP PRED"},
    {"SME", 0x9a, "SME-OTHER ETS 512 FP", {7, 3}},
};
constexpr Operation kBranches[] = {
    {"direct", 0x00, "B"},
    {"conditional", 0x01, "B COND"},
    {"indirect", 0x02, "B IND"},
    {"call", 0x08, "B CR-BL", {7, 3}},
    {"indirect call", 0x0a, "B IND CR-BL", {7, 3}},
    {"return", 0x12, "B IND CR-RET", {7, 3}},
};

Packet packet_of(const Record& record) {
  const auto find = [&](const auto& table, int subclass) {
    return *std::ranges::find(table, subclass, &Operation::subclass);
  };
  const Operation operation = record.kind == Record::kOther    ? find(kOthers, record.subclass)
                              : record.kind == Record::kBranch ? find(kBranches, record.subclass)
                              : record.subclass == kMemorySet.subclass
                                  ? kMemorySet
                                  : find(kAccesses, record.subclass & ~1);
  const char* const direction = record.is_store() ? "ST " : "LD ";
  return {
      .text = fmt::format("{}{}", record.kind == Record::kMemory ? direction : "", operation.words),
      .since = operation.since};
}

void add_accesses(Records& all) {
  for (const auto& [name, subclass, words, since] : kAccesses) {
    for (const std::uint8_t store : {0, 1}) {
      all.push_back({fmt::format("a {} {}", name, store ? "store" : "load"), Record::kMemory,
                     static_cast<std::uint8_t>(subclass | store), kRetired | kL1Access, 0,
                     kUser + 8});
    }
  }
  all.push_back(
      {"a memory set", Record::kMemory, kMemorySet.subclass, kRetired | kL1Access, 0, kUser + 8});
  const auto load = [&](std::string about, std::uint64_t events) -> Record& {
    return all.emplace_back(Record{std::move(about), Record::kMemory, 0, events, 0, kUser + 16});
  };
  for (int bit = 0; bit < 64; ++bit) {
    load(fmt::format("a load with event {}", bit), kRetired | std::uint64_t{1} << bit);
  }
  load("a load that misses everywhere", kRetired | kL1Access | kL1Refill | kTlbAccess | kTlbWalk |
                                            kLastLevelAccess | kLastLevelMiss | kRemote);
  load("a load with a tag", kRetired).tag = 0x5b;
  load("a load with packets that nobody knows", kRetired).has_unknown_packets = true;
  for (const std::uint32_t level : {1, 2}) {
    for (const std::uint8_t tag : {0xff, 0xf3}) {
      all.push_back({fmt::format("a load at EL{} with the top byte {:#x}", level, tag),
                     Record::kMemory, 0, kRetired, level, kKernel + 8, tag});
    }
    all.push_back({fmt::format("a load of user memory at EL{}", level), Record::kMemory, 0,
                   kRetired, level, kUser});
  }
}

void add_branches(Records& all) {
  for (const auto& [name, subclass, words, since] : kBranches) {
    for (const std::uint64_t events :
         {std::uint64_t{0}, kMispredicted, kNotTaken, kNotTaken | kMispredicted}) {
      if ((events & kNotTaken) && subclass != 0x01) continue;
      all.push_back({fmt::format("a {} branch with the events {:#x}", name, events),
                     Record::kBranch, subclass, kRetired | events, 0,
                     events & kNotTaken ? 0 : kUser + 0x8000 + 4 * all.size()});
      all.back().previous_target = events == 0 ? kUser + 0x4000 + 4 * all.size() : 0;
    }
  }
  all.push_back({"a branch in the kernel", Record::kBranch, 0, kRetired | kMispredicted, 1,
                 kKernel + 0x8000});
}

class Writer {
 public:
  explicit Writer(const Setting& setting) : setting_(setting) {}

  void write(const Record& record) {
    const bool is_odd = ++count_ % 2 != 0;
    code_address(0xb0, "PC", record.pc, record.level);
    put({static_cast<std::uint8_t>(record.level == 2 ? 0x65 : 0x64)}, setting_.thread,
        fmt::format("CONTEXT {:#x} el{}", setting_.thread, record.level == 2 ? 2 : 1));
    const Packet operation = packet_of(record);
    put({static_cast<std::uint8_t>(0x48 + record.kind)}, record.subclass, operation.text);
    encoded.packets.back().since = operation.since;
    write_events(record.events, is_odd);
    put({0x99}, 7, "LAT 7 ISSUE");
    // Every other one has the long form of header, though its index would fit the short.
    const std::string total = fmt::format("LAT {} TOT", record.latency);
    is_odd ? put({0x98}, record.latency, total) : put({0x20, 0x98}, record.latency, total);
    if (record.has_unknown_packets) {
      put({0x22, 0x98}, 0x1234, "LAT 4660");
      put({0xb6}, 0x1122'3344, "");
      put({0x21, 0xb0}, 0x5566'7788, "");
    }
    if (record.kind == Record::kMemory) write_access(record, is_odd);
    if (record.kind == Record::kBranch && record.address != 0)
      code_address(0xb1, "TGT", record.address, record.level);
    if (record.previous_target != 0) {
      code_address(0xb4, "PBT", record.previous_target, record.level);
      encoded.packets.back().since = {6, 12};
    }
    encoded.bytes.append(count_ % 5, '\0');
    put({0x71}, setting_.ticks + count_, fmt::format("TS {}", setting_.ticks + count_));
  }

  Encoded encoded;

 private:
  void put(std::initializer_list<std::uint8_t> header, std::uint64_t payload, std::string text) {
    encoded.packets.push_back({encoded.bytes.size(), std::move(text)});
    encoded.bytes.append(header.begin(), header.end());
    encoded.bytes.append(reinterpret_cast<const char*>(&payload),
                         std::size_t{1} << (header.end()[-1] >> 4 & 3));
  }

  void code_address(std::uint8_t header, std::string_view label, std::uint64_t address,
                    std::uint64_t level) {
    put({header}, std::uint64_t{1} << 63 | level << 61 | (address & kLowBytes),
        fmt::format("{} {:#x} el{} ns=1", label, address & kLowBytes, level));
  }

  void write_events(std::uint64_t events, bool is_least) {
    constexpr std::string_view kNames[] = {
        "EXCEPTION-GEN", "RETIRED", "L1D-ACCESS", "L1D-REFILL", "TLB-ACCESS",   "TLB-REFILL",
        "NOT-TAKEN",     "MISPRED", "LLC-ACCESS", "LLC-REFILL", "REMOTE-ACCESS"};
    std::string text = "EV";
    for (std::size_t bit = 0; bit < std::size(kNames); ++bit) {
      if ((events >> bit & 1) != 0) text += fmt::format(" {}", kNames[bit]);
    }
    int size_log2 = is_least ? 0 : 1;
    while (size_log2 < 3 && events >> (8 << size_log2) != 0) ++size_log2;
    put({static_cast<std::uint8_t>(0x42 | size_log2 << 4)}, events, text);
  }

  void write_access(const Record& record, bool is_short) {
    const std::uint64_t tagged = std::uint64_t{record.tag} << 56 | (record.address & kLowBytes);
    put({0xb2}, tagged, fmt::format("VA {:#x}", tagged));
    put({0x9a}, 1, "LAT 1 XLAT");
    // It was checked against a tag, which is no part of the address.
    put({0xb3}, std::uint64_t{0xc9} << 56 | record.physical,
        fmt::format("PA {:#x} ns=1 ch=1 pat=9", record.physical));
    if (!record.source) return;
    put({static_cast<std::uint8_t>(is_short ? 0x43 : 0x53)}, *record.source,
        fmt::format("DATA-SOURCE {}", *record.source));
  }

  const Setting& setting_;
  std::uint64_t count_ = 0;
};

// Old metadata leaves it to the header, which has the first CPU's. New metadata has each CPU's, so
// there only the traced one gets it.
void set_identity(capture::Draft& draft, const Identity& identity, std::int32_t cpu) {
  constexpr auto kCpuId = static_cast<capture::Feature>(9);
  constexpr std::uint32_t kTextBytes = 64;
  constexpr std::uint64_t kCortexA53 = 0x410f'd034;
  constexpr std::uint64_t kCpuMagic = 0x1010'1010'1010'1010;
  enum Word : std::size_t { kPmuType = 3, kCpu = 1, kMidr = 3 };  // of the head, and of a CPU
  std::string& body = std::ranges::find(draft.records, capture::RecordType::kAuxtraceInfo,
                                        &capture::DraftRecord::type)
                          ->body;
  std::vector<std::uint64_t> words(body.size() / sizeof(std::uint64_t));
  std::memcpy(words.data(), body.data(), words.size() * sizeof words[0]);
  bool is_by_cpu = std::ranges::count(words, kCpuMagic) > 0;
  if (identity.has_old_metadata && std::exchange(is_by_cpu, false)) {
    words = {words[0], words[kPmuType], 1};
  }
  for (std::size_t at = 0; at + kMidr < words.size(); ++at) {
    if (words[at] != kCpuMagic) continue;
    words[at + kMidr] = std::cmp_equal(words[at + kCpu], cpu) ? identity.midr : kCortexA53;
  }
  body.assign(reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]);

  std::string& cpu_id = draft.features[kCpuId];
  cpu_id.clear();
  capture::append(cpu_id, kTextBytes);
  cpu_id += fmt::format("{:#018x}", is_by_cpu ? kCortexA53 : identity.midr);
  cpu_id.resize(sizeof kTextBytes + kTextBytes);
}

// perf c2c refuses the capture of a kernel that was built without NUMA.
void add_a_node(capture::Draft& draft, std::int32_t cpu) {
  constexpr auto kNumaTopology = static_cast<capture::Feature>(14);
  constexpr std::uint32_t kTextBytes = 64;
  std::string cpus = std::to_string(cpu);
  cpus.resize(kTextBytes);
  std::string nodes;
  capture::append(nodes, std::uint32_t{1});
  capture::append(nodes, std::uint32_t{0});  // its number
  capture::append(nodes, std::uint64_t{0});  // its memory
  capture::append(nodes, std::uint64_t{0});  // and how much is free
  capture::append(nodes, kTextBytes);
  draft.features.try_emplace(kNumaTopology, nodes + cpus);
}

}  // namespace

Records numbered(Records records) {
  std::uint16_t count = 0;
  for (Record& record : records) {
    ++count;
    record.pc = (record.level == 0 ? kUser : kKernel) + 4 * std::uint64_t{count};
    record.physical =
        record.kind == Record::kMemory ? 0xab'4000'0000 + 64 * std::uint64_t{count} : 0;
    record.latency = 300 * count + 5;
  }
  return records;
}

Records every_record() {
  Records all;
  for (const auto& [name, subclass, words, since] : kOthers)
    all.push_back({fmt::format("a {} operation", name), Record::kOther, subclass});
  add_accesses(all);
  add_branches(all);
  return numbered(std::move(all));
}

Setting::Setting(const fs::path& capture) {
  struct First : decode::Listener {
    void on_spe(const decode::Origin& origin, const decode::spe::Record& /*record*/) override {
      if (!found && origin.time != 0) found = origin;
    }
    std::optional<decode::Origin> found;
  } first;
  const auto real = capture::Capture::open(capture);
  decode::ImageStore images(real, {.symfs = capture.parent_path() / "symfs"});
  decode::decode(real, images, {&first});
  if (!first.found) throw BadInput(capture.string() + ": it has no record with a timestamp");
  ticks = first.found->time;
  thread = number(first.found->tid);
}

Encoded encode(const Records& records, const Setting& setting) {
  Writer writer(setting);
  for (const Record& record : records) writer.write(record);
  writer.encoded.bytes.resize((writer.encoded.bytes.size() + 7) / 8 * 8);
  return std::move(writer.encoded);
}

std::string capture_with(const fs::path& capture, const Records& records,
                         std::optional<Identity> identity) {
  const std::string bytes = encode(records, Setting(capture)).bytes;
  capture::Draft draft = capture::Draft::of(capture::Capture::open(capture));
  const auto is_chunk = [](const capture::DraftRecord& one) {
    return one.type == capture::RecordType::kAuxtrace;
  };
  const auto first = std::ranges::find_if(draft.records, is_chunk);
  first->payload = bytes;
  const auto cpu = static_cast<std::int32_t>(first->get<capture::AuxtraceBody>().cpu);
  if (identity) set_identity(draft, *identity, cpu);
  add_a_node(draft, std::max(cpu, 0));
  draft.records.erase(std::remove_if(first + 1, draft.records.end(), is_chunk),
                      draft.records.end());
  return draft.serialize();
}

}  // namespace auxrig::judge::generated
