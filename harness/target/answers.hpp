// What set-up has said about the cache, kept so that a warm run starts no Python.
#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace auxrig::target {

// Nothing if a file that the answer rests on has come, gone or changed.
std::optional<nlohmann::json> kept_answer(const std::vector<std::string>& question);

// Only one with `rests_on` is kept, and only if none of that has changed since it was `asked`.
void keep_answer(const std::vector<std::string>& question, const nlohmann::json& answer,
                 std::chrono::system_clock::time_point asked);

}  // namespace auxrig::target
