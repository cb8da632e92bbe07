// Address filters: perf's take symbols, and the kernel's only numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace auxrig::record {

// "filter main @ ./a.out" becomes "filter 0x7c0/0x3c@/home/a.out". Throws BadInput.
std::string resolve_filter(std::string_view text);

// Where a symbol is: at an offset in its file, or at an address in the kernel.
struct Extent {
  std::uint64_t start;
  std::uint64_t size;
};

// Throws BadInput if it is not in /proc/kallsyms, or its address is hidden from this user.
Extent kernel_symbol(std::string_view name);

}  // namespace auxrig::record
