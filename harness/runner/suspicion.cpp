#include "runner/suspicion.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <string_view>

#include "os/text.hpp"

namespace auxrig::runner {
namespace {

// A part of the source, and words in the names and tags of the results that exercise it.
struct Lead {
  const char* path;  // a glob
  std::string_view words;
};

constexpr Lead kLeads[] = {
    {"*coresight*", "cs_etm"},
    {"*cs-etm*", "cs_etm"},
    {"*arm[-_]spe*", "arm_spe"},
    {"*hisi[-_]ptt*", "hisi_ptt"},
    {"*hisi[-_]pmcu*", "hisi_pmcu"},
    {"*/coresight-tmc-etr.c", "etr buffers"},
    {"*/coresight-tmc-etf.c", "etf"},
    {"*/coresight-tmc-core.c", "etr etf"},
    {"*/coresight-catu.*", "catu"},
    {"*/coresight-trbe.*", "trbe buffers lifecycle faults"},
    {"*/coresight-funnel.c", "etr etf"},
    {"*/coresight-replicator.c", "replicator"},
    {"*/coresight-trace-id.*", "many-cpus"},
    {"*/coresight-etm-perf.*", "per-thread sinks"},
    {"*/coresight-etm4x*", "attribution filter lifecycle"},
    {"*/coresight-sysfs.c", "sysfs"},
    {"tools/perf/arch/arm/util/cs-etm.c", "cpu-maps per-thread refused"},
    {"tools/perf/arch/arm/util/auxtrace.c", "concurrent"},
    {"tools/perf/builtin-record.c", "cpu-maps"},
    {"tools/perf/builtin-inject.c", "inject"},
    {"tools/perf/util/cs-etm*", "synthesis mixed-format"},
    {"tools/perf/util/cs-etm-decoder/*", "attribution el2"},
    {"tools/perf/util/auxtrace.*", "buffers"},
    {"kernel/events/*", "buffers"},
};

bool mentions(const runfolder::Case& planned, std::string_view word) {
  const auto has_word = [&](const std::string& text) {
    return text.find(word) != std::string::npos;
  };
  return has_word(planned.name) || std::ranges::any_of(planned.tags, has_word);
}

}  // namespace

unsigned suspicion(const runfolder::Case& planned, const std::vector<std::string>& touched) {
  unsigned score = 0;
  for (const Lead& lead : kLeads) {
    const auto is_there = [&](const std::string& path) {
      return fnmatch(lead.path, path.c_str(), 0) == 0;
    };
    if (std::ranges::none_of(touched, is_there)) continue;
    for (const std::string_view word : split(lead.words, ' ')) {
      if (mentions(planned, word)) score += 2;
    }
  }
  // Among equals, the quick ones cover the most ground.
  return score > 0 && mentions(planned, "quick") ? score + 1 : score;
}

}  // namespace auxrig::runner
