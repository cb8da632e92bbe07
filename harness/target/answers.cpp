#include "target/answers.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "os/digest.hpp"
#include "os/error.hpp"
#include "target/paths.hpp"

namespace auxrig::target {
namespace {

using nlohmann::json;

fs::path file_of(const std::vector<std::string>& question) {
  return cache_dir() / "answers" /
         digest(fmt::format("{}\n{}\n{}", source_root().string(), cache_dir().string(),
                            fmt::join(question, "\n")));
}

struct State {
  std::string digest;
  std::chrono::system_clock::time_point changed;  // of the latest file
};

State state_of(const json& paths) {
  using namespace std::chrono;
  std::string state;
  system_clock::time_point changed;
  const auto add = [&](const fs::path& file) {
    struct stat status {};
    if (lstat(file.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return;
    state += fmt::format("{} {} {} {}.{}\n", file.native(), status.st_size, status.st_mode,
                         status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    changed = std::max(changed, system_clock::time_point(seconds(status.st_ctim.tv_sec) +
                                                         nanoseconds(status.st_ctim.tv_nsec)));
  };
  for (const fs::path path : paths.get<std::vector<std::string>>()) {
    add(path);
    std::error_code no_folder;
    for (const fs::path& file : fs::recursive_directory_iterator(path, no_folder)) add(file);
  }
  return {digest(state), changed};
}

}  // namespace

std::optional<json> kept_answer(const std::vector<std::string>& question) {
  if (!fs::exists(file_of(question))) return std::nullopt;
  json answer = json::parse(read_file(file_of(question)), nullptr, /*allow_exceptions=*/false);
  if (!answer.contains("rests_on") || answer["state"] != state_of(answer["rests_on"]).digest) {
    return std::nullopt;
  }
  for (const std::string path : answer["rests_on"]) {
    std::error_code read_only;
    if (!path.starts_with(cache_dir().native())) continue;
    if (!fs::exists(path)) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);  // against pruning
  }
  return answer;
}

void keep_answer(const std::vector<std::string>& question, const json& answer,
                 std::chrono::system_clock::time_point asked) {
  if (!answer.contains("rests_on")) return;
  const State state = state_of(answer["rests_on"]);
  if (state.changed >= asked) return;
  json kept = answer;
  kept["state"] = state.digest;
  std::error_code read_only;
  fs::create_directories(file_of(question).parent_path(), read_only);
  try {
    write_file(file_of(question), kept.dump());
  } catch (const CannotRun&) {
    // A cache that cannot be written is still of use.
  }
}

}  // namespace auxrig::target
