#include <fmt/format.h>

#include "board/spec.hpp"

namespace auxrig::board {
namespace {

struct KindNames {
  std::string_view module;
  std::string_view node;
};

KindNames names_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::kEtm4:
      return {"coresight-etm4x", "etm"};
    case DeviceKind::kEte:
      return {"coresight-etm4x", "ete"};
    case DeviceKind::kFunnel:
      return {"coresight-funnel", "funnel"};
    case DeviceKind::kReplicator:
      return {"coresight-replicator", "replicator"};
    case DeviceKind::kEtf:
      return {"coresight-tmc", "etf"};
    case DeviceKind::kEtr:
      return {"coresight-tmc", "etr"};
    case DeviceKind::kTrbe:
      return {"coresight-trbe", "trbe"};
  }
  throw std::logic_error("unknown kind of device");
}

}  // namespace

bool Device::is_source() const { return kind == DeviceKind::kEtm4 || kind == DeviceKind::kEte; }

bool Device::is_sink() const {
  return kind == DeviceKind::kEtf || kind == DeviceKind::kEtr || kind == DeviceKind::kTrbe;
}

std::string_view Device::module() const { return names_of(kind).module; }

std::string Device::node() const {
  const std::string_view base = names_of(kind).node;
  if (address) return fmt::format("{}@{:x}", base, *address);
  if (kind == DeviceKind::kTrbe) return std::string(base);  // one node serves every CPU
  return fmt::format("{}-{}", base, name.substr(base.size()));
}

std::string Device::sysfs_part() const {
  if (address) return fmt::format("/{:x}.", *address);
  if (kind == DeviceKind::kTrbe) return fmt::format("/{}/{}/", node(), name);
  return fmt::format("/{}/", node());
}

}  // namespace auxrig::board
