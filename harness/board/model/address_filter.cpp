#include "board/model/address_filter.hpp"

#include <algorithm>
#include <optional>

#include "board/model/a64.hpp"

namespace auxrig::board {
namespace {

using namespace trc;

bool heeds(const AddressFilter::Comparator& comparator, const Stretch& code) {
  const std::uint32_t attributes = comparator.attributes;
  const std::uint32_t context = bit(kAcAtrContext.of(attributes));
  return !(kAcAtrExLevelNs.of(attributes) & bit(code.exception_level)) &&
         (!(attributes & kAcAtrContextId) || (code.context_ids & context)) &&
         (!(attributes & kAcAtrVmid) || (code.vmids & context));
}

// The address of the last instruction that one of the `matching` comparators matches.
std::optional<std::uint64_t> last_match(const AddressFilter& filter, std::uint32_t matching) {
  std::optional<std::uint64_t> last;
  for (std::uint32_t n = 0; n < kAddressComparators; ++n) {
    if (matching & bit(n)) last = std::max(last.value_or(0), filter.comparators[n].address);
  }
  return last;
}

}  // namespace

std::uint32_t AddressFilter::points_in(const Stretch& code) const {
  std::uint32_t matching = 0;
  for (std::uint32_t n = 0; n < kAddressComparators; ++n) {
    const Comparator& point = comparators[n];
    if (point.address >= code.start && point.address < code.end && heeds(point, code)) {
      matching |= bit(n);
    }
  }
  return matching;
}

// The upper address is past the range, as Linux has it.
std::uint32_t AddressFilter::ranges_met_by(const Stretch& code) const {
  std::uint32_t matching = 0;
  for (std::uint32_t pair = 0; pair < kAddressComparators / 2; ++pair) {
    const Comparator& low = comparators[2 * pair];
    if (low.address <= code.end - kOpcodeBytes && code.start < comparators[2 * pair + 1].address &&
        heeds(low, code)) {
      matching |= bit(pair);
    }
  }
  return matching;
}

bool AddressFilter::selects(const Stretch& code) const {
  if (!started && !(start & points_in(code))) return false;
  if (include != 0 && !(include & ranges_met_by(code))) return false;
  if (exclude == 0) return true;
  Stretch first = code;
  Stretch last = code;
  first.end = code.start + kOpcodeBytes;
  last.start = code.end - kOpcodeBytes;
  return !(exclude & ranges_met_by(first) & ranges_met_by(last));
}

void AddressFilter::pass(const Stretch& code) {
  if ((start | stop) == 0) return;
  const std::uint32_t matching = points_in(code);
  const auto started_at = last_match(*this, start & matching);
  const auto stopped_at = last_match(*this, stop & matching);
  if (started_at || stopped_at) started = started_at > stopped_at;
}

}  // namespace auxrig::board
