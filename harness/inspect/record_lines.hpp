// SPE, PTT and PMCU records as canonical lines, for `diff` and for the goldens.
#pragma once

#include <functional>
#include <string>

#include "decode/events.hpp"

namespace auxrig::inspect {

class RecordLines : public decode::Listener {
 public:
  // `lasting` is what another run could repeat. `passing` is the rest: threads, times, and where
  // things were loaded.
  using Sink = std::function<void(const decode::Origin& origin, const std::string& lasting,
                                  const std::string& passing)>;

  explicit RecordLines(Sink sink) : sink_(std::move(sink)) {}

  void on_spe(const decode::Origin& origin, const decode::spe::Record& record) override;
  void on_ptt(const decode::Origin& origin, const decode::ptt::Entry& entry) override;
  void on_pmcu(const decode::Origin& origin, const decode::pmcu::Reading& reading) override;

 private:
  const Sink sink_;
};

std::string canonical(const decode::ptt::Entry& entry);

}  // namespace auxrig::inspect
