// Results and listings for programs. docs/reports.md gives the keys.
#pragma once

#include <string>
#include <vector>

#include "report/listing.hpp"
#include "report/run.hpp"

namespace auxrig::report {

std::string results_json(const Run& run);

// Reads what results_json() wrote, in this release or an earlier one. Each result's folder is taken
// to lie beside the file. Throws BadInput.
Run read_results(const fs::path& file);

std::string listing_json(const std::vector<Listing>& listings);

}  // namespace auxrig::report
