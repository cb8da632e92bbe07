// The folders that OpenCSD and Arm's debuggers exchange: INI files, trace buffers and memory dumps.
#pragma once

#include "capture/capture.hpp"

namespace auxrig::capture {

constexpr std::string_view kSnapshotIndex = "snapshot.ini";

bool is_opencsd_snapshot(const fs::path& path);

// Its cores become CPUs 0, 1 and so on, in the order of its device list. Throws BadInput.
Capture read_opencsd_snapshot(const fs::path& folder);

}  // namespace auxrig::capture
