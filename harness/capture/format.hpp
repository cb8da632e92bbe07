// The layout of perf.data: see tools/perf/Documentation/perf.data-file-format.txt in Linux.
// It is spelt out here because a capture may be newer than the host's kernel headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace auxrig::capture {

constexpr std::string_view kMagic = "PERFILE2";
constexpr std::uint32_t kFeatureBits = 256;
constexpr std::size_t kRecordAlignment = 8;

struct Section {
  std::uint64_t offset;
  std::uint64_t size;
};

struct PipeHeader {
  std::array<char, kMagic.size()> magic;
  std::uint64_t size;
};

struct FileHeader {
  PipeHeader start;
  std::uint64_t attr_size;  // of a perf_event_attr and the Section that lists its IDs
  Section attrs;
  Section data;  // its size stays zero until the recorder exits cleanly
  Section event_types;
  std::array<std::uint8_t, kFeatureBits / 8> features;
};

enum class RecordType : std::uint32_t {
  kMmap = 1,
  kLost = 2,
  kComm = 3,
  kExit = 4,
  kFork = 7,
  kSample = 9,
  kMmap2 = 10,
  kAux = 11,
  kItraceStart = 12,
  kHardwareId = 21,
  kAttr = 64,  // from here on the recorder writes them, not the kernel
  kTracingData = 66,
  kBuildId = 67,
  kFinishedRound = 68,
  kAuxtraceInfo = 70,
  kAuxtrace = 71,
  kTimeConv = 79,
  kFeature = 80,
  kCompressed = 81,
  kCompressed2 = 83,
};
std::string name(RecordType type);  // "AUXTRACE", or "type 200"

struct RecordHeader {
  RecordType type;
  std::uint16_t misc;
  std::uint16_t size;  // with this header
};

// Follows the header of an AUXTRACE record. The trace follows it, outside the record's size.
struct AuxtraceBody {
  std::uint64_t size;
  std::uint64_t offset;
  std::uint64_t reference;
  std::uint32_t map_index;
  std::int32_t tid;
  std::int32_t cpu;
  std::uint32_t reserved;
};

// Follows the header of an AUX record.
struct AuxBody {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t flags;
};

// The start of perf_event_attr, which every version has.
struct AttrHead {
  std::uint32_t type;
  std::uint32_t size;
  std::uint64_t config;
  std::uint64_t period;
  std::uint64_t sample_type;
  std::uint64_t read_format;
  std::uint64_t flags;
};

enum class Feature : std::uint32_t {
  kBuildId = 2,
  kHostname = 3,
  kOsRelease = 4,
  kVersion = 5,
  kArch = 6,
  kCommandLine = 11,
  kEventNames = 12,
  kPmuNames = 16,
  kAuxtraceIndex = 18,
  kDirectory = 24,
  kCompressed = 27,
  kSimpleperfInfo = 129,
};

enum class AuxKind : std::uint32_t {
  kNone = 0,
  kIntelPt = 1,
  kIntelBts = 2,
  kCoreSight = 3,
  kArmSpe = 4,
  kS390 = 5,
  kHisiPtt = 6,
  kHisiPmcu = 7,
  // Mainline gave 7 to PowerPC after PMCU's RFC had taken it. No file holds these two values: the
  // reader chooses one if the PMU's name is not PMCU's.
  kVpaDtl = 0xffff'fffe,
  kUnnamedType7 = 0xffff'ffff,
};
std::string name(AuxKind kind);  // "CoreSight", "Intel PT"

namespace aux_flag {
constexpr std::uint64_t kTruncated = 1 << 0;
constexpr std::uint64_t kOverwrite = 1 << 1;
constexpr std::uint64_t kPartial = 1 << 2;
constexpr std::uint64_t kCollision = 1 << 3;
constexpr std::uint64_t kRaw = 1 << 8;  // CoreSight: not in formatter frames
}  // namespace aux_flag

namespace sample_field {
constexpr std::uint64_t kTid = 1 << 1;
constexpr std::uint64_t kTime = 1 << 2;
constexpr std::uint64_t kId = 1 << 6;
constexpr std::uint64_t kCpu = 1 << 7;
constexpr std::uint64_t kStreamId = 1 << 9;
constexpr std::uint64_t kIdentifier = 1 << 16;
}  // namespace sample_field

namespace attr_flag {
constexpr std::uint64_t kSampleIdAll = 1 << 18;
}  // namespace attr_flag

namespace misc {
constexpr std::uint16_t kKernel = 1;
constexpr std::uint16_t kUser = 2;
constexpr std::uint16_t kMmapData = 1 << 13;
constexpr std::uint16_t kCommExec = 1 << 13;
constexpr std::uint16_t kMmapBuildId = 1 << 14;
constexpr std::uint16_t kBuildIdSize = 1 << 15;
}  // namespace misc

}  // namespace auxrig::capture
