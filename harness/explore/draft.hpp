// What a generated scenario is to do, with nothing of what should come of it.
//
// Any item or trait can be added, moved or dropped, and the draft still stands for a scenario:
// script.hpp puts in the steps that must go with it, and works out what to expect.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace auxrig::explore {

struct Item {
  std::string kind;  // as vocabulary.hpp names them

  // One that is absent has its plainest value.
  std::map<std::string, std::string> traits;

  [[nodiscard]] bool has(const std::string& trait) const { return traits.contains(trait); }
  [[nodiscard]] std::string get(const std::string& trait, const std::string& plain = "") const {
    return has(trait) ? traits.at(trait) : plain;
  }
  bool operator==(const Item&) const = default;
};

struct Draft {
  std::vector<Item> items;
  std::uint32_t seed = 0;  // the board's
  bool stalls = false;

  bool operator==(const Draft&) const = default;
};

}  // namespace auxrig::explore
