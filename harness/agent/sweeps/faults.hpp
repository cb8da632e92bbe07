// The fixture driver that fails calls, follows allocations and hides properties.
#pragma once

#include <map>

#include "agent/sweeps/drivers.hpp"

namespace auxrig::agent {

class Faults {
 public:
  // It knows only the drivers that are loaded after it, so it has them loaded again.
  explicit Faults(Sweep& sweep);

  // For a sweep whose `only` and `except` name the functions that make the calls.
  void choose_callers();

  // Does the deed again and again, with another call failing each time: the first from each site,
  // and then the second, which leaves a loop half done.
  void fail_each_call(const std::string& title, const std::function<std::string()>& deed,
                      const std::function<void()>& undo = {});

  // The device tree lacks that property during the deed.
  void without(const fs::path& property, const std::function<void()>& deed);

  // Unloads the drivers, looks for what they have left, and loads them again.
  void check_leaks(const std::string& deed);

  const Modules modules = loaded_drivers();

 private:
  Sweep& sweep_;
  Topology topology_{sweep_};
  std::map<std::string, std::string> clocks_;
};

}  // namespace auxrig::agent
