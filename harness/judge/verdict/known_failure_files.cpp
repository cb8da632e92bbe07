// A file holds one bug with its cause, or else a list of a board's failures.
#include <algorithm>

#include <algorithm>

#include "config/table.hpp"
#include "judge/verdict/known_failures.hpp"

namespace auxrig::judge {
namespace {

using Symptom = KnownFailure::Symptom;

std::vector<Symptom> read_symptoms(const std::vector<config::Value>& values) {
  std::vector<Symptom> symptoms;
  for (const config::Value& value : values) {
    const config::Table table = value.table({"check", "says", "cpus", "function", "most"});
    Symptom& symptom = symptoms.emplace_back(Symptom{table.get("check").texts(), {""}});
    if (const auto says = table.find("says")) symptom.says = says->texts();
    if (const auto cpus = table.find("cpus")) symptom.cpus = cpus->cpus();
    if (const auto function = table.find("function")) symptom.function = function->text();
    if (const auto most = table.find("most")) symptom.most = most->integer(1, INT64_MAX);
  }
  return symptoms;
}

Version read_version(const config::Value& value) {
  const std::optional<Version> version = Version::parse(value.text());
  if (!version || (version->text() != value.text() && version->text() + ".0" != value.text())) {
    value.fail("expected a release such as \"6.12\" or \"6.12.40\"");
  }
  return *version;
}

Versions read_versions(const config::Value& value) {
  const config::Table table = value.table({"since", "fixed"});
  Versions versions{read_version(table.get("since"))};
  for (const config::Value& fix : table.items("fixed")) {
    versions.fixed.push_back(read_version(fix));
    if (versions.fixed.back() <= versions.since) fix.fail("the fix must come after 'since'");
  }
  return versions;
}

std::vector<const Precondition*> read_preconditions(const std::vector<config::Value>& values) {
  config::Words names;
  for (const Precondition& known : all_preconditions()) names.emplace_back(known.name);
  std::vector<const Precondition*> preconditions;
  for (const config::Value& value : values) {
    preconditions.push_back(
        &*std::ranges::find(all_preconditions(), value.one_of(names), &Precondition::name));
  }
  return preconditions;
}

bool is_intermittent(const config::Table& table) {
  const auto flag = table.find("intermittent");
  return flag && flag->boolean();
}

KnownFailure read_way_of_failing(const fs::path& file, const config::Table& table) {
  KnownFailure known{.name = file.stem(),
                     .about = table.get("about").text(),
                     .signature = read_symptoms(table.get("signature").items()),
                     .consequences = read_symptoms(table.items("consequences"))};
  if (known.signature.empty()) {
    table.get("signature").fail("an empty signature would match anything");
  }
  if (const auto only = table.find("recorder")) known.recorder = only->one_of({"perf", "native"});
  known.preconditions = read_preconditions(table.items("when"));
  if (const auto link = table.find("link")) known.about += " (" + link->text() + ")";
  return known;
}

KnownFailure read_bug(const fs::path& file, const config::Table& top) {
  if (top.get("cause").text().empty()) top.get("cause").fail("name the cause in the source");
  KnownFailure known = read_way_of_failing(file, top);
  known.cause = top.get("cause").text();
  if (const auto versions = top.find("versions")) known.versions = read_versions(*versions);
  known.in_perf = top.get("in").one_of({"kernel", "perf"}) == "perf";
  for (const config::Value& value : top.get("fails").items()) {
    const config::Table table = value.table({"on", "results", "intermittent"});
    known.fails.push_back({table.get("on").texts(), table.get("results").texts(),
                           is_intermittent(top) || is_intermittent(table)});
  }
  if (const auto count = top.find("raw_cpus")) known.raw_cpus = count->integer(1, kMaxCpus);
  if (const auto globs = top.find("may_fail")) known.may_fail = globs->texts();
  if (const auto flag = top.find("consequences_suffice")) {
    known.consequences_suffice = flag->boolean();
  }
  return known;
}

KnownFailure read_board_failure(const fs::path& file, const config::Value& value) {
  const config::Table table =
      value.table({"about", "link", "board", "kernel", "results", "intermittent", "recorder",
                   "when", "signature", "consequences"});
  KnownFailure known = read_way_of_failing(file, table);
  known.board = table.get("board").text();
  if (known.board.empty()) table.get("board").fail("name the board");
  known.fails.push_back(
      {table.get("kernel").texts(), table.get("results").texts(), is_intermittent(table)});
  return known;
}

void load(const fs::path& file, std::vector<KnownFailure>& known) {
  const auto top =
      config::Table::load(file, {"about", "link", "in", "cause", "versions", "when", "raw_cpus",
                                 "signature", "consequences", "consequences_suffice", "fails",
                                 "may_fail", "intermittent", "recorder", "failure"});
  if (!top.find("failure")) return known.push_back(read_bug(file, top));
  for (const config::Value& value : config::Table::load(file, {"failure"}).items("failure")) {
    known.push_back(read_board_failure(file, value));
  }
}

}  // namespace

std::vector<KnownFailure> load_known_failures(const fs::path& path) {
  std::vector<KnownFailure> known;
  for (const fs::path& file :
       fs::is_regular_file(path) ? std::vector{path} : config::toml_files(path)) {
    load(file, known);
  }
  return known;
}

}  // namespace auxrig::judge
