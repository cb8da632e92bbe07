#include "explore/writer.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "explore/script.hpp"
#include "runfolder/folder.hpp"

namespace auxrig::explore {
namespace {

std::string table_text(const Keys& keys, std::string_view prefix = "") {
  std::string text;
  for (const auto& [key, value] : keys) text += fmt::format("{}{} = {}\n", prefix, key, value);
  return text;
}

}  // namespace

std::string scenario_text(const Draft& draft, const runfolder::Machine& machine,
                          const std::string& board, const std::string& about) {
  const Script script = script_of(draft, machine);
  Keys top{{"about",
            nlohmann::json(about).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)},
           {"tags", in_quotes(runfolder::kGeneratedTag)},
           {"boards", in_quotes(board)}};
  if (draft.seed != 0) top.emplace_back("seed", std::to_string(draft.seed));
  if (draft.stalls) top.emplace_back("stalls", "true");

  Keys workload{{"name", in_quotes(script.workload)}};
  if (!script.tasks.empty())
    workload.emplace_back("tasks", fmt::format("[{}]", fmt::join(script.tasks, ", ")));
  workload.emplace_back("steps", fmt::format("[\n  {},\n]", fmt::join(script.steps, ",\n  ")));

  const Session& own = script.sessions.front();
  std::string text =
      fmt::format("{}\n[record]\n{}\n[workload]\n{}\n[expect]\n{}", table_text(top),
                  table_text(own.record()), table_text(workload), table_text(own.expect(machine)));
  for (auto session = script.sessions.begin() + 1; session != script.sessions.end(); ++session) {
    const Keys expect = session->expect(machine);
    text += fmt::format("\n[[session]]\nname = {}\n{}{}", in_quotes(session->name),
                        table_text(session->record(), "record."),
                        expect.empty() ? "expect = {}\n" : table_text(expect, "expect."));
  }
  return text;
}

}  // namespace auxrig::explore
