// Bare AUX bytes, as a buffer dump or another decoder's test vector has them, seen as a capture.
#pragma once

#include "capture/capture.hpp"

namespace auxrig::capture {

// One ring of SPE, PTT or PMCU data, with no CPU, thread or mapping. The bytes must outlive it.
Capture raw_capture(AuxKind kind, Bytes bytes, std::string name);

// CoreSight with no trace yet, for add_buffer().
Capture bare_coresight(std::string name);

// What one sink holds of these units, of which there must be one at least: frames, or else one
// unit's own bytes. They must outlive the capture.
void add_buffer(Capture& capture, Bytes bytes, bool is_formatted,
                const std::vector<TraceUnit>& units);

// A trace unit's registers, by the names that the architecture gives them.
struct UnitRegister {
  std::string_view name;
  std::uint32_t TraceUnit::*field;
  bool is_required;  // for decoding
};

std::span<const UnitRegister> registers_of(UnitKind kind);

// Sets Capture::pmcu from the first AUX data, or notes the damage.
void read_pmcu_header(Capture& capture);

}  // namespace auxrig::capture
