// Where auxrig finds its own data, its built files and its cache.
//
// The first two are in one folder, which is found from the program's own place: beside a bundle's
// auxrig, and ../lib/auxrig of an installed one. Otherwise they are the checkout and its build.
#pragma once

#include "os/file.hpp"

namespace auxrig::target {

fs::path program();      // auxrig itself
fs::path source_root();  // holds fixtures/, golden/ and provision/
fs::path build_dir();    // holds auxrig and the board's model library
fs::path arm64_dir();    // holds what runs on a board: auxrig-init, auxrig-agent, the workloads
fs::path cache_dir();    // $XDG_CACHE_HOME/auxrig

}  // namespace auxrig::target
