// A sink's bare bytes, as from /dev/tmc_etr0, seen as a capture.
#pragma once

#include "capture/capture.hpp"

namespace auxrig::decode::coresight {

// What the bytes do not say.
struct BareTrace {
  bool is_formatted = true;            // or else it is a TRBE's
  std::vector<std::string> registers;  // each "NAME=VALUE", where they differ from the usual ones
  std::vector<std::string> images;     // each "FILE", or "FILE@OFFSET" from where it was linked
};

// The bytes must outlive it. Throws BadInput.
capture::Capture bare_capture(capture::Bytes bytes, std::string name, const BareTrace& about);

}  // namespace auxrig::decode::coresight
