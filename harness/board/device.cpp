#include <fmt/format.h>

#include "board/spec.hpp"

namespace auxrig::board {

Identity Device::identity() const {
  constexpr Identity kUnknownPart{0xbbfff};
  return fault == Fault::kWrongId ? kUnknownPart : describe(kind).identity;
}

bool Device::is_source() const { return kind == DeviceKind::kEtm4 || kind == DeviceKind::kEte; }

bool Device::is_sink() const {
  return kind == DeviceKind::kEtb || kind == DeviceKind::kEtf || kind == DeviceKind::kEtr ||
         kind == DeviceKind::kTrbe;
}

std::string_view Device::module() const { return describe(kind).module; }

std::string Device::node() const {
  const std::string_view base = describe(kind).word;
  if (address) return fmt::format("{}@{:x}", base, *address);
  if (kind == DeviceKind::kTrbe) return std::string(base);  // one node serves every CPU
  return fmt::format("{}-{}", base, name.substr(base.size()));
}

fs::path Device::driver_override() const {
  return fmt::format("/sys/bus/platform/devices/{:x}.{}/driver_override", address.value(),
                     describe(kind).word);
}

std::string Device::sysfs_part() const {
  if (address) return fmt::format("/{:x}.", *address);
  if (kind == DeviceKind::kTrbe) return fmt::format("/{}/{}/", node(), name);
  return fmt::format("/{}/", node());
}

}  // namespace auxrig::board
