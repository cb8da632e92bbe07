// Real bugs in kernels and perf, and in a lab's own boards, recognised by how they fail.
#pragma once

#include <string>
#include <vector>

#include "judge/result.hpp"
#include "judge/verdict/preconditions.hpp"
#include "judge/verdict/versions.hpp"
#include "runfolder/folder.hpp"

namespace auxrig::judge {

struct KnownFailure {
  // A finding of one of these checks whose text holds one of these phrases.
  struct Symptom {
    std::vector<std::string> checks;
    std::vector<std::string> says;
    std::optional<CpuSet> cpus;       // and which names no other CPU
    std::string function;             // and, if it is a kernel's warning, is raised in this
    std::uint64_t most = UINT64_MAX;  // and stands for no more walks or records than this
  };

  // Results that fail so.
  struct Listing {
    std::vector<std::string> on;  // stock kernels; for a board's own, globs of any kernel's version
    std::vector<std::string> results;  // globs
    bool intermittent = false;         // they need not fail on every run
  };

  std::string name;
  std::string about;
  std::string cause;
  bool in_perf = false;              // otherwise in the kernel
  std::optional<Versions> versions;  // without them, only the stock kernels of `fails` have it

  std::string recorder;      // if it shows with this one alone
  std::string board;         // if it is known of this board alone
  std::size_t raw_cpus = 0;  // it takes raw trace from this many CPUs
  std::vector<const Precondition*> preconditions;

  std::vector<Symptom> signature;     // all of these show
  std::vector<Symptom> consequences;  // these may show too
  std::vector<Listing> fails;
  std::vector<std::string> may_fail;  // further globs, for other boards
  bool consequences_suffice = false;  // on a real board that cannot show the signature
};

// Reads a file, or every *.toml in a folder. Throws BadInput.
std::vector<KnownFailure> load_known_failures(const fs::path& path);

// Turns a failure that they wholly explain into an xfail, and a pass that they deny into an xpass.
// A failure that looks like one of them, and is not excused, gets a note.
void apply_known_failures(const std::vector<KnownFailure>& known, const runfolder::Case& planned,
                          Result& result);

}  // namespace auxrig::judge
