// `diff` for SPE, PTT and PMCU: each CPU's records, one by one.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "inspect/diff.hpp"
#include "inspect/record_lines.hpp"

namespace auxrig::inspect {
namespace {

using decode::Origin;
using Lane = std::optional<Cpu>;

// Keeps only a hash of each record. The few that are shown are decoded again.
class Side : public RecordLines {
 public:
  Side(const DiffInput& input, const decode::Options& options)
      : RecordLines([this](const Origin& origin, const std::string& line, const std::string&) {
          lanes[origin.cpu].push_back(std::hash<std::string>{}(line));
        }),
        input_(input) {
    decode::decode(input.capture, input.images, {this}, options);
  }

  void on_gap(const Origin& origin, const decode::Gap& gap) override {
    ++gaps_.try_emplace(gap.cause, origin, 0).first->second.second;
  }

  [[nodiscard]] std::map<decode::GapCause, std::uint64_t> faults() const {
    std::map<decode::GapCause, std::uint64_t> counts;
    for (const auto& [cause, tally] : gaps_) {
      if (is_fault(cause)) counts[cause] = tally.second;
    }
    return counts;
  }

  void add_notes(std::string_view label, std::vector<std::string>& notes) const {
    for (const capture::Damage& damage : input_.capture.damage) {
      notes.push_back(fmt::format("{} is damaged at offset {:#x}: {}", label, damage.file_offset,
                                  damage.cause));
    }
    if (const std::optional<std::string> reason = decode::why_undecodable(input_.capture)) {
      notes.push_back(fmt::format("{} has nothing to decode: {}", label, *reason));
    }
    for (const auto& [cause, tally] : gaps_) {
      notes.push_back(fmt::format("{} has {} {} gap{}, from {}", label, tally.second, name(cause),
                                  tally.second == 1 ? "" : "s", describe(tally.first)));
    }
  }

  void show(const Lane& lane, std::uint64_t index, std::vector<std::string>& before,
            RecordDivergence::Side& side) const {
    before.clear();
    std::uint64_t at = 0;
    RecordLines lines([&](const Origin& origin, const std::string& line, const std::string&) {
      if (origin.cpu != lane) return;
      if (at <= index) side.origin = origin;
      if (at < index && at + kContextSteps >= index) before.push_back(line);
      if (at >= index && at < index + kContextSteps) side.next.push_back(line);
      ++at;
    });
    decode::decode(input_.capture, input_.images, {&lines});
  }

  std::map<Lane, std::vector<std::size_t>> lanes;

 private:
  const DiffInput& input_;
  std::map<decode::GapCause, std::pair<Origin, std::uint64_t>> gaps_;
};

std::optional<Strand> strand(const Lane& lane, const std::vector<std::size_t>& records) {
  if (records.empty()) return std::nullopt;
  return Strand{capture::kNoTid, lane, records.size()};
}

}  // namespace

DiffResult diff_records(const DiffInput& first, const DiffInput& second,
                        const decode::Options& options) {
  Side a(first, options);
  Side b(second, options);
  for (const auto& entry : b.lanes) a.lanes.try_emplace(entry.first);

  DiffResult result{.of_records = true};
  for (const auto& [lane, left] : a.lanes) {
    const std::vector<std::size_t>& right = b.lanes[lane];
    if (left == right) {
      ++result.equal_strands;
      result.equal_branches += left.size();
      continue;
    }
    result.mismatches.push_back({strand(lane, left), strand(lane, right)});
    if (result.record_divergence) continue;
    RecordDivergence& found = result.record_divergence.emplace();
    found.index = std::ranges::mismatch(left, right).in1 - left.begin();
    a.show(lane, found.index, found.before, found.a);
    b.show(lane, found.index, found.before, found.b);
  }

  a.add_notes("A", result.notes);
  b.add_notes("B", result.notes);
  const bool damaged = !first.capture.damage.empty() || !second.capture.damage.empty();
  if (!result.mismatches.empty() || a.faults() != b.faults()) {
    result.verdict = DiffResult::Verdict::kDifferent;
  } else if (!damaged && result.equal_strands != 0) {
    result.verdict = DiffResult::Verdict::kEqual;
  }
  return result;
}

}  // namespace auxrig::inspect
