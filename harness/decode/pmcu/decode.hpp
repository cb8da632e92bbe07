// Decodes the AUX data of PMCU.
#pragma once

#include "decode/decode.hpp"

namespace auxrig::decode::pmcu {

Totals decode(const capture::Capture& capture, ImageStore& images,
              const std::vector<Listener*>& listeners, const Options& options);

}  // namespace auxrig::decode::pmcu
