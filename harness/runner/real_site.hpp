// One real board: this machine, or one that ssh reaches. All that is known of it comes from a
// survey, and it is left as it was found.
#pragma once

#include "runner/site.hpp"

namespace auxrig::runner {

std::unique_ptr<Site> real_site(const SiteChoice& choice, target::Progress progress);

}  // namespace auxrig::runner
