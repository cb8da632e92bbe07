#include "judge/parting.hpp"

namespace auxrig::judge {
namespace {

std::vector<std::string> texts_of(const std::vector<inspect::Step>& steps) {
  std::vector<std::string> texts;
  for (const inspect::Step& step : steps) texts.push_back(step.canonical());
  return texts;
}

Parting::Side side_of(const inspect::Divergence::Side& side, std::string_view name) {
  return {std::string(name), side.origin ? inspect::describe(*side.origin) : "",
          texts_of(side.next)};
}

}  // namespace

Parting parting_of(const inspect::Divergence& divergence, std::string_view expected_name,
                   std::string_view actual_name) {
  return {.index = divergence.index,
          .before = texts_of(divergence.before),
          .expected = side_of(divergence.expected, expected_name),
          .actual = side_of(divergence.actual, actual_name),
          .file_offset = divergence.actual.origin ? divergence.actual.origin->file_offset : 0};
}

}  // namespace auxrig::judge
