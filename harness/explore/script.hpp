// What a draft comes to: its sessions, and its items as steps, with those that must go with them.
#pragma once

#include <deque>

#include "explore/session_text.hpp"

namespace auxrig::explore {

struct Script {
  std::string workload;
  std::deque<Session> sessions;    // the first is the scenario's own
  std::vector<std::string> steps;  // each in TOML, as are the tasks
  std::vector<std::string> tasks;
};

Script script_of(const Draft& draft, const runfolder::Machine& machine);

}  // namespace auxrig::explore
