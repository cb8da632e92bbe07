// ledger.json: what the BPF ledger saw in the kernel while a scenario ran.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace auxrig::ledger {

constexpr std::string_view kBookName = "ledger.json";

// One perf event, with those that inherit from it. Several may share a ring.
struct Account {
  std::uint64_t id = 0;   // as the capture lists it
  std::int32_t cpu = -1;  // -1 if its ring follows a thread
  std::int32_t tid = 0;
  std::uint64_t committed = 0;  // bytes, by perf_aux_output_end()
  std::uint64_t skipped = 0;    // by perf_aux_output_skip()
  std::uint64_t overrun = 0;    // the most unread bytes that a commit wrote over

  // How the ring stood as it was unmapped, if this is the event that mapped it.
  bool unmapped = false;
  bool overwrite = false;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;  // the reader had taken this much
};

// CoreSight's, from a source to a sink.
struct Paths {
  std::uint64_t built = 0;
  std::uint64_t enabled = 0;
  std::uint64_t never_disabled = 0;
  std::uint64_t never_released = 0;
};

struct Book {
  std::string absent;  // why the ledger could not watch; if set, there is nothing else
  std::vector<Account> accounts;
  Paths paths;
  std::map<std::string, std::uint64_t> calls;  // of each function that the scenario names
  std::vector<std::string> unwatched;          // functions that could not be probed
};

void write_book(const fs::path& folder, const Book& book);

// Nothing if the folder has none. Throws BadInput.
std::optional<Book> read_book(const fs::path& folder);

}  // namespace auxrig::ledger
