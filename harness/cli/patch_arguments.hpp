// `--patch *.patch` takes several files, yet a scenario's name or `--` may follow. The parser can
// only take one word or all of them, so the list is spread out before it looks.
#pragma once

#include <string>
#include <vector>

namespace auxrig::cli {

// The arguments after the program's name, last first as CLI::App::parse wants them, with
// `--patch A B` turned into `--patch A --patch B` if B is on disk and is no scenario's file.
std::vector<std::string> arguments_to_parse(int argc, char** argv);

}  // namespace auxrig::cli
