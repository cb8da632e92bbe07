// Decodes the AUX data of SPE.
#pragma once

#include "decode/decode.hpp"

namespace auxrig::decode::spe {

Totals decode(const capture::Capture& capture, ImageStore& images,
              const std::vector<Listener*>& listeners, const Options& options);

}  // namespace auxrig::decode::spe
