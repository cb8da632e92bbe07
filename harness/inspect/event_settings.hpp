// The terms of an SPE, PTT or PMCU event, as the PMU's format/ folder in sysfs names them.
#pragma once

#include <map>
#include <string>

#include "capture/capture.hpp"

namespace auxrig::inspect {

using Settings = std::map<std::string, std::uint64_t, std::less<>>;

// Every term of the capture's event, and for SPE its "period". Empty for other captures.
Settings event_settings(const capture::Capture& capture);

}  // namespace auxrig::inspect
