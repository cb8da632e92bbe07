#include "capture/pmus.hpp"

#include <fmt/core.h>

namespace auxrig::capture {
namespace {

using Words = std::span<const std::uint64_t>;

constexpr std::uint32_t kPmcuCounters = 8;
constexpr std::uint32_t kPmcuCompatibleCounters = 5;
constexpr std::uint32_t kPmcuEvents = 240;
constexpr std::uint32_t kPmcuHeaderAlignment = 16;

template <typename... Values>
void require(bool holds, fmt::format_string<Values...> otherwise, Values&&... values) {
  if (!holds) throw Malformed(fmt::format(otherwise, std::forward<Values>(values)...));
}

// Up to perf 6.12 there are two words, and the type is first. Since then there is a header, and a
// block for each CPU. Nothing in the blocks is needed for decoding.
std::uint64_t spe_pmu_type(Words words) {
  enum Header { kVersion, kHeaderWords, kType, kCpus, kHeaderEnd };
  enum Block { kBlockMagic, kCpu, kParameters, kBlockEnd };
  if (words.size() <= 2) return words.front();
  require(words.size() >= kHeaderEnd, "SPE's header has only {} words", words.size());
  require(words[kHeaderWords] >= kHeaderEnd && words[kHeaderWords] <= words.size(),
          "SPE's header claims {} words, in a record of {}", words[kHeaderWords], words.size());
  Words rest = words.subspan(words[kHeaderWords]);
  for (std::uint64_t block = 0; block < words[kCpus]; ++block) {
    require(rest.size() >= kBlockEnd, "SPE's header claims {} CPUs, but the record ends after {}",
            words[kCpus], block);
    require(rest[kParameters] <= rest.size() - kBlockEnd,
            "SPE's block for CPU {} claims {} parameters, but only {} words are left", rest[kCpu],
            rest[kParameters], rest.size() - kBlockEnd);
    rest = rest.subspan(kBlockEnd + rest[kParameters]);
  }
  return words[kType];
}

void check_sizes(const PmcuHeader& header, std::uint32_t events) {
  const std::uint32_t most = header.compatible ? kPmcuCompatibleCounters : kPmcuCounters;
  require(header.counters >= 1 && header.counters <= most,
          "it claims {} counters, but there are 1 to {}", header.counters, most);
  require(header.cpus != 0 && header.cpus % PmcuHeader::kSlotsPerCluster == 0 &&
              header.cpus <= kMaxCpus,
          "it claims {} CPU slots, but they come in clusters of {}, up to {}", header.cpus,
          PmcuHeader::kSlotsPerCluster, kMaxCpus);
  require(events != 0 && events < kPmcuEvents + header.counters,
          "it claims {} events, but there are 1 to {}", events, kPmcuEvents);
  require(std::uint64_t{header.subsamples} * header.counters == events,
          "it claims {} sub-samples of {} counters, but {} events", header.subsamples,
          header.counters, events);
  const std::uint64_t counts = header.counters + (header.compatible ? 0 : 1);
  const std::uint64_t needed =
      header.cpus * (2 * sizeof(std::uint32_t) + counts * sizeof(std::uint64_t));
  require(header.subsample_bytes == needed,
          "it claims sub-samples of {} bytes, but {} CPU slots and {} counters make {}",
          header.subsample_bytes, header.cpus, header.counters, needed);
  require(header.sample_bytes() <= header.chunk_bytes && header.size <= header.chunk_bytes,
          "it claims chunks of {} bytes, too few for a header of {} or a sample of {}",
          header.chunk_bytes, header.size, header.sample_bytes());
}

}  // namespace

std::optional<std::uint32_t> parse_pmu_type(const AuxInfo& info) {
  const bool spe = info.kind == AuxKind::kArmSpe;
  if (!spe && info.kind != AuxKind::kHisiPtt && info.kind != AuxKind::kHisiPmcu) return {};
  require(!info.words.empty(), "it is too short to hold the PMU's type");
  return static_cast<std::uint32_t>(spe ? spe_pmu_type(info.words) : info.words.front());
}

PmcuHeader parse_pmcu_header(const AuxChunk& first) {
  constexpr std::uint32_t kFixedBytes = 7 * sizeof(std::uint32_t);
  require(first.offset == 0, "it is missing, since the AUX data starts at {:#x} in its ring",
          first.offset);
  require(first.bytes.size() >= kFixedBytes, "the AUX data ends after {} bytes",
          first.bytes.size());
  Cursor cursor(first.bytes);
  PmcuHeader header{.chunk_bytes = cursor.u32(), .counters = cursor.u32(), .cpus = cursor.u32()};
  const std::uint32_t mode = cursor.u32();
  require(mode <= 1, "its compatibility mode is {}, not 0 or 1", mode);
  header.compatible = mode == 1;
  header.subsample_bytes = cursor.u32();
  header.subsamples = cursor.u32();
  const std::uint32_t events = cursor.u32();
  header.size = (kFixedBytes + events * sizeof events + kPmcuHeaderAlignment - 1) /
                kPmcuHeaderAlignment * kPmcuHeaderAlignment;
  check_sizes(header, events);
  require(header.size <= first.bytes.size(),
          "it claims {} events, but the AUX data ends after {} bytes", events, first.bytes.size());
  while (header.events.size() < events) header.events.push_back(cursor.u32());
  return header;
}

}  // namespace auxrig::capture
