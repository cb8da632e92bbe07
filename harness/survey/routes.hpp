// The ways that a CPU's trace can take, found as the kernel's CoreSight core finds them.
#pragma once

#include <vector>

#include "survey/survey.hpp"

namespace auxrig::survey {

// The source, the links, then the sink. It points into the survey.
using Route = std::vector<const Device*>;

// Whether perf can record into it. A port such as the TPIU leads off the chip.
bool stores_trace(const Device& device);

// For each such sink that the source reaches, the route that the kernel would enable. The nearest
// comes first.
std::vector<Route> routes_from(const Survey& survey, const Device& source);

// The sink of a session that names none: the CPU's own TRBE, or else memory before on-chip buffers,
// and of those the nearest. Null if the source reaches none.
const Device* default_sink(const Survey& survey, const Device& source);

}  // namespace auxrig::survey
