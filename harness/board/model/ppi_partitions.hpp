// Lets devices on different CPUs share a PPI. That takes a fourth cell in every interrupt
// specifier, where QEMU has written three.
#pragma once

#include <vector>

#include "board/device_tree.hpp"

namespace auxrig::board {

// `nodes` are in the flattened tree already. It stays as it is if none has a Node::ppi_partition.
// Throws CannotRun.
void add_ppi_partitions(void* tree, const std::vector<Node>& nodes);

}  // namespace auxrig::board
