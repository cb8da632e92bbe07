// How the recorder turns a request down. The exit statuses are perf record's, so that one scenario
// can expect the same of both.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

namespace auxrig::record {

enum class Status {
  kUsage = 129,
  kUnsupported = 256 - EOPNOTSUPP,  // events that cannot share a session
  kInvalid = 256 - EINVAL,          // something that this machine's hardware lacks
  kFailed = 255,                    // the kernel said no, or the recording broke off
};

struct Refusal : std::runtime_error {
  Refusal(Status exit_status, const std::string& message)
      : std::runtime_error(message), status(exit_status) {}
  Status status;
};

}  // namespace auxrig::record
