// Writes CoreSight trace as an OpenCSD snapshot: a buffer for each CPU, and the code that it ran.
#pragma once

#include "decode/decode.hpp"

namespace auxrig::inspect {

// Gives what had to be left out, a line each. Throws BadInput, also if the folder is not empty.
std::vector<std::string> write_opencsd_snapshot(const capture::Capture& capture,
                                                decode::ImageStore& images, decode::Options options,
                                                const fs::path& folder);

}  // namespace auxrig::inspect
