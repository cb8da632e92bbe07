// The marks of one bug in perf: it drops what the last frame of an AUX record completes.
#pragma once

#include "judge/decoded_run.hpp"
#include "judge/pieces.hpp"

namespace auxrig::judge {

// Whether `shown` strays from `path` only at the end of a walk that an overflow leaves at the end
// of the trace. A unit that speculates commits those branches there, in the last of the sink's
// frames.
bool strays_before_overflow(Path path, Path shown, const TraceTraits& traits);

// Whether it strays only where the walk goes on in another AUX record, as after a preemption. The
// last few branches before that may be missing, and a false one may bridge the hole.
bool strays_between_records(Path path, Path shown);

}  // namespace auxrig::judge
