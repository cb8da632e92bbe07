#include "judge/ledger_witness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/error.hpp"

namespace auxrig::judge {
namespace {

using capture::kRecordAlignment;

// One AUX ring, as the kernel and as the file have it.
struct Ring {
  std::uint64_t committed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t overrun = 0;
  const ledger::Account* closing = nullptr;

  std::uint64_t reported = 0;                                  // by AUX records
  std::vector<std::pair<std::uint64_t, std::uint64_t>> saved;  // each chunk's start and end
};

// A CPU's ring is {cpu, 0}, and a thread's {-1, tid}.
using RingName = std::pair<std::int32_t, std::int32_t>;
using Rings = std::map<RingName, Ring>;

RingName ring_name(std::int32_t cpu, std::int32_t tid) { return {cpu, cpu < 0 ? tid : 0}; }

Rings rings_of(const ledger::Book& book, const capture::Capture& capture) {
  std::set<std::uint64_t> ids;
  for (const capture::Attribute& event : capture.attributes) {
    ids.insert(event.ids.begin(), event.ids.end());
  }
  Rings rings;
  for (const ledger::Account& account : book.accounts) {
    if (!ids.contains(account.id)) continue;
    Ring& ring = rings[ring_name(account.cpu, account.tid)];
    ring.committed += account.committed;
    ring.skipped += account.skipped;
    ring.overrun = std::max(ring.overrun, account.overrun);
    if (account.unmapped) ring.closing = &account;
  }
  const auto place = [](const std::optional<Cpu>& cpu, capture::Tid tid) {
    return ring_name(cpu ? static_cast<std::int32_t>(number(*cpu)) : -1, number(tid));
  };
  for (const capture::AuxChunk& chunk : capture.chunks) {
    rings[place(chunk.cpu, chunk.tid)].saved.emplace_back(chunk.offset,
                                                          chunk.offset + chunk.bytes.size());
  }
  const bool per_thread = !rings.empty() && rings.begin()->first.first < 0;
  for (const capture::AuxRecord& record : capture.aux_records) {
    // A device's records may name no CPU, but it has only one ring in use.
    const auto used = std::ranges::find_if(rings, [](const auto& r) { return r.second.committed; });
    const bool unplaced = !per_thread && !record.cpu && used != rings.end();
    rings[unplaced ? used->first : place(per_thread ? std::nullopt : record.cpu, record.tid)]
        .reported += record.size;
  }
  return rings;
}

// How many of the first `end` bytes are in the file.
std::uint64_t saved_before(Ring& ring, std::uint64_t end) {
  std::ranges::sort(ring.saved);
  std::uint64_t total = 0;
  std::uint64_t reached = 0;
  for (const auto& [from, to] : ring.saved) {
    const std::uint64_t start = std::max(from, reached);
    reached = std::max(reached, std::min(to, end));
    if (reached > start) total += reached - start;
  }
  return total;
}

// The first thing about a ring that does not add up.
std::optional<Finding> audit(Ring& ring, bool records_were_lost) {
  const auto finding = [](const char* check, Evidence evidence, std::string message) {
    return Finding{check, evidence, std::move(message)};
  };
  if (ring.overrun != 0) {
    return finding(
        "ledger-overrun", Evidence::kKernel,
        fmt::format("the driver wrote over {} bytes that were not yet read", ring.overrun));
  }
  if (ring.reported > ring.committed) {
    return finding("ledger-records", Evidence::kKernel,
                   fmt::format("AUX records tell of {} bytes, but the driver committed {}",
                               ring.reported, ring.committed));
  }
  // A snapshot keeps what it can, and its reader tells the kernel nothing.
  if (ring.closing == nullptr || ring.closing->overwrite) return std::nullopt;

  const std::uint64_t head = ring.closing->head;
  const std::uint64_t tail = ring.closing->tail;
  if (head > ring.committed + ring.skipped) {
    return finding("ledger-head", Evidence::kKernel,
                   fmt::format("its head moved by {} bytes, but the driver committed {} and "
                               "skipped {}",
                               head, ring.committed, ring.skipped));
  }
  // The tail is the recorder's own word for what it took, so the kernel is not to blame for these.
  const std::uint64_t saved = saved_before(ring, tail);
  if (saved < tail) {
    return finding("ledger-unsaved", Evidence::kRecorder,
                   fmt::format("the recorder took {} bytes, and {} of them are not in the file",
                               tail, tail - saved));
  }
  if (const std::uint64_t all = saved_before(ring, UINT64_MAX); all >= head + kRecordAlignment) {
    return finding("ledger-invented", Evidence::kRecorder,
                   fmt::format("the file has {} bytes, but the driver gave {}", all, head));
  }
  // What came after the recorder's last look is in no record. Nor need be what it read last, since
  // perf takes a ring's records before its trace.
  const std::uint64_t last_read = ring.saved.empty() ? 0 : ring.saved.back().first;
  const std::uint64_t excused = head == tail ? 0 : ring.committed + ring.skipped - last_read;
  if (!records_were_lost && ring.reported + excused < ring.committed) {
    return finding("ledger-records", Evidence::kKernel,
                   fmt::format("the driver committed {} bytes, but AUX records tell of {}",
                               ring.committed, ring.reported));
  }
  return std::nullopt;
}

// The other witnesses report a capture that is missing or was cut short.
Findings balance_file(const ledger::Book& book, const fs::path& file) {
  try {
    const capture::Capture capture = capture::Capture::open(file);
    return capture.damage.empty() ? balance(book, capture) : Findings{};
  } catch (const BadInput&) {
    return {};
  }
}

void check_paths(const ledger::Paths& paths, Findings& findings) {
  if (paths.never_disabled != 0) {
    findings.push_back({"path-left-enabled", Evidence::kKernel,
                        fmt::format("{} of the {} CoreSight paths that were built stayed enabled",
                                    paths.never_disabled, paths.built)});
  }
  if (paths.never_released != 0) {
    findings.push_back({"path-leaked", Evidence::kKernel,
                        fmt::format("{} of the {} CoreSight paths that were built were never "
                                    "released",
                                    paths.never_released, paths.built)});
  }
}

}  // namespace

Findings balance(const ledger::Book& book, const capture::Capture& capture) {
  Findings findings;
  for (auto& [name, ring] : rings_of(book, capture)) {
    std::optional<Finding> finding = audit(ring, !capture.lost.empty());
    if (!finding) continue;
    const auto& [cpu, tid] = name;
    finding->message =
        fmt::format("the AUX ring of {} {} does not balance: {}", cpu < 0 ? "thread" : "CPU",
                    cpu < 0 ? tid : cpu, finding->message);
    auto same = std::ranges::find(findings, finding->check, &Finding::check);
    if (same == findings.end()) {
      same = findings.insert(same, std::move(*finding));
    } else {
      same->detail += finding->message + '\n';
    }
    if (cpu >= 0) same->cpus.insert(static_cast<Cpu>(cpu));
  }
  return findings;
}

void hear_ledger(const runfolder::Folder& folder, const runfolder::Case& planned, Result& result) {
  const std::optional<ledger::Book> book = ledger::read_book(folder.path());
  if (!book || !book->absent.empty()) {
    if (!planned.plan.ledger) return;
    result.notes.push_back(
        "the ledger did not run: " +
        (book ? book->absent : "auxrig-ledger is not built, or left no account"));
    return;
  }
  result.witnesses.emplace_back("ledger");
  Findings& findings = result.findings;
  std::ranges::move(balance_file(*book, folder.capture()), std::back_inserter(findings));
  for (const auto& [name, session] : planned.sessions) {
    for (Finding& finding : balance_file(*book, folder.session(name).capture())) {
      finding.message = fmt::format("in session {}, {}", name, finding.message);
      findings.push_back(std::move(finding));
    }
  }
  check_paths(book->paths, findings);

  for (const std::string& function : book->unwatched) {
    result.notes.push_back(fmt::format(
        "the ledger could not watch {}(): this kernel lacks it, or has it inline", function));
  }
  // A run that failed may well have stopped short.
  if (!findings.empty()) return;
  for (const auto& [function, calls] : book->calls) {
    if (calls != 0) continue;
    findings.push_back({"not-reached", Evidence::kInconclusive,
                        fmt::format("the scenario is about {}(), which never ran", function)});
  }
}

}  // namespace auxrig::judge
