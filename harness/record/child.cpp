#include "record/child.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/error.hpp"

namespace auxrig::record {
namespace {

constexpr int kSignalStatusBase = 128;
constexpr int kGraceMilliseconds = 2000;

}  // namespace

Child::Child(std::vector<std::string> command) : command_(std::move(command)), pid_(fork()) {
  if (pid_ < 0) throw CannotRun(with_errno("cannot start " + command_.front()));
  if (pid_ != 0) {
    go_.read.close();
    failure_.write.close();
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  go_.write.close();
  std::vector<char*> argv;
  for (std::string& word : command_) argv.push_back(word.data());
  argv.push_back(nullptr);
  char byte = 0;
  if (TEMP_FAILURE_RETRY(read(go_.read.get(), &byte, 1)) != 1) _exit(1);
  execvp(argv[0], argv.data());
  const int cause = errno;
  _exit(write(failure_.write.get(), &cause, sizeof cause) < 0 ? 2 : 1);
}

Child::~Child() {
  if (reaped_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Child::release() {
  write_all(go_.write.get(), "!", "to " + command_.front());
  int cause = 0;
  if (TEMP_FAILURE_RETRY(read(failure_.read.get(), &cause, sizeof cause)) <= 0) return;
  errno = cause;
  throw CannotRun(with_errno("cannot start " + command_.front()));
}

int Child::finish() {
  int status = 0;
  reaped_ = waitpid(pid_, &status, WNOHANG) == pid_;
  if (reaped_)
    return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalStatusBase + WTERMSIG(status);
  kill(pid_, SIGTERM);
  for (int waited = 0; waited < kGraceMilliseconds && !reaped_; ++waited) {
    usleep(1000);
    reaped_ = waitpid(pid_, nullptr, WNOHANG) == pid_;
  }
  return 0;
}

}  // namespace auxrig::record
