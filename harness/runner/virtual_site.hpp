// The virtual boards, each restored afresh for every case.
#pragma once

#include "runner/site.hpp"

namespace auxrig::runner {

std::unique_ptr<Site> virtual_site(const SiteChoice& choice, target::Progress progress);

}  // namespace auxrig::runner
