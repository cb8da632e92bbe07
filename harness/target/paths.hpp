// Where auxrig finds its own data, its built files and its cache.
#pragma once

#include "os/file.hpp"

namespace auxrig::target {

fs::path program();      // auxrig itself
fs::path source_root();  // holds fixtures/, golden/ and provision/
fs::path build_dir();    // holds auxrig and the board's model library
fs::path arm64_dir();    // holds what is cross-built: auxrig-init, auxrig-agent, the workloads
fs::path cache_dir();    // $XDG_CACHE_HOME/auxrig

}  // namespace auxrig::target
