#include "decode/coresight/speculation.hpp"

#include <algorithm>
#include <utility>

namespace auxrig::decode::coresight {
namespace {

// TRCIDR0
constexpr std::uint32_t kCycleCountsCommitNothing = 1U << 29;
constexpr std::uint32_t kTransactionStartIsNotP0 = 1U << 30;

// Far more packets than any CPU has in flight. It bounds the work that corrupt trace can cause.
constexpr std::size_t kMostOpen = 4096;

bool is_before(ocsd_trc_index_t a, ocsd_trc_index_t b) {
  return static_cast<std::int32_t>(a - b) < 0;  // indexes may wrap
}

}  // namespace

Speculation::Speculation(const capture::TraceUnit& unit)
    : max_depth_(unit.idr8), idr0_(unit.idr0), scout_(unit, *this, OpenCsd::PacketsOnly{}) {}

Speculation::Stretch Speculation::settle(Stretch next, Slice::End end) {
  held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(given_));
  held_from_ = next.index - held_.size();
  held_.insert(held_.end(), next.bytes.begin(), next.bytes.end());

  for (std::size_t at = 0; scout_.usable() && at < next.bytes.size();) {
    const OpenCsd::Fed fed = scout_.feed(next.index + at, next.bytes.subspan(at));
    at += std::max<std::size_t>(fed.taken, 1);
    if (fed.failed) scout_.reset();
  }
  // What is open at a handover is in the overlap, which serves only to push out earlier elements.
  if (end == Slice::End::kHandover) commit(depth_);
  if (end != Slice::End::kContinues) discard();

  given_ = held_.size();
  if (!open_.empty()) {
    const ocsd_trc_index_t first_open = open_.front().verdict->index;
    given_ = is_before(first_open, held_from_) ? 0 : first_open - held_from_;
  }
  return {held_from_, capture::Bytes(held_).first(std::min(given_, held_.size()))};
}

void Speculation::on_packet(ocsd_trc_index_t index, const void* packet, capture::Bytes bytes) {
  Verdict& verdict = verdicts_.emplace_back(Verdict{index});
  if (apply(*static_cast<const ocsd_etmv4_i_pkt*>(packet), bytes, verdict) &&
      open_.size() <= kMostOpen) {
    // Going past the greatest depth commits the oldest elements.
    if (depth_ > max_depth_) commit(depth_ - max_depth_);
  } else if (synchronised_) {
    discard();
    synchronised_ = false;
    verdict.fate = Fate::kImpossible;
  }
}

// False if the packet resolves elements that there never were.
bool Speculation::apply(const ocsd_etmv4_i_pkt& packet, capture::Bytes bytes, Verdict& verdict) {
  using enum Open::Kind;
  const auto take_atoms = [&] {
    verdict.atom_count = packet.atom.num;
    verdict.atoms = packet.atom.En_bits;
    open(kAtoms, packet.atom.num, verdict);
  };
  switch (packet.type) {
    case ETM4_PKT_I_ATOM_F1:
    case ETM4_PKT_I_ATOM_F2:
    case ETM4_PKT_I_ATOM_F3:
    case ETM4_PKT_I_ATOM_F4:
    case ETM4_PKT_I_ATOM_F5:
    case ETM4_PKT_I_ATOM_F6:
      take_atoms();
      return true;
    case ETM4_PKT_I_MISPREDICT:
    case ETM4_PKT_I_CANCEL_F1_MISPRED:
    case ETM4_PKT_I_CANCEL_F2:
    case ETM4_PKT_I_CANCEL_F3:
      verdict.fate = packet.atom.num == 0 ? Fate::kDropped : Fate::kKept;
      if (packet.atom.num != 0) take_atoms();
      if (depth_ > max_depth_) commit(depth_ - max_depth_);
      return (packet.type == ETM4_PKT_I_MISPREDICT || cancel(packet.cancel_elements)) &&
             mispredict();
    case ETM4_PKT_I_CANCEL_F1:
      verdict.fate = Fate::kDropped;
      return cancel(packet.cancel_elements);
    case ETM4_PKT_I_COMMIT:
      verdict.fate = Fate::kDropped;
      return commit(packet.commit_elements);
    case ETM4_PKT_I_CCNT_F1:
    case ETM4_PKT_I_CCNT_F2:
    case ETM4_PKT_I_CCNT_F3:
      verdict.fate = Fate::kDropped;
      return commit(commits_of(packet, bytes));
    case ETM4_PKT_I_DISCARD:
      // OpenCSD would wait for a sync, but a Trace On packet is all that need follow.
      verdict.fate = Fate::kDropped;
      discard();
      return true;
    case ETM4_PKT_I_TRACE_INFO:
      if (!std::exchange(synchronised_, true) && packet.pkt_valid.bits.spec_depth_valid != 0) {
        open(kUnseen, std::min(packet.curr_spec_depth, max_depth_), verdict);
      }
      return true;
    case ETM4_PKT_I_OVERFLOW:
    case ETM4_PKT_I_NOTSYNC:
    case ETM4_PKT_I_BAD_SEQUENCE:
    case ETM4_PKT_I_BAD_TRACEMODE:
    case ETM4_PKT_I_RESERVED:
    case ETM4_PKT_I_RESERVED_CFG:
      discard();
      synchronised_ = false;
      return true;
    case ETE_PKT_I_TRANS_ST:
      open(kOtherP0, idr0_ & kTransactionStartIsNotP0 ? 0 : 1, verdict);
      return true;
    case ETM4_PKT_I_EXCEPT:
    case ETM4_PKT_I_Q:
    case ETE_PKT_I_SRC_ADDR_MATCH:
    case ETE_PKT_I_SRC_ADDR_S_IS0:
    case ETE_PKT_I_SRC_ADDR_S_IS1:
    case ETE_PKT_I_SRC_ADDR_L_32IS0:
    case ETE_PKT_I_SRC_ADDR_L_32IS1:
    case ETE_PKT_I_SRC_ADDR_L_64IS0:
    case ETE_PKT_I_SRC_ADDR_L_64IS1:
      open(kOtherP0, 1, verdict);
      return true;
    case ETM4_PKT_I_ASYNC:
    case ETM4_PKT_I_IGNORE:
    case ETM4_PKT_I_TIMESTAMP:
    case ETM4_PKT_I_EVENT:
    case ETE_PKT_I_TS_MARKER:
      return true;  // no cancel reaches these
    default:
      open(gives_address(packet.type) ? kAddress : kOther, 0, verdict);
      return true;
  }
}

std::uint32_t Speculation::commits_of(const ocsd_etmv4_i_pkt& cycle_count,
                                      capture::Bytes bytes) const {
  constexpr std::uint32_t kMostInField = 15;
  if (idr0_ & kCycleCountsCommitNothing) return 0;
  if (cycle_count.type != ETM4_PKT_I_CCNT_F2) return cycle_count.commit_elements;
  // The header says what the field is counted from. OpenCSD looks for that bit in the payload.
  const std::uint32_t field = bytes.back() >> 4;
  return bytes.front() & 1 ? max_depth_ + field - kMostInField : field + 1;
}

void Speculation::open(Open::Kind kind, std::uint32_t elements, Verdict& verdict) {
  if (!synchronised_ || (open_.empty() && elements == 0)) return;
  open_.push_back({kind, elements, &verdict});
  depth_ += elements;
}

bool Speculation::commit(std::uint32_t elements) {
  if (elements > depth_) return false;
  depth_ -= elements;
  while (!open_.empty() && open_.front().uncommitted <= elements) {
    elements -= open_.front().uncommitted;
    open_.pop_front();
  }
  if (elements != 0) open_.front().uncommitted -= elements;
  return true;
}

// All that came after the oldest of them goes too.
bool Speculation::cancel(std::uint32_t elements) {
  if (elements > depth_) return false;
  depth_ -= elements;
  while (elements != 0) {
    Open& newest = open_.back();
    const std::uint32_t count = std::min(elements, newest.uncommitted);
    elements -= count;
    newest.uncommitted -= count;
    if (newest.kind == Open::Kind::kAtoms) newest.verdict->atom_count -= count;
    if (newest.kind != Open::Kind::kUnseen && newest.verdict->atom_count == 0) {
      newest.verdict->fate = Fate::kDropped;
    }
    if (newest.uncommitted == 0) open_.pop_back();
  }
  return true;
}

// Turns the newest atom. An address that came after it was its target, and is one no more.
bool Speculation::mispredict() {
  for (auto item = open_.rbegin(); item != open_.rend(); ++item) {
    Verdict& verdict = *item->verdict;
    if (item->kind == Open::Kind::kAddress) verdict.fate = Fate::kDropped;
    if (item->kind == Open::Kind::kAtoms) verdict.atoms ^= 1U << (verdict.atom_count - 1);
    if (item->uncommitted != 0) return item->kind != Open::Kind::kOtherP0;
  }
  return false;
}

void Speculation::discard() { cancel(depth_); }

void Speculation::rewrite(ocsd_trc_index_t index, const void* packet) {
  const Verdict* first_open = open_.empty() ? nullptr : open_.front().verdict;
  while (!verdicts_.empty() && &verdicts_.front() != first_open &&
         is_before(verdicts_.front().index, index)) {
    verdicts_.pop_front();
  }
  // The monitor is shown the very packet that the decoder gets next.
  auto& live = *static_cast<ocsd_etmv4_i_pkt*>(const_cast<void*>(packet));
  live.curr_spec_depth = 0;
  // After an error the decoder looks for a sync, and cuts the bytes up in its own way.
  if (verdicts_.empty() || verdicts_.front().index != index || live.type == ETM4_PKT_I_NOTSYNC) {
    return;
  }
  const Verdict& verdict = verdicts_.front();
  if (verdict.fate == Fate::kImpossible) {
    live.err_type = std::exchange(live.type, ETM4_PKT_I_BAD_SEQUENCE);
  } else if (verdict.fate == Fate::kDropped) {
    live.type = ETM4_PKT_I_IGNORE;
  } else if (verdict.atom_count != 0) {
    live.type = ETM4_PKT_I_ATOM_F6;
    live.atom = {verdict.atoms, verdict.atom_count};
  }
}

}  // namespace auxrig::decode::coresight
