#include "explore/generator.hpp"

#include <algorithm>

namespace auxrig::explore {
namespace {

using enum Kind::Role;

constexpr std::size_t kMostItems = 14;
constexpr std::size_t kSeeds = 100'000;  // few enough digits to type

bool is_sweep(const Item& item) { return runfolder::find_sweep(item.kind) != nullptr; }

}  // namespace

Draft Generator::fresh() {
  Draft draft;
  do {
    if (chance(35)) draft.items.push_back(item(kBetween));
    draft.items.push_back(item(kSession));
    for (std::size_t left = 1 + below(4); left > 0; --left) draft.items.push_back(item(kDuring));
  } while (draft.items.size() < kMostItems / 2 && chance(25));
  shake(draft);
  return draft;
}

Draft Generator::mutant_of(Draft draft, const Draft& donor) {
  std::vector<Item>& items = draft.items;
  // A sweep is slow, and does much the same each time.
  if (chance(75)) std::erase_if(items, is_sweep);
  do {
    const auto gap = items.begin() + static_cast<std::ptrdiff_t>(below(items.size() + 1));
    const std::size_t way = below(10);
    if (items.empty() || way < 3) {
      items.insert(gap, item(way == 0 ? (chance(50) ? kSession : kBetween) : kDuring));
    } else if (way < 7) {
      // Sessions have the most to vary.
      alter(*std::ranges::max(
          items.begin() + static_cast<std::ptrdiff_t>(below(items.size())),
          items.begin() + static_cast<std::ptrdiff_t>(below(items.size())), {},
          [](auto one) { return runfolder::find_pmu_kind(one->kind) != nullptr; }));
    } else if (way == 7) {
      items.erase(gap == items.end() ? items.begin() : gap);
    } else if (way == 8) {
      std::swap(items[below(items.size())], items.back());
    } else {
      const auto from =
          donor.items.begin() + static_cast<std::ptrdiff_t>(below(donor.items.size() + 1));
      items.insert(gap, from, from + std::min<std::ptrdiff_t>(3, donor.items.end() - from));
    }
  } while (chance(60));
  items.resize(std::min(items.size(), kMostItems));
  shake(draft);
  return draft;
}

Item Generator::item(Kind::Role role) {
  std::vector<const Kind*> urn;
  for (const Kind& kind : vocabulary_) {
    if (kind.role != role) continue;
    urn.insert(urn.end(), is_aimed_ && role == kBetween ? 1 : kind.weight, &kind);
  }
  const Kind& kind = *urn[below(urn.size())];
  Item made{kind.name};
  for (const Trait& trait : kind.traits) {
    if (chance(trait.percent)) made.traits[trait.name] = trait.values[below(trait.values.size())];
  }
  return made;
}

void Generator::alter(Item& item) {
  const auto kind = std::ranges::find(vocabulary_, item.kind, &Kind::name);
  if (kind == vocabulary_.end() || kind->traits.empty()) return;
  const Trait& trait = kind->traits[below(kind->traits.size())];
  if (item.has(trait.name) && trait.percent < 100 && chance(50)) {
    item.traits.erase(trait.name);
  } else {
    item.traits[trait.name] = trait.values[below(trait.values.size())];
  }
}

void Generator::shake(Draft& draft) {
  draft.seed = below(kSeeds);
  draft.stalls = chance(50) && std::ranges::none_of(draft.items, is_sweep);
}

}  // namespace auxrig::explore
