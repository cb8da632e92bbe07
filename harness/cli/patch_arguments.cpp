#include "cli/patch_arguments.hpp"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <system_error>

namespace auxrig::cli {
namespace {

constexpr std::string_view kOption = "--patch";

bool may_be_patch(const std::string& word) {
  std::error_code unreadable;
  return !word.starts_with('-') && !word.ends_with(".toml") &&
         std::filesystem::exists(word, unreadable);
}

}  // namespace

std::vector<std::string> arguments_to_parse(int argc, char** argv) {
  std::vector<std::string> words;
  bool options_ended = false;
  for (int at = 1; at < argc; ++at) {
    const std::string word = argv[at];
    const bool after_patch = words.size() >= 2 && words[words.size() - 2] == kOption;
    if (after_patch && !options_ended && may_be_patch(word)) words.emplace_back(kOption);
    options_ended = options_ended || word == "--";
    words.push_back(word);
  }
  std::ranges::reverse(words);
  return words;
}

}  // namespace auxrig::cli
