#include "scenario/scenario.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "scenario/fields.hpp"

namespace auxrig::scenario {
namespace {

using config::Table;
using config::Value;
using config::Words;

constexpr std::size_t kMaxSessions = 16;

Needs read_needs(const std::optional<Value>& value, const Recording& record) {
  const std::string& event = record.events.front();
  Needs needs{.pmu = event.substr(0, event.find('/'))};
  if (!value) return needs;
  const Table table = value->table({"pmu", "cpus", "sinks", "cpus_on_one_sink", "sink_kinds",
                                    "units", "lacking", "features", "instances", "kernel_level"});
  if (const auto pmu = table.find("pmu"); pmu && pmu->one_of(pmu_kinds()) != needs.pmu) {
    pmu->fail("the first event is of " + needs.pmu);
  }
  needs.cpus = count(table, "cpus", kMaxCpus);
  needs.sinks = count(table, "sinks", kMaxCpus);
  needs.cpus_on_one_sink = count(table, "cpus_on_one_sink", kMaxCpus);
  needs.sink_kinds = distinct_choices(table.items("sink_kinds"), {"etr", "etf", "trbe"});
  needs.units = distinct_choices(table.items("units"), {"etm4", "ete", "none"});
  needs.lacking = distinct_choices(table.items("lacking"), {"timestamps", "context-ids", "trf"});
  needs.features = distinct_choices(
      table.items("features"),
      {"trf", "address-filters", "branch-broadcast", "cycle-counts", "return-stack"});
  needs.instances = count(table, "instances", kMaxCpus);
  needs.kernel_level = count(table, "kernel_level", 2, 0);
  return needs;
}

void read_sessions(const Table& top, Scenario& scenario) {
  for (const Value& item : top.items("session")) {
    if (scenario.sessions.size() == kMaxSessions) {
      item.fail(fmt::format("more than {} sessions", kMaxSessions));
    }
    const Table table = item.table({"name", "record", "expect"});
    const Value name = table.get("name");
    const auto [session, is_new] =
        scenario.sessions.emplace(name_part(name), read_recording(table));
    if (!is_new) name.fail("another session has this name");
    if (session->second.variants.size() > 1) {
      table.get("record").fail("only the scenario's own [record] may multiply it");
    }
  }
}

void read_software(const Value& value, Scenario& scenario) {
  const Table table = value.table({"kernel", "perf"});
  const Words stock{"debian-6.1", "debian-6.12", "debian-latest"};
  if (const auto kernel = table.find("kernel")) scenario.kernel = kernel->one_of(stock);
  if (const auto perf = table.find("perf")) scenario.perf = perf->one_of(stock);
}

}  // namespace

bool is_name_part(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  });
}

std::string Scenario::result_name(const Variant& variant, const std::string& board) const {
  return fmt::format("{}.{}.{}.{}", needs.pmu, file.stem().string(), variant.name, board);
}

bool Scenario::is_quick(const Variant& variant, const std::string& board) const {
  return std::ranges::any_of(board.empty() ? boards : Words{board}, [&](const std::string& one) {
    return std::ranges::count(quick, variant.name + '.' + one) > 0;
  });
}

Scenario load_scenario(const fs::path& file, const Known& known) {
  const Table top = Table::load(file, {"about", "tags", "boards", "quick", "needs", "record",
                                       "workload", "expect", "session", "software"});
  if (!is_name_part(file.stem().string())) {
    top.fail("the file's name may hold only letters, digits, '_' and '-' before \".toml\"");
  }
  Scenario scenario{.file = file, .about = top.get("about").text()};
  for (const Value& tag : top.items("tags")) scenario.tags.push_back(name_part(tag));
  scenario.boards = distinct_choices(some_items(top.get("boards")), known.boards);
  scenario.record = read_recording(top);
  scenario.variants = scenario.record.variants;
  scenario.golden = scenario.record.expected.golden;
  scenario.needs = read_needs(top.find("needs"), scenario.record);
  if (const auto software = top.find("software")) read_software(*software, scenario);
  read_sessions(top, scenario);
  read_workload(top.get("workload"), known, scenario);

  Words results;
  for (const Variant& variant : scenario.variants) {
    for (const std::string& board : scenario.boards) results.push_back(variant.name + '.' + board);
  }
  scenario.quick = distinct_choices(top.items("quick"), results);
  return scenario;
}

}  // namespace auxrig::scenario
