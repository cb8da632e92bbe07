// Finds the image behind a mapping, and refuses one that is not what was recorded.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "capture/capture.hpp"
#include "decode/image.hpp"

namespace auxrig::decode {

struct ImageSearch {
  fs::path symfs;           // the traced machine's root; if empty, this machine's
  fs::path vmlinux;         // for a capture with no kcore
  fs::path build_id_cache;  // perf's, such as ~/.debug; if empty, none is searched
};

struct FoundImage {
  const Image* image = nullptr;
  std::uint64_t bias = 0;  // an address in the thread, less the same one in the image
  bool wrong = false;      // no image, though there is a file of that name
  std::string problem;     // why there is no image
};

// Owns the images that events point to, so it must outlive them. Safe to share between threads.
class ImageStore {
 public:
  ImageStore(const capture::Capture& capture, ImageSearch search);

  // `mapping` is one of the capture's. Files are opened on first use.
  const FoundImage& find(const capture::Mapping& mapping);

  // The capture's copy of /proc/kcore, which also holds modules and BPF. May be nullptr.
  const Image* kcore();

 private:
  FoundImage find_kernel(const capture::Mapping& mapping);
  FoundImage open_given(const capture::Mapping& mapping);
  FoundImage find_user(const capture::Mapping& mapping);
  FoundImage first_match(const std::string& path, const std::string& build_id,
                         std::vector<fs::path> candidates);
  const Image* load_kcore();

  const capture::Capture& capture_;
  const ImageSearch search_;
  std::mutex mutex_;
  std::map<const capture::Mapping*, FoundImage> found_;
  std::map<fs::path, std::unique_ptr<Image>> images_;
  std::vector<std::unique_ptr<Image>> given_;
  std::optional<std::unique_ptr<Image>> kcore_;
};

}  // namespace auxrig::decode
