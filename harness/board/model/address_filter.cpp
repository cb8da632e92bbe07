#include "board/model/address_filter.hpp"

#include <algorithm>
#include <optional>

#include "board/model/a64.hpp"

namespace auxrig::board {
namespace {

bool heeds(const AddressFilter::Comparator& comparator, const Stretch& code) {
  return !(comparator.excluded_levels & bit(code.exception_level));
}

// The address of the last instruction that one of the `chosen` comparators matches.
std::optional<std::uint64_t> last_match(const AddressFilter& filter, std::uint32_t chosen,
                                        const Stretch& code) {
  std::optional<std::uint64_t> last;
  for (std::uint32_t n = 0; n < trc::kAddressComparators; ++n) {
    const AddressFilter::Comparator& point = filter.comparators[n];
    if ((chosen & bit(n)) && heeds(point, code) && point.address >= code.start &&
        point.address < code.end) {
      last = std::max(last.value_or(0), point.address);
    }
  }
  return last;
}

}  // namespace

bool AddressFilter::selects(const Stretch& code) const {
  if (!started && !last_match(*this, start, code)) return false;
  const std::uint64_t last = code.end - kOpcodeBytes;
  bool included = include == 0;
  for (std::uint32_t pair = 0; pair < trc::kAddressComparators / 2; ++pair) {
    const Comparator& low = comparators[2 * pair];
    const std::uint64_t high =
        comparators[2 * pair + 1].address;  // past the range, as Linux has it
    if (!heeds(low, code)) continue;
    if ((exclude & bit(pair)) && low.address <= code.start && last < high) return false;
    if ((include & bit(pair)) && low.address <= last && code.start < high) included = true;
  }
  return included;
}

void AddressFilter::pass(const Stretch& code) {
  const auto started_at = last_match(*this, start, code);
  const auto stopped_at = last_match(*this, stop, code);
  if (started_at || stopped_at) started = started_at > stopped_at;
}

}  // namespace auxrig::board
