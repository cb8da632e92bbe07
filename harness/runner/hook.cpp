#include "runner/hook.hpp"

#include <fmt/core.h>

#include "os/error.hpp"
#include "os/process.hpp"
#include "os/text.hpp"

namespace auxrig::runner {

std::optional<std::string> call_failure_hook(const fs::path& program, const judge::Result& result,
                                             const fs::path& folder) {
  constexpr std::chrono::minutes kLimit(10);
  const fs::path log = folder / "hook.log";
  const bool wanted = result.troubled() || result.status == judge::Status::kFlaky;
  if (program.empty() || !wanted || fs::exists(log)) return std::nullopt;

  std::string trouble;
  try {
    const Output output =
        run_command({.argv = {fs::absolute(program), fs::absolute(folder)},
                     .environment = {{"AUXRIG_RESULT", result.name},
                                     {"AUXRIG_STATUS", std::string(name(result.status))}}},
                    after(kLimit));
    if (output.status && output.status->ok()) {
      write_file(log, output.out + output.err);
      return std::nullopt;
    }
    trouble = output.status ? "it " + output.status->describe()
                            : fmt::format("it ran for over {} minutes", kLimit.count());
    if (!trim(output.err).empty()) trouble += fmt::format(": {}", trim(output.err));
  } catch (const CannotRun& error) {
    trouble = error.what();
  }
  return fmt::format("{} failed on {}: {}", program.string(), result.name, trouble);
}

}  // namespace auxrig::runner
