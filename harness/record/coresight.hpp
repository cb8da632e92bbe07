// What a recorder must learn from each CPU's trace unit.
#pragma once

#include "record/family.hpp"

namespace auxrig::record::coresight {

// The driver silently drops a feature that a unit lacks, so this refuses it. Throws Refusal.
void check_units(AuxEvent& event);

Metadata describe(const Request& request);

// For a kernel that derives each trace ID from the CPU's number, and announces none.
void assume_fixed_ids(Metadata& metadata);

}  // namespace auxrig::record::coresight
