// Options that leave the path as it is, so that only the trace unit can say if they took effect.
#include <fmt/core.h>

#include <algorithm>

#include "judge/event_terms.hpp"
#include "judge/witnesses.hpp"

namespace auxrig::judge {
namespace {

struct Option {
  std::string_view term;
  std::uint32_t in_trcconfigr;
  std::uint32_t in_trcidr0;  // a unit without this bit lacks the option
};

constexpr Option kOptions[] = {
    {"branch_broadcast", 1 << 3, 1 << 5},
    {"cycacc", 1 << 4, 1 << 7},
    {"retstack", 1 << 12, 1 << 9},
};

bool asks_for(const runfolder::Plan& plan, const Option& option) {
  for (const std::string& word : plan.record_options) {
    if (!word.starts_with(runfolder::kCoreSightPmu)) continue;
    for (const std::string_view term : terms_of(word)) {
      if (term == option.term || term == fmt::format("{}=1", option.term)) return true;
    }
  }
  return false;
}

}  // namespace

Findings check_options(const DecodedRun& run, const board::BoardLog& board_log) {
  if (!run.capture.coresight || !run.has_units_to_itself()) return {};
  Findings findings;
  for (const Option& option : kOptions) {
    if (!asks_for(run.planned.plan, option)) continue;
    CpuSet without;
    for (const board::SourceConfig& source : board_log.configs) {
      const auto is_able = [&](const capture::TraceUnit& unit) {
        return unit.cpu == source.cpu && (unit.idr0 & option.in_trcidr0) != 0;
      };
      if ((source.trcconfigr & option.in_trcconfigr) == 0 &&
          std::ranges::any_of(run.capture.coresight->units, is_able)) {
        without.insert(source.cpu);
      }
    }
    if (without.empty()) continue;
    findings.push_back({"option-ignored", Evidence::kSession,
                        fmt::format("the event has '{}', but CPU {} was traced without it",
                                    option.term, format_cpu_list(without)),
                        "", without});
  }
  return findings;
}

}  // namespace auxrig::judge
