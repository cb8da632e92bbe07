#include "report/board_failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "os/text.hpp"
#include "report/plain_text.hpp"

namespace auxrig::report {
namespace {

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string escaped;
  for (const char letter : text) {
    if (before.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter == '\n' ? ' ' : letter;
  }
  return escaped;
}

std::string toml_text(std::string_view text) {
  return '"' + with_backslashes(inert(text), "\"\\") + '"';
}

std::string toml_glob(std::string_view text) { return toml_text(with_backslashes(text, "*?[\\")); }

// A part of a complaint that names it and is the same on every run: the function of a warning, or
// else the longest stretch with no number in it.
std::string_view phrase_of(std::string_view message) {
  constexpr std::string_view kQuoting = "the kernel says: ";
  if (message.starts_with(kQuoting)) message.remove_prefix(kQuoting.size());
  if (const std::size_t plus = message.find("+0x"); plus != std::string_view::npos) {
    const std::size_t start = message.rfind(' ', plus) + 1;
    return message.substr(start, plus + 1 - start);
  }
  std::string_view longest;
  std::size_t start = 0;
  for (std::size_t end = 0; end <= message.size(); ++end) {
    const unsigned char letter = end < message.size() ? message[end] : '\0';
    if (std::isprint(letter) != 0 && std::isdigit(letter) == 0) continue;
    if (end - start > longest.size()) longest = message.substr(start, end - start);
    start = end + 1;
  }
  return trim(longest);
}

std::string symptom_of(const judge::Finding& finding) {
  std::string toml = "{ check = " + toml_text(finding.check);
  if (!finding.cpus.empty()) {
    toml += ", cpus = " + toml_text(format_cpu_list(finding.cpus));
  } else if (const std::string_view phrase = phrase_of(finding.message); inert(phrase) == phrase) {
    toml += ", says = " + toml_text(phrase);
  }
  return toml + " }";
}

}  // namespace

std::string board_failures_toml(const Run& run) {
  struct Entry {
    std::string way;
    std::string about;
    std::vector<std::string> results;
  };
  std::vector<Entry> entries;
  for (const judge::Result& result : run.results) {
    const bool flaky = result.status == judge::Status::kFlaky;
    if (!result.blame || (result.status != judge::Status::kFail && !flaky)) continue;
    const judge::Used& used = result.used;
    std::string way =
        fmt::format("board = {}\nkernel = {}\n", toml_text(used.board),
                    toml_glob(used.kernel.empty() ? used.kernel_version : used.kernel));
    if (flaky) way += "intermittent = true\n";
    way += "signature = [\n";
    for (const judge::Finding& finding : result.findings) way += "  " + symptom_of(finding) + ",\n";
    way += "]\n";
    auto entry = std::ranges::find(entries, way, &Entry::way);
    if (entry == entries.end()) entry = entries.insert(entry, {way, result.findings.at(0).message});
    entry->results.push_back(toml_glob(result.name));
  }

  std::string toml =
      "# Each entry excuses a failure that nobody has explained yet. Find its cause, say it in\n"
      "# `about`, and add a `link` to the bug. `kernel` and `results` may be globs.\n"
      "format = 1\n";
  if (entries.empty()) toml += "failure = []\n";
  for (const auto& [way, about, results] : entries) {
    toml += fmt::format("\n[[failure]]\nabout = {}\n{}results = [\n  {},\n]\n", toml_text(about),
                        way, fmt::join(results, ",\n  "));
  }
  return toml;
}

}  // namespace auxrig::report
