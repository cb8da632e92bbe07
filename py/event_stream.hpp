// Turns the decoder, which pushes events, into something that Python can pull them from.
#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "decode/decode.hpp"
#include "inspect/event_printer.hpp"

namespace auxrig::python {

// Decodes on a thread of its own, one batch ahead of its reader.
class EventStream {
 public:
  EventStream(std::shared_ptr<const capture::Capture> capture, decode::ImageSearch search,
              inspect::EventPrinter::Style style, unsigned jobs);
  EventStream(const EventStream&) = delete;
  EventStream& operator=(const EventStream&) = delete;
  ~EventStream() { close(); }

  // Whole JSON lines; empty at the end, and nothing if none came in time. Throws what decoding did.
  std::optional<std::string> next(std::chrono::milliseconds patience);
  void close();

 private:
  struct Closed {};
  void offer(std::string_view lines);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string batch_;
  std::exception_ptr failure_;
  bool ended_ = false;
  bool closed_ = false;
  std::thread worker_;
};

}  // namespace auxrig::python
