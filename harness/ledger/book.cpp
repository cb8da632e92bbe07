#include "ledger/book.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "os/error.hpp"

namespace auxrig::ledger {
namespace {

constexpr int kFormat = 1;
constexpr std::size_t kLargestBook = 64 << 20;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Account, id, cpu, tid, committed, skipped, overrun, unmapped,
                                   overwrite, head, tail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Paths, built, enabled, never_disabled, never_released)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Book, absent, accounts, paths, calls, unwatched)

void write_book(const fs::path& folder, const Book& book) {
  nlohmann::json document = book;
  document["format"] = kFormat;
  write_file(folder / kBookName,
             document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

std::optional<Book> read_book(const fs::path& folder) {
  const fs::path file = folder / kBookName;
  if (!fs::exists(file)) return std::nullopt;
  try {
    const auto document = nlohmann::json::parse(read_file(file, kLargestBook));
    if (const int format = document.at("format").get<int>(); format != kFormat) {
      throw BadInput(fmt::format("{}: it has format {}, and this auxrig reads format {}",
                                 file.string(), format, kFormat));
    }
    return document.get<Book>();
  } catch (const nlohmann::json::exception& error) {
    throw BadInput(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace auxrig::ledger
