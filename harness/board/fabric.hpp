// The part of a board file that joins clusters to sinks: its ETFs, replicators and ETRs.
#pragma once

#include <map>
#include <string>

#include "board/spec.hpp"
#include "config/table.hpp"

namespace auxrig::board {

constexpr std::uint32_t kMostOfEachKind = 64;

// By name. These devices have no funnels between them yet. One that will have registers has the
// address zero.
using Fabric = std::map<std::string, Device>;

// The name of something that trace can be sent to. Throws BadInput, which mentions `also`.
std::string read_destination(const config::Value& value, const config::Words& also = {});

// All that is reached from `entrances`, the sinks that the clusters name. An ETF or ETR that has no
// table of its own is a plain sink.
Fabric read_fabric(const config::Table& top, const std::vector<config::Value>& entrances);

}  // namespace auxrig::board
