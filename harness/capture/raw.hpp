// Bare AUX bytes, as a buffer dump or another decoder's test vector has them, seen as a capture.
#pragma once

#include "capture/capture.hpp"

namespace auxrig::capture {

// One ring of SPE, PTT or PMCU data, with no CPU, thread or mapping. The bytes must outlive it.
Capture raw_capture(AuxKind kind, Bytes bytes, std::string name);

// Sets Capture::pmcu from the first AUX data, or notes the damage.
void read_pmcu_header(Capture& capture);

}  // namespace auxrig::capture
