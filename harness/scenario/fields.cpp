#include "scenario/fields.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace auxrig::scenario {

using config::Table;
using config::Value;
using config::Words;

const Words& pmu_kinds() {
  static const Words kKinds{"cs_etm", "arm_spe", "hisi_ptt", "hisi_pmcu"};
  return kKinds;
}

bool flag(const Table& table, std::string_view key) {
  const std::optional<Value> value = table.find(key);
  return value && value->boolean();
}

std::uint32_t count(const Table& table, std::string_view key, std::uint32_t most,
                    std::uint32_t otherwise) {
  const std::optional<Value> value = table.find(key);
  return value ? static_cast<std::uint32_t>(value->integer(1, most)) : otherwise;
}

std::string name_part(const Value& value) {
  std::string name = value.text();
  if (!is_name_part(name)) value.fail("a name may hold only letters, digits, '_' and '-'");
  return name;
}

// A repeat would give two results one name.
Words distinct_choices(const std::vector<Value>& items, const Words& choices) {
  Words words;
  for (const Value& item : items) {
    if (std::ranges::count(words, item.one_of(choices)) > 0) {
      item.fail(fmt::format("'{}' is listed twice", item.text()));
    }
    words.push_back(item.text());
  }
  return words;
}

std::vector<Value> some_items(const Value& value) {
  std::vector<Value> items = value.items();
  if (items.empty()) value.fail("the list is empty");
  return items;
}

}  // namespace auxrig::scenario
