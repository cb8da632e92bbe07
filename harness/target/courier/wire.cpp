#include "target/courier/wire.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "os/error.hpp"

namespace auxrig::target::courier {
namespace {

constexpr std::size_t kMaxLineBytes = 4096;
constexpr int kPollMilliseconds = 200;

}  // namespace

std::string pack(const std::vector<std::string>& words) {
  std::string payload;
  for (const std::string& word : words) payload.append(word).push_back('\0');
  return payload;
}

std::vector<std::string> unpack(std::string_view payload) {
  std::vector<std::string> words;
  for (std::size_t end = 0; (end = payload.find('\0')) != std::string_view::npos;) {
    words.emplace_back(payload.substr(0, end));
    payload.remove_prefix(end + 1);
  }
  return words;
}

void Wire::send(Kind kind, std::string_view payload) const {
  const protocol::Header header{kind, static_cast<std::uint32_t>(payload.size())};
  send_raw(std::string(reinterpret_cast<const char*>(&header), sizeof header).append(payload));
}

void Wire::send_raw(std::string_view bytes) const {
  Deadline deadline = after(patience_);
  while (!bytes.empty()) {
    ssize_t count = ::send(out_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno == ENOTSOCK) count = write(out_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
      deadline = after(patience_);
      continue;
    }
    if (errno != EAGAIN && errno != EINTR) throw Cut("the connection closed");
    if (std::chrono::steady_clock::now() > deadline) throw Cut("the connection stalled");
    pollfd writable{.fd = out_, .events = POLLOUT};
    poll(&writable, 1, kPollMilliseconds);
    throw_if_interrupted();
  }
}

void Wire::send_tree(const fs::path& path, const fs::path& name) const {
  if (fs::is_directory(path)) {
    send(Kind::kFolder, name.native());
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      // A link to a folder could make a loop, and a FIFO or a device might never end.
      if (entry.is_regular_file() || (entry.is_directory() && !entry.is_symlink())) {
        send_tree(entry.path(), name / entry.path().filename());
      }
    }
    return;
  }
  const ScopedFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw BadInput(with_errno(path.string()));
  const bool program = (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms{};
  send(program ? Kind::kProgram : Kind::kFile, name.native());
  std::string chunk(protocol::kMaxPayload, '\0');
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()))) {
    if (count < 0) throw BadInput(with_errno(path.string()));
    send(Kind::kData, std::string_view(chunk).substr(0, count));
  }
}

bool Wire::fill(std::size_t size, Deadline deadline) {
  while (pending_.size() < size) {
    if (!wait_readable({in_}, deadline)) return false;
    const std::size_t had = pending_.size();
    pending_.resize(size);
    const ssize_t count = TEMP_FAILURE_RETRY(read(in_, &pending_[had], size - had));
    if (count <= 0) throw Cut("the connection closed");
    pending_.resize(had + count);
  }
  return true;
}

std::optional<Parcel> Wire::receive(Deadline deadline) {
  protocol::Header header{};
  if (!fill(sizeof header, deadline)) return std::nullopt;
  std::memcpy(&header, pending_.data(), sizeof header);
  if (header.size > protocol::kMaxPayload) throw Cut("the connection is garbled");
  if (!fill(sizeof header + header.size, deadline)) return std::nullopt;
  return Parcel{header.kind, std::exchange(pending_, {}).substr(sizeof header)};
}

std::optional<std::string> Wire::receive_line(Deadline deadline) {
  while (!pending_.ends_with('\n') && pending_.size() < kMaxLineBytes) {
    if (!fill(pending_.size() + 1, deadline)) return std::nullopt;
  }
  return std::exchange(pending_, {});
}

}  // namespace auxrig::target::courier
