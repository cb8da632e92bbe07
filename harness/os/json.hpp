// What the JSON files that auxrig stores have in common.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

// NOLINTBEGIN(readability-identifier-naming): the names are the library's
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};
// NOLINTEND(readability-identifier-naming)

// A key that a file lacks keeps its default, so later releases can add keys.
#define AUXRIG_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT
