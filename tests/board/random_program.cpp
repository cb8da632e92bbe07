#include "board/random_program.hpp"

#include <fmt/format.h>

#include <tuple>

namespace auxrig::board {
namespace {

using Op = Program::Op;

constexpr std::size_t kRegionInstructions = 512;
constexpr std::size_t kLongestBlock = 6;
constexpr std::size_t kLongestHandler = 32;

// ESR_ELx.EC
constexpr std::uint32_t kSvcClass = 0x15;
constexpr std::uint32_t kInstructionAbortClass = 0x21;
constexpr std::uint32_t kDataAbortClass = 0x25;

std::uint32_t assemble(Op op, std::int32_t offset, std::uint32_t variant) {
  const auto pick = [variant](std::initializer_list<std::uint32_t> opcodes) {
    return opcodes.begin()[variant % opcodes.size()];
  };
  const std::uint32_t imm26 = Field{25, 0}.holding(offset);
  const std::uint32_t imm19 = Field{23, 5}.holding(offset);
  const std::uint32_t imm14 = Field{18, 5}.holding(offset);
  switch (op) {
    case Op::kNop:  // NOP, LDR, WFI, DSB SY: none takes an atom
      return pick({0xd503'201f, 0xf940'0020, 0xd503'207f, 0xd503'3f9f});
    case Op::kConditional:  // B.NE, CBZ, TBNZ
      return pick({0x5400'0001 | imm19, 0xb400'0000 | imm19, 0x3700'0000 | imm14});
    case Op::kDirect:  // B, BL
      return pick({0x1400'0000 | imm26, 0x9400'0000 | imm26});
    case Op::kIndirect:  // BR, BLR, RET
      return pick({0xd61f'0020, 0xd63f'0020, 0xd65f'03c0});
    case Op::kIsb:
      return 0xd503'3fdf;
    case Op::kSvc:
      return 0xd400'0001;
    case Op::kEret:
      return 0xd69f'03e0;
  }
  return 0;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Step& step) {
  out << fmt::format("{:#x} at EL{} in context {}", step.address, step.level, step.context_id);
  if (step.exception) out << ", exception " << static_cast<int>(*step.exception);
  return out;
}

// The regions lie at distances that need each size of address packet.
Program::Program(unsigned seed)
    : regions{{0xaaaa'0040'0000, 0},
              {0xaaaa'0041'0000, 0},
              {0xaaaa'7000'0000, 0},
              {0xffff'8000'0000, 0},
              {0xffff'8000'8001'0000, 1}} {
  std::mt19937 random(seed);
  const double rare = seed % 2 ? 3 : 0.2;  // few addresses make for long runs of atoms
  std::discrete_distribution<int> choose_op{50, 30, 5, 2 * rare, rare, rare};
  for (Region& region : regions) {
    for (std::size_t i = 0; i < kRegionInstructions; ++i) {
      Op op = i + 1 == kRegionInstructions ? Op::kIndirect : Op{choose_op(random)};
      if (region.level == 1 && (op == Op::kSvc || i % kLongestHandler == 0)) op = Op::kEret;
      std::size_t target = random() % kRegionInstructions;
      if (random() % 4 == 0 && i > 0) target = i - 1;  // into the middle of its own block
      region.ops.push_back(op);
      region.targets.push_back(target);
      region.opcodes.push_back(assemble(op, static_cast<std::int32_t>(target - i), random()));
    }
  }
}

Walker::Walker(const Program& program, Bench& bench, Cpu cpu, unsigned seed)
    : program_(program),
      bench_(bench),
      core_(bench.board.core(cpu)),
      random_(seed),
      taken_percent_(std::array{50, 10, 95}[seed % 3]) {
  jump_to_level(1);
}

void Walker::run(int blocks) {
  // QEMU lets nothing come between a block that it gave up and the one that resumes it.
  for (int i = 0; i < blocks || resumes_; ++i) {
    if (!resumes_ && chance(2)) take(AUXRIG_VECTOR_IRQ, kDataAbortClass, ExceptionType::kIrq);
    if (!resumes_ && chance(1)) {
      take(AUXRIG_VECTOR_SYNC, kInstructionAbortClass, ExceptionType::kInstructionFault);
    }
    run_block();
  }
}

std::vector<Step> Walker::traceable(std::uint32_t excluded_levels) const {
  std::vector<Step> steps;
  for (std::size_t i = 0; i < traceable_; ++i) {
    if (!(excluded_levels & bit(steps_[i].level))) steps.push_back(steps_[i]);
  }
  return steps;
}

void Walker::run_block() {
  const std::size_t longest = resumes_ ? 1 : 1 + random_() % kLongestBlock;
  std::size_t last = index_;
  while (region_->ops[last] == Op::kNop && last + 1 - index_ < longest) ++last;
  const auto count = static_cast<std::uint16_t>(last + 1 - index_);

  arrive();
  bench_.host.time += count;
  core_.begin_block({address(), region_->opcodes[last], count, std::exchange(resumes_, false)},
                    context());
  for (; index_ < last; ++index_) {
    if (chance(1)) return take(AUXRIG_VECTOR_SYNC, kDataAbortClass, ExceptionType::kDataFault);
    if ((resumes_ = chance(2))) return;
    steps_.push_back({address(), level(), context_id_});
  }
  steps_.push_back({address(), level(), context_id_});
  ++index_;
  finish(region_->ops[last], last);
}

void Walker::finish(Op op, std::size_t last) {
  after_waypoint_ = op != Op::kNop && op != Op::kSvc;
  const bool calls = is_call(region_->opcodes[last]);
  if (calls && index_ < kRegionInstructions) callers_.emplace_back(region_, index_);
  if (op == Op::kDirect || (op == Op::kConditional && chance(taken_percent_))) {
    index_ = region_->targets[last];
  }
  if (op == Op::kIndirect && (calls || !try_to_return())) jump_to_level(region_->level);
  if (op == Op::kEret) jump_to_level(chance(80) ? 0 : 1);
  if (op == Op::kIsb && region_->level == 1) context_id_ = random_();
  if (op == Op::kSvc) take(AUXRIG_VECTOR_SYNC, kSvcClass, ExceptionType::kCall);
}

void Walker::take(AuxrigVector vector, std::uint32_t exception_class, ExceptionType type) {
  core_.take_exception({address(), Field{31, 26}.holding(exception_class), vector}, context());
  steps_.push_back({address(), level(), context_id_, type});
  traceable_ = steps_.size();
  after_waypoint_ = false;
  jump_to_level(1);
}

void Walker::jump_to_level(std::uint32_t level) {
  do {
    region_ = &program_.regions[random_() % program_.regions.size()];
  } while (region_->level != level);
  index_ = random_() % (chance(50) ? 2 : kRegionInstructions);  // often a recent address
}

bool Walker::try_to_return() {
  if (callers_.empty() || callers_.back().first->level != region_->level || chance(20))
    return false;
  std::tie(region_, index_) = callers_.back();
  callers_.pop_back();
  return true;
}

// A kernel at EL2 keeps the PID in CONTEXTIDR_EL2.
AuxrigContext Walker::context() const {
  if (bench_.spec.kernel_level == 2) return {level(), 0, context_id_};
  return {level(), context_id_};
}

void Walker::arrive() {
  if (std::exchange(after_waypoint_, false)) traceable_ = steps_.size();
}

}  // namespace auxrig::board
