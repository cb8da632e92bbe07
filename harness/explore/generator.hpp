// Makes drafts up, and varies those that did well.
#pragma once

#include <random>

#include "explore/draft.hpp"
#include "explore/vocabulary.hpp"

namespace auxrig::explore {

class Generator {
 public:
  // The vocabulary must have a kind of session, and must outlive this. A patch may be in code
  // that only one slow sweep runs, so a search that `is_aimed` gives each the same chance.
  Generator(const Vocabulary& vocabulary, std::seed_seq& seed, bool is_aimed = false)
      : vocabulary_(vocabulary), dice_(seed), is_aimed_(is_aimed) {}

  Draft fresh();
  Draft mutant_of(Draft draft, const Draft& donor);

  // The standard's distributions differ from one library to the next, and a seed must not.
  std::size_t below(std::size_t count) { return dice_() % count; }
  bool chance(unsigned percent) { return below(100) < percent; }

 private:
  Item item(Kind::Role role);
  void alter(Item& item);
  void shake(Draft& draft);

  const Vocabulary& vocabulary_;
  std::mt19937_64 dice_;
  const bool is_aimed_;
};

}  // namespace auxrig::explore
