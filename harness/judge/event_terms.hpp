// The terms of an event as it was given to the recorder.
#pragma once

#include <string_view>
#include <vector>

#include "os/text.hpp"

namespace auxrig::judge {

// "cs_etm/cycacc,timestamp=1/u" has "cycacc" and "timestamp=1". They point into `event`.
inline std::vector<std::string_view> terms_of(std::string_view event) {
  const std::size_t first = event.find('/') + 1;
  return split(event.substr(first, event.rfind('/') - first), ',');
}

}  // namespace auxrig::judge
