// Streams a perf.data to disk. It shares only the file's layout with the code that reads one.
#pragma once

#include <map>

#include "capture/format.hpp"
#include "os/file.hpp"
#include "record/family.hpp"

namespace auxrig::record {

struct EventEntry {
  std::string name;
  std::string attribute;
  std::vector<std::uint64_t> ids;
};

// Up to two runs of a ring, since data may wrap round its end.
struct Pieces {
  std::string_view first;
  std::string_view second;
  [[nodiscard]] std::size_t size() const { return first.size() + second.size(); }
};

// `text` with its NUL, and more of them up to a multiple of eight bytes.
std::string padded(std::string_view text);

// Every member throws CannotRun if the file cannot be written.
class Writer {
 public:
  // As perf does, it keeps an earlier file of that name as NAME.old.
  Writer(const fs::path& path, std::vector<EventEntry> events);

  void add(capture::RecordType type, std::uint16_t misc, std::string_view body);
  void add_records(std::string_view records);
  void add_trace(capture::AuxtraceBody place, const Pieces& trace);

  // A second call replaces the first's words with as many others.
  void set_metadata(std::uint32_t auxtrace_type, const Metadata& words);

  // Until then the header says that the recorder did not finish.
  void finish(const Request& request, const std::vector<std::string>& command_line);

  [[nodiscard]] std::uint64_t trace_bytes() const { return trace_bytes_; }

 private:
  void write(std::string_view bytes);
  void overwrite(std::uint64_t offset, std::string_view bytes);
  [[nodiscard]] std::map<std::uint32_t, std::string> features(
      const Request& request, const std::vector<std::string>& command_line) const;

  std::string path_;
  std::vector<EventEntry> events_;
  ScopedFd file_;
  std::uint64_t end_ = 0;
  capture::FileHeader header_{};
  std::optional<std::uint64_t> metadata_offset_;
  std::vector<capture::Section> trace_index_;
  std::uint64_t trace_bytes_ = 0;
};

}  // namespace auxrig::record
