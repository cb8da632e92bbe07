#include "board/model/funnel.hpp"

namespace auxrig::board {
namespace {

constexpr std::uint32_t kHoldTimeAtReset = 3;

}  // namespace

Funnel::Funnel(const Device& device, Journal& journal, Downstream& output)
    : Component(device, {.dev_id = kFunnelPorts}, journal),
      output_(output),
      control_(funnel::kCtrlHoldTime.holding(kHoldTimeAtReset)) {}

void Funnel::flush() {
  for (const Port& port : ports_) {
    if (port.output && port.source) port.source->flush();
  }
}

std::uint32_t Funnel::read_own(std::uint32_t offset) {
  if (offset == funnel::kCtrl) return control_;
  return offset == funnel::kPriorityCtrl ? priorities_ : 0;
}

void Funnel::write_own(std::uint32_t offset, std::uint32_t value) {
  if (offset == funnel::kPriorityCtrl) priorities_ = value;
  if (offset != funnel::kCtrl) return;
  control_ = value;
  for (std::uint32_t n = 0; n < kFunnelPorts; ++n) {
    ports_[n].output = value & bit(n) ? &output_ : nullptr;
  }
}

void Funnel::Port::accept(TraceId id, Bytes bytes) {
  if (output) output->accept(id, bytes);
}

void Funnel::Port::find_open_sinks(TraceId id, SinkNames& names) const {
  if (output) output->find_open_sinks(id, names);
}

}  // namespace auxrig::board
