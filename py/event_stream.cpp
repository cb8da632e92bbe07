#include "event_stream.hpp"

#include <utility>

namespace auxrig::python {

EventStream::EventStream(std::shared_ptr<const capture::Capture> capture,
                         decode::ImageSearch search, inspect::EventPrinter::Style style,
                         unsigned jobs) {
  worker_ = std::thread([=, this] {
    std::exception_ptr failure;
    try {
      decode::ImageStore images(*capture, search);
      inspect::EventPrinter printer(style, [this](std::string_view lines) { offer(lines); });
      // Trace may go on for long with nothing to print, so progress looks for a close too.
      const auto progress = [this](std::uint64_t, std::uint64_t) { offer({}); };
      decode::decode(*capture, images, {&printer},
                     {.jobs = jobs, .packets = style.packets_only, .progress = progress});
      printer.flush();
    } catch (const Closed&) {
      // Nobody wants the rest.
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  });
}

void EventStream::offer(std::string_view lines) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || lines.empty() || batch_.empty(); });
  if (closed_) throw Closed{};
  if (lines.empty()) return;
  batch_ = lines;
  changed_.notify_all();
}

std::optional<std::string> EventStream::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return ended_ || !batch_.empty(); })) {
    return std::nullopt;
  }
  if (batch_.empty() && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  changed_.notify_all();
  return std::exchange(batch_, {});
}

void EventStream::close() {
  std::unique_lock lock(mutex_);
  if (std::exchange(closed_, true)) return;
  changed_.notify_all();
  lock.unlock();
  worker_.join();
}

}  // namespace auxrig::python
