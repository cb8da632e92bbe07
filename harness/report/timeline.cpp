#include "report/timeline.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "decode/decode.hpp"
#include "os/error.hpp"

namespace auxrig::report {
namespace {

using decode::Origin;
using Kind = Stretch::Kind;

// Events of one kind that follow each other under one timestamp.
struct Piece {
  Kind kind{};
  std::string_view cause;
  std::uint64_t position = 0;  // the lane's amount before it
  std::uint64_t amount = 0;
  std::uint64_t time = 0;
  std::uint64_t until = 0;  // the next timestamp, if the trace ran on unbroken to it
};

struct Track {
  std::vector<Piece> pieces;
  std::uint64_t amount = 0;
  std::optional<std::uint32_t> running_in;  // the fragment of the last piece, until a break
};

class Collector : public decode::Listener {
 public:
  explicit Collector(std::uint64_t divergence) : divergence_(divergence) {}

  void on_range(const Origin& origin, const decode::Range& range) override {
    add(origin, Kind::kTrace, range.instructions);
  }
  void on_branch(const Origin& origin, const decode::Branch& /*branch*/) override {
    if (divergence_ == 0 || origin.file_offset != divergence_) return;
    divergence_ = 0;
    add(origin, Kind::kDivergence, 0);
  }
  void on_gap(const Origin& origin, const decode::Gap& gap) override {
    const Kind kind = decode::lacks_code(gap.cause)        ? Kind::kNoImage
                      : decode::is_flagged_loss(gap.cause) ? Kind::kLoss
                                                           : Kind::kGap;
    add(origin, kind, 0, decode::name(gap.cause));
  }
  void on_trace_on(const Origin& origin) override { tracks[origin.cpu].running_in.reset(); }
  void on_timestamp(const Origin& origin) override {
    Track& track = tracks[origin.cpu];
    if (track.running_in == origin.fragment) track.pieces.back().until = origin.time;
    track.running_in.reset();
  }
  void on_spe(const Origin& origin, const decode::spe::Record& /*record*/) override {
    add_record(origin);
  }
  void on_ptt(const Origin& origin, const decode::ptt::Entry& /*entry*/) override {
    add_record(origin);
  }
  void on_pmcu(const Origin& origin, const decode::pmcu::Reading& /*reading*/) override {
    add_record(origin);
  }

  std::map<std::optional<Cpu>, Track> tracks;
  std::string unit = "instructions";

 private:
  void add_record(const Origin& origin) {
    unit = "records";
    add(origin, Kind::kTrace, 1);
  }

  void add(const Origin& origin, Kind kind, std::uint64_t amount, std::string_view cause = "") {
    Track& track = tracks[origin.cpu];
    const Piece* last = track.pieces.empty() ? nullptr : &track.pieces.back();
    if (last == nullptr || last->kind != kind || last->cause != cause ||
        last->time != origin.time) {
      track.pieces.push_back({kind, cause, track.amount, 0, origin.time, origin.time});
    }
    track.pieces.back().amount += amount;
    track.amount += amount;
    track.running_in.reset();
    if (kind <= Kind::kNoImage) track.running_in = origin.fragment;
  }

  std::uint64_t divergence_;
};

// What has no timestamp takes the one before it, or at the start the first. False if there is none.
bool fill_in_times(std::vector<Piece>& pieces) {
  const auto stamp = [](const Piece& piece) { return piece.time != 0 ? piece.time : piece.until; };
  const auto first = std::ranges::find_if(pieces, stamp);
  if (first == pieces.end()) return false;
  std::uint64_t time = stamp(*first);
  for (Piece& piece : pieces) {
    piece.time = stamp(piece) != 0 ? stamp(piece) : time;
    time = piece.until = std::max(piece.time, piece.until);
  }
  return true;
}

unsigned column(std::uint64_t value, std::uint64_t whole) {
  const double part =
      static_cast<double>(value) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
  return std::min(static_cast<unsigned>(part * kTimelineColumns), kTimelineColumns - 1);
}

// Stretches of one kind and cause that touch become one, so a lane's size has a bound.
std::vector<Stretch> joined(std::vector<Stretch> stretches) {
  std::ranges::sort(stretches, {},
                    [](const Stretch& one) { return std::tie(one.kind, one.cause, one.from); });
  std::vector<Stretch> fewer;
  for (Stretch& stretch : stretches) {
    Stretch* last = fewer.empty() ? nullptr : &fewer.back();
    if (last != nullptr && last->kind == stretch.kind && last->cause == stretch.cause &&
        stretch.from <= last->to + 1) {
      last->to = std::max(last->to, stretch.to);
    } else {
      fewer.push_back(std::move(stretch));
    }
  }
  return fewer;
}

}  // namespace

Timeline timeline_of(const runfolder::Folder& folder, std::uint64_t divergence) {
  const capture::Capture capture = capture::Capture::open(folder.capture());
  if (const auto reason = decode::why_undecodable(capture)) throw BadInput(*reason);
  decode::ImageStore images(capture, {.symfs = folder.symfs()});
  Collector collector(divergence);
  decode::decode(capture, images, {&collector});
  std::erase_if(collector.tracks, [](const auto& entry) { return entry.second.pieces.empty(); });

  std::uint64_t longest = 0;
  std::uint64_t start = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t end = 0;
  bool timed = true;
  for (auto& [cpu, track] : collector.tracks) {
    longest = std::max(longest, track.amount);
    timed &= fill_in_times(track.pieces);
    for (const Piece& piece : track.pieces) {
      start = std::min(start, piece.time);
      end = std::max(end, piece.until);
    }
  }

  Timeline timeline{.unit = collector.unit, .ticks = timed && end > start ? end - start : 0};
  if (timeline.ticks > 0 && capture.clock) {
    const std::uint64_t nanoseconds =
        capture.clock->nanoseconds(end) - capture.clock->nanoseconds(start);
    if (nanoseconds > 0) timeline.seconds = static_cast<double>(nanoseconds) / 1e9;
  }
  for (const auto& [cpu, track] : collector.tracks) {
    Lane lane{.amount = track.amount};
    for (const Piece& piece : track.pieces) {
      const std::string cause(piece.cause);
      lane.by_amount.push_back({piece.kind, column(piece.position, longest),
                                column(piece.position + piece.amount, longest), cause});
      if (timeline.ticks == 0) continue;
      lane.by_time.push_back({piece.kind, column(piece.time - start, timeline.ticks),
                              column(piece.until - start, timeline.ticks), cause});
    }
    timeline.lanes[cpu] = {lane.amount, joined(std::move(lane.by_amount)),
                           joined(std::move(lane.by_time))};
  }
  return timeline;
}

}  // namespace auxrig::report
