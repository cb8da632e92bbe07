#include "record/recording.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "os/error.hpp"
#include "os/text.hpp"
#include "record/child.hpp"
#include "record/refusal.hpp"
#include "record/session.hpp"
#include "record/sideband.hpp"

namespace auxrig::record {
namespace {

constexpr std::size_t kLongestCommand = 64;

ScopedFd take_over_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGPIPE}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  ScopedFd fd(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd) throw CannotRun(with_errno("cannot wait for signals"));
  return fd;
}

void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Recording {
 public:
  Recording(const Options& options, const Request& request)
      : options_(options), request_(request), metadata_(request.family->describe(request)) {
    if (!options.command.empty()) child_.emplace(options.command);
    allow_many_descriptors();
    std::vector<pid_t> threads;
    for (const pid_t process : options.pids) {
      const std::vector<pid_t> own = threads_of(process);
      threads.insert(threads.end(), own.begin(), own.end());
      if (!child_ || own.empty()) await(process);
    }
    if (child_) await(child_->pid());
    if (child_ && options.pids.empty()) threads = {child_->pid()};
    starts_at_exec_ =
        options.pids.empty() && request.scope != Scope::kAllOnCpus && !options.start_disabled;
    session_.emplace(request, threads, starts_at_exec_);
    writer_.emplace(options.output, session_->entries());
  }

  int run(const std::vector<std::string>& command_line) {
    start();
    while (!done_) serve();
    if (options_.read_events) session_->read_events();
    session_->set_tracing(false);
    if (options_.snapshot_on_exit) take_snapshot();
    session_->drain(*writer_);

    const Tally& tally = session_->tally();
    const Family& family = *request_.family;
    if (family.assume_fixed_ids != nullptr && tally.announced_ids == 0 &&
        writer_->trace_bytes() != 0) {
      family.assume_fixed_ids(metadata_);
      writer_->set_metadata(family.auxtrace_type, metadata_);
    }
    writer_->finish(request_, command_line);
    fmt::print(stderr,
               "auxrig-record: wrote {} bytes of trace to {}; {} truncations, {} failed starts, "
               "{} lost records\n",
               writer_->trace_bytes(), printable(options_.output), tally.truncations,
               tally.failed_starts, tally.lost_records);
    return child_ ? child_->finish() : 0;
  }

 private:
  void await(pid_t process) {
    if (awaited_.emplace_back(static_cast<int>(syscall(SYS_pidfd_open, process, 0)))) return;
    throw CannotRun(with_errno(fmt::format("cannot follow process {}", process)));
  }

  void start() {
    if (const std::optional<std::string> clock = session_->clock()) {
      writer_->add(capture::RecordType::kTimeConv, 0, *clock);
    }
    writer_->set_metadata(request_.family->auxtrace_type, metadata_);
    // Tracking starts first, so that no mapping falls between /proc and the kernel's records.
    if (!starts_at_exec_) session_->start_tracking();
    if (!request_.family->uncore) describe_tasks();
    if (!starts_at_exec_ && !options_.start_disabled) session_->set_tracing(true);
    if (child_) child_->release();
    if (options_.read_events) session_->read_events();

    watched_ = {{signals_.get(), POLLIN}, {options_.control_fd, POLLIN}};
    for (const ScopedFd& process : awaited_) watched_.push_back({process.get(), POLLIN});
    for (const int event : session_->descriptors()) watched_.push_back({event, POLLIN});
  }

  void describe_tasks() {
    Sideband sideband(*writer_, request_.tracking, session_->entries().back().ids.front());
    if (request_.events.front().attribute.fields.exclude_kernel == 0) sideband.add_kernel();
    const bool everything = request_.scope == Scope::kAllOnCpus;
    for (const pid_t process : everything ? all_processes() : options_.pids) {
      sideband.add_process(process);
    }
  }

  void serve() {
    if (TEMP_FAILURE_RETRY(poll(watched_.data(), watched_.size(), -1)) < 0) {
      throw CannotRun(with_errno("cannot wait for trace"));
    }
    session_->drain(*writer_);
    if (watched_[kSignals].revents != 0) take_signal();
    if (watched_[kControl].revents != 0) take_commands();

    // poll() ignores a negative descriptor. An event hangs up when its task has gone.
    const auto processes = watched_.begin() + kFirstProcess;
    const auto events = processes + std::ssize(awaited_);
    for (auto entry = processes; entry != watched_.end(); ++entry) {
      if ((entry->revents & (entry < events ? POLLIN : POLLHUP | POLLERR)) != 0) entry->fd = -1;
    }
    const auto ended = [](const pollfd& process) { return process.fd < 0; };
    if (!awaited_.empty() && std::all_of(processes, events, ended)) done_ = true;
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo == SIGUSR2) {
      take_snapshot();
    } else if (signal.ssi_signo != SIGPIPE) {
      done_ = true;
    }
  }

  void take_commands() {
    std::array<char, kLongestCommand> bytes{};
    const ssize_t count = read(options_.control_fd, bytes.data(), bytes.size());
    if (count <= 0) watched_[kControl].fd = -1;
    for (ssize_t index = 0; index < count; ++index) {
      if (bytes[index] != '\n' && bytes[index] != '\0') {
        if (command_.size() < kLongestCommand) command_ += bytes[index];
      } else if (!command_.empty()) {
        obey(std::exchange(command_, ""));
      }
    }
  }

  // Unlike perf, it answers only when the command has taken effect.
  void obey(const std::string& command) {
    if (command == "snapshot") {
      take_snapshot();
    } else if (command == "enable" || command == "disable") {
      session_->set_tracing(command == "enable");
    } else if (command == "stop") {
      done_ = true;
    } else if (command != "ping") {
      fmt::print(stderr, "auxrig-record: '{}' is not ping, snapshot, enable, disable or stop\n",
                 printable(command));
      return;
    }
    if (options_.read_events) session_->read_events();
    // perf sends the NUL too. If nobody listens any more, the recording is still worth finishing.
    static constexpr std::array kAcknowledgement = std::to_array("ack\n");
    if (options_.acknowledgement_fd >= 0 &&
        write(options_.acknowledgement_fd, kAcknowledgement.data(), kAcknowledgement.size()) < 0) {
      fmt::print(stderr, "auxrig-record: {}\n", with_errno("cannot acknowledge " + command));
    }
  }

  void take_snapshot() {
    if (!request_.snapshot) return;
    session_->snapshot(*writer_, options_.snapshot_bytes.value_or(request_.aux_ring_bytes));
  }

  enum : std::size_t { kSignals, kControl, kFirstProcess };  // places in watched_

  const Options& options_;
  const Request& request_;
  Metadata metadata_;
  ScopedFd signals_ = take_over_signals();
  std::optional<Child> child_;
  std::vector<ScopedFd> awaited_;  // the processes with which the recording ends
  std::optional<Session> session_;
  std::optional<Writer> writer_;
  std::vector<pollfd> watched_;
  std::string command_;  // what has come of the next one
  bool starts_at_exec_ = false;
  bool done_ = false;
};

}  // namespace

void probe(const Options& options) {
  Attribute attribute{.config = {options.probe.value()}};
  attribute.fields.type = PERF_TYPE_HARDWARE;
  attribute.fields.exclude_kernel = attribute.fields.exclude_hv = 1;
  const ScopedFd event = open_event(attribute, {.thread = getpid()});
  const int cause = errno;
  if (event) return fmt::print(stderr, "auxrig-record: {} opens\n", options.probe_name);
  const std::string outcome =
      fmt::format("sys_perf_event_open() refused {} for this task with {} ({})", options.probe_name,
                  strerrorname_np(cause), std::strerror(cause));
  if (cause != ENOENT) throw Refusal(Status::kFailed, outcome);
  fmt::print(stderr, "auxrig-record: {}, which is right if no PMU counts it\n", outcome);
}

void rehearse(const Options& options, const Request& request) {
  for (std::uint64_t round = 1; round <= options.rehearsals; ++round) {
    try {
      Session session(request, {getpid()}, false);
      session.set_tracing(true);
      sched_yield();
      if (options.read_events) session.read_events();
      session.set_tracing(false);
      session.discard();
      if (session.tally().failed_starts != 0) {
        throw Refusal(Status::kFailed, "the driver could not start to trace");
      }
    } catch (const Refusal& refusal) {
      throw Refusal(refusal.status, fmt::format("rehearsal {} of {}: {}", round, options.rehearsals,
                                                refusal.what()));
    }
  }
}

int record(const Options& options, const Request& request,
           const std::vector<std::string>& command_line) {
  for (const int fd : {options.control_fd, options.acknowledgement_fd}) {
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
      throw BadInput(fmt::format("--control: descriptor {} is not open", fd));
    }
  }
  return Recording(options, request).run(command_line);
}

}  // namespace auxrig::record
