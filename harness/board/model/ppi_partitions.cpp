#include "board/model/ppi_partitions.hpp"

#include <fmt/format.h>
#include <libfdt.h>

#include <algorithm>

#include "os/error.hpp"

namespace auxrig::board {
namespace {

// Above those of QEMU and of add_to_flat_tree.
constexpr std::uint32_t kFirstPhandle = 0x10'0000;

constexpr std::size_t kPlainCells = 3;
// In a PCI host's map: the child's address and pin, the GIC and its address, then the specifier.
constexpr std::size_t kMapEntryCells = 3 + 1 + 1 + 2 + kPlainCells;

int checked(int result) {
  if (result < 0)
    throw CannotRun(fmt::format("device tree: PPI partitions: {}", fdt_strerror(result)));
  return result;
}

void set_cells(void* tree, int node, const char* name, Cells cells) {
  for (std::uint32_t& cell : cells) cell = cpu_to_fdt32(cell);
  checked(fdt_setprop(tree, node, name, cells.data(),
                      static_cast<int>(cells.size() * sizeof(fdt32_t))));
}

// Ends each entry of `width` cells with another, which says that it has no partition.
void widen(void* tree, int node, const char* name, std::size_t width) {
  int bytes = 0;
  const auto* old = static_cast<const fdt32_t*>(fdt_getprop(tree, node, name, &bytes));
  if (old == nullptr) return;
  Cells cells;
  for (std::size_t i = 0; i < bytes / sizeof(fdt32_t); ++i) {
    cells.push_back(fdt32_ld(&old[i]));
    if ((i + 1) % width == 0) cells.push_back(0);
  }
  set_cells(tree, node, name, cells);
}

int find_gic(const void* tree) {
  return checked(fdt_node_offset_by_compatible(tree, -1, "arm,gic-v3"));
}

void add_partition(void* tree, const Node& user, std::uint32_t phandle) {
  Cells affinity;
  for (const Cpu cpu : user.ppi_partition) {
    const std::string path = fmt::format("/cpus/cpu@{}", number(cpu));
    affinity.push_back(fdt_get_phandle(tree, checked(fdt_path_offset(tree, path.c_str()))));
  }
  const int partitions = checked(fdt_subnode_offset(tree, find_gic(tree), "ppi-partitions"));
  const std::string name = fmt::format("interrupt-partition-{}", phandle - kFirstPhandle);
  const int partition = checked(fdt_add_subnode(tree, partitions, name.c_str()));
  set_cells(tree, partition, "affinity", affinity);
  set_cells(tree, partition, "phandle", {phandle});

  Cells interrupt = std::get<Cells>(user.properties.at("interrupts"));
  interrupt.push_back(phandle);
  set_cells(tree, checked(fdt_path_offset(tree, user.path.c_str())), "interrupts", interrupt);
}

}  // namespace

void add_ppi_partitions(void* tree, const std::vector<Node>& nodes) {
  const auto is_partitioned = [](const Node& node) { return !node.ppi_partition.empty(); };
  if (std::ranges::none_of(nodes, is_partitioned)) return;

  // Every interrupt of the virt machine goes to the GIC.
  for (int node = 0; node >= 0; node = fdt_next_node(tree, node, nullptr)) {
    widen(tree, node, "interrupts", kPlainCells);
    widen(tree, node, "interrupt-map", kMapEntryCells);
  }
  set_cells(tree, find_gic(tree), "#interrupt-cells", {kPlainCells + 1});
  checked(fdt_add_subnode(tree, find_gic(tree), "ppi-partitions"));

  std::uint32_t phandle = kFirstPhandle;
  for (const Node& node : nodes) {
    if (is_partitioned(node)) add_partition(tree, node, phandle++);
  }
}

}  // namespace auxrig::board
