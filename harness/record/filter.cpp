#include "record/filter.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/text.hpp"
#include "record/options.hpp"

namespace auxrig::record {
namespace {

// The recorder is static and needs one lookup, so it does without libelf.
class SymbolFile {
 public:
  explicit SymbolFile(const fs::path& path) : path_(path), bytes_(read_file(path)) {
    if (!bytes_.starts_with(ELFMAG "\2")) throw BadInput(path_ + " is not a 64-bit ELF file");
  }

  [[nodiscard]] Extent find(std::string_view name) const {
    if (name == "*") return {0, bytes_.size()};
    for (std::size_t index = 0; index < at<Elf64_Ehdr>(0).e_shnum; ++index) {
      const Elf64_Shdr table = section(index);
      if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
      const std::uint64_t names = section(table.sh_link).sh_offset;
      for (std::uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
        const auto symbol = at<Elf64_Sym>(table.sh_offset + offset);
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) continue;
        if (names + symbol.st_name >= bytes_.size()) continue;
        if (name != bytes_.c_str() + (names + symbol.st_name)) continue;
        const Elf64_Shdr home = section(symbol.st_shndx);
        return {symbol.st_value - home.sh_addr + home.sh_offset, symbol.st_size};
      }
    }
    throw BadInput(fmt::format("{} has no symbol '{}'", path_, name));
  }

 private:
  template <typename T>
  [[nodiscard]] T at(std::uint64_t offset) const {
    if (offset > bytes_.size() || bytes_.size() - offset < sizeof(T)) {
      throw BadInput(fmt::format("{} ends before offset {:#x}, which it refers to", path_, offset));
    }
    T value;
    std::memcpy(&value, bytes_.data() + offset, sizeof value);
    return value;
  }

  [[nodiscard]] Elf64_Shdr section(std::size_t index) const {
    return at<Elf64_Shdr>(at<Elf64_Ehdr>(0).e_shoff + index * sizeof(Elf64_Shdr));
  }

  std::string path_;
  std::string bytes_;
};

// ACTION START [/ SIZE_OR_LAST_SYMBOL] [@ FILE]
std::string resolve_one(std::string_view text) {
  constexpr auto kNowhere = std::string_view::npos;
  const std::size_t at = text.find('@');
  const fs::path file = at == kNowhere ? "" : fs::absolute(trim(text.substr(at + 1)));
  const std::string_view rule = trim(text.substr(0, at));
  const std::string_view action = rule.substr(0, rule.find(' '));
  const std::vector<std::string_view> bounds = split(rule.substr(action.size()), '/');
  if ((action != "filter" && action != "start" && action != "stop") || bounds.empty() ||
      bounds.size() > 2) {
    throw BadInput(
        fmt::format("'{}' is not filter|start|stop START [/ SIZE] [@ FILE]", trim(text)));
  }
  const auto look_up = [&](std::string_view name) {
    return file.empty() ? kernel_symbol(trim(name)) : SymbolFile(file).find(trim(name));
  };

  const std::optional<std::uint64_t> address = parse_number(trim(bounds[0]));
  Extent range = address ? Extent{*address, 0} : look_up(bounds[0]);
  if (bounds.size() == 1) {
    if (action != "filter") range.size = 0;
  } else if (const std::optional<std::uint64_t> size = parse_number(trim(bounds[1]))) {
    range.size = *size;
  } else {
    const Extent last = look_up(bounds[1]);
    if (last.start < range.start) throw BadInput(fmt::format("'{}' runs backwards", rule));
    range.size = last.start + last.size - range.start;
  }
  if (action == "filter" && range.size == 0) {
    throw BadInput(fmt::format("'{}' covers no bytes: give it a size", rule));
  }
  std::string resolved = fmt::format("{} {:#x}", action, range.start);
  if (range.size != 0) resolved += fmt::format("/{:#x}", range.size);
  return file.empty() ? resolved : resolved + '@' + file.string();
}

}  // namespace

std::string resolve_filter(std::string_view text) {
  std::string resolved;
  for (const std::string_view one : split(text, ',')) {
    resolved += (resolved.empty() ? "" : ",") + resolve_one(one);
  }
  return resolved;
}

// The kernel formats the list as it is read, so this stops as soon as it can.
Extent kernel_symbol(std::string_view name) {
  std::ifstream list("/proc/kallsyms");
  std::optional<std::uint64_t> start;
  for (std::string line; std::getline(list, line);) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() != 3) continue;
    const std::uint64_t address = parse_number("0x" + std::string(fields[0])).value_or(0);
    if (start && address != *start) return {*start, address > *start ? address - *start : 0};
    if (fields[2].substr(0, fields[2].find('\t')) != name) continue;
    if (address == 0) throw BadInput("kernel.kptr_restrict hides the kernel's addresses");
    start = address;
  }
  if (!start) throw BadInput(fmt::format("/proc/kallsyms has no symbol '{}'", name));
  return {*start, 0};
}

}  // namespace auxrig::record
