// HiSilicon's PCIe Tune and Trace device, which writes TLP headers to a ring of four buffers.
#pragma once

#include <array>
#include <map>

#include "board/hisilicon/ptt_script.hpp"
#include "board/hisilicon/spec.hpp"
#include "board/model/peripheral.hpp"

namespace auxrig::board {

namespace ptt {
constexpr std::uint32_t kTuningCtrl = 0x000;
constexpr Field kTuningCtrlEvent{23, 0};
constexpr std::uint32_t kTuningData = 0x004;
constexpr std::uint32_t kTuningDataRead = ~0U;  // asks for the value in place of setting it
constexpr std::uint32_t kBufferSize = 0x800;
constexpr std::uint32_t kBufferBases = 0x810;  // the low and the high word of each
constexpr std::uint32_t kBuffers = 4;
constexpr std::uint32_t kCtrl = 0x850;
constexpr std::uint32_t kCtrlEnable = bit(0);
constexpr std::uint32_t kCtrlReset = bit(1);
constexpr Field kCtrlDirection{3, 2};
constexpr std::uint32_t kCtrlPosted = bit(4);
constexpr std::uint32_t kCtrlNonPosted = bit(5);
constexpr std::uint32_t kCtrlCompletions = bit(6);
constexpr std::uint32_t kCtrl8Dw = bit(14);
constexpr std::uint32_t kCtrlByRequester = bit(15);
constexpr Field kCtrlTarget{31, 16};
constexpr std::uint32_t kIntStat = 0x890;  // bit n: buffer n is full. Writing 1 clears it
constexpr std::uint32_t kIntMask = 0x894;
constexpr std::uint32_t kWriteStatus = 0x8a0;
constexpr Field kWriteStatusOffset{27, 0};
constexpr Field kWriteStatusBuffer{29, 28};
constexpr std::uint32_t kStatus = 0x8b0;
constexpr std::uint32_t kStatusIdle = bit(0);
constexpr std::uint32_t kDeviceRange = 0xfe0;  // of root ports: the last above the first
constexpr std::uint32_t kLocation = 0xfe8;     // the die above the core
}  // namespace ptt

class Ptt : public Peripheral {
 public:
  explicit Ptt(const Surroundings& around) : host_(around.host), journal_(around.journal) {}

  [[nodiscard]] bool has_register(std::uint64_t address) const override {
    return address - PttSpec::kRegisters < PttSpec::kRegistersSize;
  }
  [[nodiscard]] std::uint32_t read_register(std::uint64_t address) override;
  void write_register(std::uint64_t address, std::uint32_t value) override;
  void on_timer(Timer timer) override;

 private:
  [[nodiscard]] bool enabled() const { return control_ & ptt::kCtrlEnable; }
  [[nodiscard]] bool selects(const ptt::Tlp& tlp) const;
  std::uint32_t* buffer_register(std::uint32_t offset);
  void tune(std::uint32_t value);
  void write_control(std::uint32_t value);
  void play_until(std::uint32_t nanoseconds);
  void store(const std::vector<std::uint32_t>& words);
  void report(std::string_view rule, std::string_view text) { journal_.broken("ptt", rule, text); }

  Host& host_;
  Journal& journal_;

  std::uint32_t tuning_control_ = 0;
  std::uint32_t tuning_data_ = 0;
  std::map<std::uint32_t, std::uint32_t> tuned_;  // by event

  std::uint32_t buffer_size_ = 0;
  std::array<std::uint32_t, std::size_t{2} * ptt::kBuffers> base_words_{};
  std::uint32_t control_ = 0;
  std::uint32_t full_buffers_ = 0;
  std::uint32_t masked_buffers_ = 0;
  std::uint32_t buffer_ = 0;
  std::uint32_t offset_ = 0;

  std::uint32_t next_tlp_ = ptt::kTlps;
  std::uint32_t played_nanoseconds_ = 0;
};

}  // namespace auxrig::board
