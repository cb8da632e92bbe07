// auxrig-survey [--perf PATH] [--exclude DEVICE]...: prints what this machine has, as JSON.
#include <fmt/core.h>
#include <unistd.h>

#include <stdexcept>

#include "survey/survey.hpp"

int main(int argc, char** argv) {
  try {
    auxrig::survey::Options options;
    for (int next = 1; next < argc; next += 2) {
      const std::string_view flag = argv[next];
      if (next + 1 == argc || (flag != "--perf" && flag != "--exclude")) {
        throw std::invalid_argument("usage: auxrig-survey [--perf PATH] [--exclude DEVICE]...");
      }
      (flag == "--perf" ? options.perf : options.excluded.emplace_back()) = argv[next + 1];
    }
    auxrig::write_all(STDOUT_FILENO, to_json(take_survey(options)), "the survey");
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "auxrig-survey: {}\n", error.what());
    return 1;
  }
}
