// [record] and [expect].
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "os/text.hpp"
#include "scenario/fields.hpp"

namespace auxrig::scenario {
namespace {

using config::Table;
using config::Value;
using config::Words;

constexpr std::uint32_t kDefaultAuxKib = 1024;
constexpr std::uint32_t kMaxAuxKib = 1 << 20;
constexpr std::uint32_t kMaxCount = 1 << 30;

// One value sets the switch in every variant. Both values double the variants.
void multiply(std::vector<Variant>& variants, const std::optional<Value>& value,
              std::optional<bool> Variant::*field, std::string_view label) {
  if (!value) return;
  std::set<bool, std::greater<>> settings;
  for (const Value& item : some_items(*value)) settings.insert(item.boolean());
  std::vector<Variant> product;
  for (const Variant& base : variants) {
    for (const bool on : settings) {
      Variant& variant = product.emplace_back(base);
      variant.*field = on;
      if (settings.size() > 1) variant.name += fmt::format(".{}{}", on ? "" : "no-", label);
    }
  }
  variants = std::move(product);
}

std::vector<Variant> read_variants(const Table& table) {
  const Words modes{"per-thread", "per-cpu", "system-wide"};  // in the order of Mode
  std::vector<Variant> variants;
  for (const std::string& mode : distinct_choices(some_items(table.get("mode")), modes)) {
    variants.push_back(
        {.name = mode, .mode = static_cast<Mode>(std::ranges::find(modes, mode) - modes.begin())});
  }
  multiply(variants, table.find("timestamps"), &Variant::timestamps, "timestamps");
  multiply(variants, table.find("context_ids"), &Variant::context_ids, "context-ids");
  return variants;
}

std::string read_event(const Value& value) {
  std::string event = value.text();
  if (std::ranges::count(pmu_kinds(), event.substr(0, event.find('/'))) == 0 ||
      std::ranges::count(event, '/') != 2) {
    value.fail("expected an event such as \"cs_etm//u\"");
  }
  if (const std::size_t brace = event.find('{'); brace != std::string::npos) {
    const std::vector<std::string> words{"{first-port}", "{last-port}", "{two-ports}",
                                         "{second-function}"};
    const std::string word = event.substr(brace, event.find('}', brace) + 1 - brace);
    if (!event.starts_with("hisi_ptt") || std::ranges::count(words, word) == 0) {
      value.fail(fmt::format("'{}' is no filter of a PTT event{}", word, suggestion(word, words)));
    }
  }
  return event;
}

runfolder::Filter read_filter(const Value& value) {
  const Table table = value.table({"range", "start", "stop"});
  if (!table.find("range")) {
    return {.start = name_part(table.get("start")), .stop = name_part(table.get("stop"))};
  }
  if (table.find("start") || table.find("stop")) value.fail("give a range, or a start and a stop");
  return {.range = name_part(table.get("range"))};
}

void read_record(const Value& value, Recording& recording) {
  const Table table =
      value.table({"event", "mode", "timestamps", "context_ids", "cpus", "attach", "aux_kib",
                   "options", "sink", "instances", "recorder", "snapshots", "pipe", "filter"});
  for (const Value& event : some_items(table.get("event"))) {
    recording.events.push_back(read_event(event));
  }
  recording.variants = read_variants(table);

  const auto uses = [&](Mode mode) {
    return std::ranges::count(recording.variants, mode, &Variant::mode) > 0;
  };
  if (const auto cpus = table.find("cpus")) {
    if (uses(Mode::kPerThread)) cpus->fail("a per-thread session has no CPU list");
    recording.recorded_cpus = CpuChoice::read(*cpus);
  }
  recording.attach = flag(table, "attach");
  if (recording.attach && (uses(Mode::kSystemWide) || recording.recorded_cpus)) {
    table.get("attach").fail("a session on whole CPUs does not attach to a process");
  }
  recording.aux_kib = count(table, "aux_kib", kMaxAuxKib, kDefaultAuxKib);
  if (!std::has_single_bit(recording.aux_kib)) table.get("aux_kib").fail("not a power of two");
  if (const auto options = table.find("options")) recording.options = options->texts();
  if (const auto sink = table.find("sink"))
    recording.sink = sink->one_of({"etf", "etr", "farthest"});
  if (const auto instances = table.find("instances")) {
    recording.all_instances = instances->one_of({"first", "all"}) == "all";
  }
  if (const auto recorder = table.find("recorder")) {
    recording.recorder = recorder->one_of({"perf", "native"});
  }
  recording.snapshots = flag(table, "snapshots");
  recording.pipe = flag(table, "pipe");
  if (const auto filter = table.find("filter")) recording.expected.filter = read_filter(*filter);
}

std::optional<runfolder::Refusal> read_refusal(const std::optional<Value>& value) {
  if (!value) return std::nullopt;
  const Table table = value->table({"status", "message"});
  runfolder::Refusal refusal;
  if (const auto status = table.find("status")) refusal.status = status->integer(1, 255);
  if (const auto message = table.find("message")) refusal.message = message->text();
  if (!refusal.status && refusal.message.empty()) {
    value->fail("give a status or a message, or any failure would pass");
  }
  return refusal;
}

runfolder::Loss read_loss(const Value& value) {
  const Table table = value.table({"least_walks", "keeps_last", "flags", "stops"});
  return {.least_walks = static_cast<std::uint32_t>(table.get("least_walks").integer(0, kMaxCount)),
          .keeps_last = flag(table, "keeps_last"),
          .flags = distinct_choices(table.items("flags"), {"truncated", "partial", "collision",
                                                           "overflow", "sink-wrapped"}),
          .stops = flag(table, "stops")};
}

void read_expect(const Value& value, Recording& recording) {
  const Table table = value.table({"golden", "refusal", "mixed_queue_refusal", "loss", "shut_out",
                                   "views", "reaches", "driver_errors", "least_records"});
  runfolder::Expected& expected = recording.expected;
  expected.record_refusal = read_refusal(table.find("refusal"));
  expected.mixed_queue_refusal = read_refusal(table.find("mixed_queue_refusal"));
  if (expected.record_refusal) {
    if (table.find("golden") || table.find("loss") || table.find("views") ||
        expected.mixed_queue_refusal) {
      value.fail("a refused recording leaves no capture to judge");
    }
  } else if (table.find("golden") ||
             recording.events.front().starts_with(runfolder::kCoreSightPmu)) {
    expected.golden = name_part(table.get("golden"));
  }
  if (const auto loss = table.find("loss")) expected.loss = read_loss(*loss);
  recording.shut_out = flag(table, "shut_out");
  expected.views = distinct_choices(table.items("views"),
                                    {std::begin(runfolder::kViews), std::end(runfolder::kViews)});
  for (const Value& function : table.items("reaches")) {
    expected.reaches.push_back(name_part(function));
  }
  for (const Value& phrase : table.items("driver_errors")) {
    if (phrase.text().empty()) phrase.fail("an empty phrase would excuse any error");
    expected.driver_errors.push_back(phrase.text());
  }
  expected.least_records = count(table, "least_records", kMaxCount, 0);
}

}  // namespace

Recording read_recording(const Table& owner) {
  Recording recording;
  read_record(owner.get("record"), recording);
  read_expect(owner.get("expect"), recording);
  return recording;
}

}  // namespace auxrig::scenario
