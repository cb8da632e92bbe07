// Goldens hold a digest of these lines, so a change to them outdates every stored golden.
#include "inspect/record_lines.hpp"

#include <fmt/format.h>

#include "decode/pmcu/reading.hpp"
#include "decode/ptt/entry.hpp"
#include "decode/spe/record.hpp"

namespace auxrig::inspect {
namespace {

// ASLR moves whole pages.
std::string in_page(std::uint64_t address) {
  constexpr std::uint64_t kPageBytes = 4096;
  return fmt::format("page+{:#x}", address % kPageBytes);
}

std::string place(const decode::Location& location) {
  return location.image != nullptr ? location.canonical() : in_page(location.address);
}

}  // namespace

void RecordLines::on_spe(const decode::Origin& origin, const decode::spe::Record& record) {
  std::string line = fmt::format("EL{} {} {}", static_cast<int>(origin.level), place(record.pc),
                                 record.type.describe());
  const auto add = [&](std::string_view label, const auto& value) {
    if (value) line += fmt::format(", {} {}", label, *value);
  };
  if (record.target) line += " -> " + place(*record.target);
  if (record.previous_target) line += ", after " + place(*record.previous_target);
  if (record.data_address) line += " at " + in_page(*record.data_address);
  line += fmt::format(", events {:#x}", record.events);
  add("latency", record.total_latency);
  add("issue", record.issue_latency);
  add("translation", record.translation_latency);
  add("source", record.data_source);
  sink_(origin, line,
        fmt::format("{} {} {:x} {:x} {:x}", number(origin.tid), origin.time, record.pc.address,
                    record.data_address.value_or(0), record.physical_address.value_or(0)));
}

std::string canonical(const decode::ptt::Entry& entry) {
  return fmt::format("{} format {} type {:#x} length {} tag {:#x} TH {:d} {} {:08x}", entry.name(),
                     entry.format, entry.type, entry.length, entry.tag(), entry.th,
                     entry.wide
                         ? fmt::format("prefix {:08x} header {:08x}", entry.prefix, entry.words[0])
                         : fmt::format("SO {:d} header", entry.so),
                     fmt::join(std::span(entry.words).subspan(1), " "));
}

void RecordLines::on_ptt(const decode::Origin& origin, const decode::ptt::Entry& entry) {
  decode::Origin anywhere = origin;  // the CPU that took the interrupts says nothing of a link
  anywhere.cpu.reset();
  sink_(anywhere, canonical(entry),
        fmt::format("{} {:x} {:x} {:x}", entry.time, entry.requester(),
                    entry.completer().value_or(0), entry.address().value_or(0)));
}

void RecordLines::on_pmcu(const decode::Origin& origin, const decode::pmcu::Reading& reading) {
  std::string line = fmt::format("sample {}.{}", reading.sample, reading.subsample);
  if (reading.cycles) line += fmt::format(", cycles {}", *reading.cycles);
  for (std::size_t i = 0; i < reading.events.size(); ++i) {
    line += fmt::format(", {:#06x}: {}", reading.events[i], reading.counts[i]);
  }
  sink_(origin, line, fmt::format("{} {}", reading.context_el1, reading.context_el2));
}

}  // namespace auxrig::inspect
