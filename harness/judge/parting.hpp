// A divergence as plain text, which outlives the captures that it was found in.
#pragma once

#include "inspect/divergence.hpp"
#include "judge/result.hpp"

namespace auxrig::judge {

Parting parting_of(const inspect::Divergence& divergence, std::string_view expected_name,
                   std::string_view actual_name);

}  // namespace auxrig::judge
