#include "decode/image_store.hpp"

#include <fmt/core.h>

#include "capture/features.hpp"
#include "os/error.hpp"

namespace auxrig::decode {
namespace {

constexpr std::string_view kKernel = "[kernel.kallsyms]";

// Recorders cut or pad an ID to twenty bytes.
bool same_build_id(std::string a, std::string b) {
  a.resize(2 * capture::kBuildIdSize, '0');
  b.resize(2 * capture::kBuildIdSize, '0');
  return a == b;
}

// A path from a capture never leads out of the folder that the user named.
fs::path under(const fs::path& root, const std::string& path) {
  return (root.empty() ? "/" : root) / fs::path("/" + path).lexically_normal().relative_path();
}

std::vector<fs::path> cached_copies(const fs::path& cache, const std::string& build_id) {
  if (cache.empty() || build_id.size() <= 2) return {};
  const fs::path entry = cache / ".build-id" / build_id.substr(0, 2) / build_id.substr(2);
  return {entry / "elf", entry / "vdso", entry};
}

std::string recorded_build_id(const capture::Capture& capture, const capture::Mapping& mapping,
                              const std::string& path) {
  if (!mapping.build_id.empty()) return mapping.build_id;
  const auto found = capture.build_ids.find(path);
  return found == capture.build_ids.end() ? "" : found->second;
}

}  // namespace

ImageStore::ImageStore(const capture::Capture& capture, ImageSearch search)
    : capture_(capture), search_(std::move(search)) {}

const FoundImage& ImageStore::find(const capture::Mapping& mapping) {
  const std::scoped_lock lock(mutex_);
  const auto known = found_.find(&mapping);
  if (known != found_.end()) return known->second;
  if (mapping.kind != capture::Mapping::Kind::kRecorded)
    return found_[&mapping] = open_given(mapping);
  return found_[&mapping] =
             mapping.pid == capture::kNoPid ? find_kernel(mapping) : find_user(mapping);
}

const Image* ImageStore::kcore() {
  const std::scoped_lock lock(mutex_);
  return load_kcore();
}

const Image* ImageStore::load_kcore() {
  if (kcore_) return kcore_->get();
  kcore_.emplace();
  if (capture_.container.directory().empty()) return nullptr;
  const fs::path folder = capture_.container.directory() / "kcore_dir";
  std::error_code ignored;
  if (!fs::is_regular_file(folder / "kcore", ignored)) return nullptr;
  try {
    *kcore_ = std::make_unique<Image>(folder / "kcore", std::string(kKernel));
    (*kcore_)->use_kallsyms(read_file(folder / "kallsyms"));
  } catch (const BadInput&) {
    // Without kallsyms the code is still good, and without the code find_kernel() says so.
  }
  return kcore_->get();
}

FoundImage ImageStore::find_kernel(const capture::Mapping& mapping) {
  if (const Image* core = load_kcore()) return {core};
  if (!mapping.path.starts_with(kKernel)) {
    // The branches in a module's file are not yet relocated, so following them would be a guess.
    return {.problem = mapping.path + ": a module's code needs a capture made with --kcore"};
  }
  const std::string path(kKernel);
  std::vector<fs::path> candidates;
  if (!search_.vmlinux.empty()) candidates.push_back(search_.vmlinux);
  if (!search_.symfs.empty()) candidates.push_back(search_.symfs / "vmlinux");
  FoundImage found = first_match(path, recorded_build_id(capture_, mapping, path), candidates);
  if (found.image == nullptr) {
    if (!found.wrong) found.problem = path + ": needs --vmlinux, or a capture made with --kcore";
    return found;
  }
  // The mapping is named after a symbol, and gives its address under KASLR.
  const std::string anchor = mapping.path.substr(kKernel.size());
  const Symbol* symbol = found.image->symbol_named(anchor);
  if (symbol == nullptr) {
    return {.wrong = true, .problem = fmt::format("{}: vmlinux has no symbol '{}'", path, anchor)};
  }
  found.bias = (mapping.page_offset != 0 ? mapping.page_offset : mapping.start) - symbol->start;
  return found;
}

FoundImage ImageStore::open_given(const capture::Mapping& mapping) {
  try {
    const bool is_dump = mapping.kind == capture::Mapping::Kind::kDump;
    const Image& image = *given_.emplace_back(is_dump ? std::make_unique<Image>(mapping)
                                                      : std::make_unique<Image>(mapping.path));
    return {&image,
            mapping.start - image.address_of(mapping.page_offset, 1).value_or(mapping.start)};
  } catch (const BadInput& error) {
    return {.problem = error.what()};
  }
}

FoundImage ImageStore::find_user(const capture::Mapping& mapping) {
  FoundImage found = first_match(mapping.path, recorded_build_id(capture_, mapping, mapping.path),
                                 {under(search_.symfs, mapping.path)});
  if (found.image == nullptr) return found;
  const std::optional<std::uint64_t> address =
      found.image->address_of(mapping.page_offset, mapping.size);
  if (!address) {
    return {.wrong = true,
            .problem = fmt::format("{}: the file has no code at offset {:#x}", mapping.path,
                                   mapping.page_offset)};
  }
  found.bias = mapping.start - *address;
  return found;
}

FoundImage ImageStore::first_match(const std::string& path, const std::string& build_id,
                                   std::vector<fs::path> candidates) {
  for (const fs::path& cache :
       {search_.symfs.empty() ? fs::path() : search_.symfs / ".debug", search_.build_id_cache}) {
    for (fs::path& copy : cached_copies(cache, build_id)) candidates.push_back(std::move(copy));
  }
  FoundImage failure{.problem = search_.symfs.empty() ? path + ": not found; give --symfs"
                                                      : fmt::format("{}: not found in {}", path,
                                                                    search_.symfs.string())};
  for (const fs::path& file : candidates) {
    std::error_code ignored;
    if (!fs::is_regular_file(file, ignored)) continue;
    try {
      std::unique_ptr<Image>& image = images_[file];
      if (!image) image = std::make_unique<Image>(file, path);
      if (!image->is_arm()) {
        // The host's own /bin/sh is no attempt to supply the board's.
        if (search_.symfs.empty() && file != search_.vmlinux) continue;
        throw BadInput(file.string() + " is not Arm code");
      }
      if (build_id.empty() || same_build_id(build_id, image->build_id())) return {image.get()};
      throw BadInput(fmt::format("recorded with build ID {}, but {} has {}", build_id,
                                 file.string(),
                                 image->build_id().empty() ? "none" : image->build_id()));
    } catch (const BadInput& error) {
      if (!failure.wrong) failure = {.wrong = true, .problem = path + ": " + error.what()};
    }
  }
  return failure;
}

}  // namespace auxrig::decode
