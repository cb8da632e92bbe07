// The parts of a scenario file, and the small readers that they share.
#pragma once

#include "config/table.hpp"
#include "scenario/scenario.hpp"

namespace auxrig::scenario {

// `owner` holds [record] and [expect].
Recording read_recording(const config::Table& owner);

// Call it once the scenario has its sessions.
void read_workload(const config::Value& value, const Known& known, Scenario& scenario);

const config::Words& pmu_kinds();
std::uint32_t count(const config::Table& table, std::string_view key, std::uint32_t most,
                    std::uint32_t otherwise = 1);
bool flag(const config::Table& table, std::string_view key);
std::string name_part(const config::Value& value);
std::vector<config::Value> some_items(const config::Value& value);
config::Words distinct_choices(const std::vector<config::Value>& items,
                               const config::Words& choices);

}  // namespace auxrig::scenario
