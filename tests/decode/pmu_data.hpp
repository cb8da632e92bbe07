// Small SPE, PTT and PMCU sessions, for tests and as the fuzzers' seeds.
#pragma once

#include "decode/toy.hpp"

namespace auxrig::fixtures {

// A load in the toy's `leaf`, and its branch back.
inline std::string spe_records(std::uint64_t time) {
  constexpr std::uint64_t kUser = std::uint64_t{1} << 63;
  const auto byte = [](int value) { return static_cast<std::uint8_t>(value); };
  return pack(byte(0xb0), kUser | (kBase + kLeaf), byte(0x49), byte(0), byte(0x52),
              std::uint16_t{0x16}, byte(0xb2), std::uint64_t{0x1234}, byte(0x98), std::uint16_t{7},
              byte(0), byte(0x71), time) +
         pack(byte(0xb0), kUser | (kBase + kLeaf + 4), byte(0x4a), byte(2), byte(0x42), byte(2),
              byte(0xb1), kUser | (kBase + kAfterCall), byte(0x71), time + 1);
}

inline std::string ptt_entry(bool wide, std::uint32_t address) {
  return wide ? pack(~0U, 0U, 0x6000'0001U, 0x0100'1e0fU, 4U, address, 0U, 5U)
              : pack(0xc000'0805U, 0x0100'1e0fU, 4U, address);
}

// Two events on one counter and 8 slots, so a sub-sample is 192 bytes and a sample 384.
inline std::string pmcu_header(std::uint32_t chunk_bytes) {
  return pack(chunk_bytes, 1U, 8U, 0U, 192U, 2U, 2U, 0x10U, 0x11U, 0U, 0U, 0U);
}
inline std::string pmcu_sample(char filler) { return std::string(384, filler); }

// With the toy mapped, and no AUX data yet.
inline CaptureBuilder pmu_capture(capture::AuxKind kind, const Session& session = {},
                                  const std::string& pmu = "hisi_pmcu_sccl1") {
  CaptureBuilder builder = toy_capture(session);
  const std::uint32_t type =
      capture::Cursor(capture::as_bytes(builder.draft.attributes[0].bytes)).u32();
  builder.draft.records.front().body = pack(kind, 0U, std::uint64_t{type});
  if (kind == capture::AuxKind::kHisiPmcu) {
    builder.draft.features[capture::Feature::kPmuNames] =
        pack(1U, type, static_cast<std::uint32_t>(pmu.size())) + pmu;
  }
  return builder;
}

}  // namespace auxrig::fixtures
