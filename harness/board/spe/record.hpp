// The bytes of one SPE record.
#pragma once

#include <array>
#include <cstdint>

#include "board/spe/sample.hpp"

namespace auxrig::board::spe {

// Every record is padded to one size, as on a Neoverse N1.
constexpr std::uint32_t kRecordBytesLog2 = 6;
constexpr std::uint64_t kRecordBytes = 1 << kRecordBytesLog2;
using Record = std::array<std::uint8_t, kRecordBytes>;

Record encode(const Sample& sample, const Cost& cost);

}  // namespace auxrig::board::spe
