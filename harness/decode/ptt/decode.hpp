// Decodes the AUX data of PTT.
#pragma once

#include "decode/decode.hpp"

namespace auxrig::decode::ptt {

Totals decode(const capture::Capture& capture, ImageStore& images,
              const std::vector<Listener*>& listeners, const Options& options);

}  // namespace auxrig::decode::ptt
