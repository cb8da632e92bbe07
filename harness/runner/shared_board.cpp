#include "runner/shared_board.hpp"

#include <algorithm>

namespace auxrig::runner {
namespace {

constexpr unsigned kMostScenarios = 16;  // their captures stay in the guest's memory

bool changes_machine(const runfolder::Step& step) {
  using enum runfolder::Verb;
  return std::set{kOffline, kOnline, kWrite, kRead, kUnload, kLoad, kInject}.contains(step.verb);
}

bool provokes_drivers(const runfolder::Expected& expected) {
  return expected.record_refusal || !expected.driver_errors.empty();
}

}  // namespace

bool SharedBoard::can_take(const board::Spec& spec, const target::Kernel& wanted) const {
  return board && spec_file == spec.file && kernel == &wanted && scenarios < kMostScenarios;
}

bool may_share_board(const runfolder::Case& planned) {
  const auto provokes = [](const auto& entry) { return provokes_drivers(entry.second.expected); };
  return std::ranges::none_of(planned.plan.steps, changes_machine) &&
         !provokes_drivers(planned.expected) && std::ranges::none_of(planned.sessions, provokes);
}

}  // namespace auxrig::runner
