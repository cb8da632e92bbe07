// ETFs, replicators and scatter-gather tables.
#include <gmock/gmock.h>

#include <cstring>

#include "board/opencsd.hpp"

namespace auxrig::board {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Cpu kCpu{0};
constexpr std::uint32_t kHalfOfRam = kRamSize / 2;

class OnePath : public testing::Test {
 protected:
  void build(const std::string& sink, const std::string& tables) {
    bench.emplace(cluster("0-1", "etm4", sink) + tables);
    bench->open_funnels();
  }

  // What a walk on CPU 0 should decode to.
  std::vector<Step> walk(int blocks = 1000, std::uint32_t trace_id = 0x10) {
    Walker walker(program, *bench, kCpu, 1);
    bench->start_unit(kCpu, {.trace_id = trace_id});
    walker.run(blocks);
    bench->stop_unit(kCpu);
    return walker.traceable();
  }

  std::vector<Step> decode(const Buffer& trace) {
    return decode_with_opencsd(*bench, {kCpu}, trace, program)[kCpu].steps;
  }

  const Program program{1};
  std::optional<Bench> bench;
};

using EtfTest = OnePath;

TEST_F(EtfTest, AsASinkItKeepsTraceFromItsOutput) {
  build("etf0", "[[etf]]\nname = 'etf0'\noutput = 'etr0'");
  bench->start_etr("etr0");
  bench->start_etf("etf0", tmc::kModeCircularBuffer);
  const auto ran = walk();
  EXPECT_TRUE(same_steps(decode(bench->stop_etf("etf0")), ran));
  EXPECT_THAT(bench->stop_etr("etr0"), IsEmpty());
  EXPECT_THAT(bench->broken_rules(), IsEmpty());
}

TEST_F(EtfTest, GivesItsNewestTraceOnceFull) {
  build("etf0", "[[etf]]\nname = 'etf0'\nkib = 1");
  bench->start_etf("etf0", tmc::kModeCircularBuffer);
  const auto ran = walk();
  EXPECT_TRUE(bench->read("etf0", tmc::kSts) & tmc::kStsFull);
  const Buffer trace = bench->stop_etf("etf0");
  EXPECT_EQ(trace.size(), 1024);
  EXPECT_TRUE(ends_with(ran, decode(trace)));

  const std::uint32_t end = bench->read("etf0", tmc::kRwp);
  bench->write("etf0", tmc::kRrp, (end + 1024 - 256) % 1024);
  EXPECT_EQ(bench->stop_etf("etf0"), Buffer(trace.end() - 256, trace.end()));
}

TEST_F(EtfTest, AsALinkItMustBeEnabledAndFlushed) {
  build("etf0", "[[etf]]\nname = 'etf0'\noutput = 'etr0'");
  bench->start_etr("etr0");
  walk();
  EXPECT_THAT(bench->stop_etr("etr0"), IsEmpty());

  bench->start_etr("etr0");
  bench->start_etf("etf0", tmc::kModeHardwareFifo);
  const auto ran = walk();
  const Buffer whole = bench->stop_etr("etr0");
  EXPECT_TRUE(same_steps(decode(whole), ran));

  bench->start_etr("etr0");
  bench->start_unit(kCpu);
  bench->spin(kCpu, 0);
  bench->stop_unit(kCpu);
  const std::uint32_t before_flush = bench->read("etr0", tmc::kRwp);
  bench->write("etf0", tmc::kCtl, 0);
  EXPECT_LE(bench->stop_etr("etr0").size(), before_flush % kRamSize + kFrameBytes);
}

TEST_F(EtfTest, ReportsBadProgramming) {
  build("etf0", "");
  bench->start_etf("etf0", tmc::kModeCircularBuffer);
  bench->read("etf0", tmc::kRrd);
  bench->write("etf0", tmc::kRrp, 0);
  bench->stop_etf("etf0");
  bench->write("etf0", tmc::kRrp, 4);
  bench->write("etf0", tmc::kRrp, 64 * 1024);
  bench->write("etf0", tmc::kMode, tmc::kModeHardwareFifo);
  bench->write("etf0", tmc::kFfcr, 0);
  bench->write("etf0", tmc::kCtl, tmc::kCtlTraceCaptEn);
  EXPECT_THAT(
      bench->broken_rules(),
      ElementsAre("etf0 read-while-running", "etf0 write-while-enabled", "etf0 misaligned-buffer",
                  "etf0 bad-buffer-bounds", "etf0 unsupported-mode"));
}

class ReplicatorTest : public OnePath {
 protected:
  void start(const std::string& options) {
    build("replicator0",
          "[[replicator]]\nname = 'replicator0'\noutputs = ['etr0', 'etr1']\n" + options);
    bench->start_etr("etr0", kRamBase, kHalfOfRam);
    bench->start_etr("etr1", kRamBase + kHalfOfRam, kHalfOfRam);
  }
};

TEST_F(ReplicatorTest, AStaticOneFeedsBothOutputs) {
  start("dynamic = false");
  const auto ran = walk();
  EXPECT_TRUE(same_steps(decode(bench->stop_etr("etr0")), ran));
  EXPECT_TRUE(same_steps(decode(bench->stop_etr("etr1")), ran));
  EXPECT_THAT(bench->log().enables,
              ElementsAre(SourceEnable{kCpu, 0x10, "etr0"}, SourceEnable{kCpu, 0x10, "etr1"}));
}

TEST_F(ReplicatorTest, ADynamicOneFiltersByGroupsOfIds) {
  start("");
  bench->unlock("replicator0");
  bench->write("replicator0", replicator::kIdFilter0, bit(2));
  bench->write("replicator0", replicator::kIdFilter1, 0xff & ~bit(2));
  const auto ran = walk(1000, 0x2f);
  EXPECT_THAT(bench->stop_etr("etr0"), IsEmpty());
  EXPECT_TRUE(same_steps(decode(bench->stop_etr("etr1")), ran));
}

TEST_F(ReplicatorTest, AnIdMustBeUniqueOnEachSinkThatItReaches) {
  start("");
  bench->start_unit(Cpu{0});
  bench->start_unit(Cpu{1});
  EXPECT_THAT(bench->broken_rules(),
              ElementsAre("etm1 duplicate-trace-id", "etm1 duplicate-trace-id"));
}

class ScatterGather : public OnePath {
 protected:
  static constexpr std::uint64_t page(int n) { return kRamBase + n * sg::kPageBytes; }

  // Entries from the start of a page of RAM.
  void put_entries(int table, const std::vector<std::pair<int, std::uint32_t>>& entries) {
    std::uint8_t* at = &bench->host.ram[page(table) - kRamBase];
    for (const auto& [target, type] : entries) {
      const std::uint32_t entry = sg::kPageNumber.holding(page(target) / sg::kPageBytes) | type;
      std::memcpy(at, &entry, sizeof(entry));
      at += sizeof(entry);
    }
  }

  void start(bool supported = true) {
    build("etr0", supported ? "[[etr]]\nname = 'etr0'\nscatter_gather = true" : "");
    put_entries(0, {{9, sg::kNormal}, {1, sg::kLink}});
    put_entries(1, {{4, sg::kNormal}, {7, sg::kLast}});
    bench->unlock("etr0");
    bench->write("etr0", tmc::kAxiCtl, tmc::kAxiCtlScatterGather);
    bench->start_etr("etr0", page(0), 3 * sg::kPageBytes);
  }

  Buffer stop() {
    bench->write("etr0", tmc::kFfcr, tmc::kFfcrEnFt | tmc::kFfcrStopOnFl | tmc::kFfcrFlushMan);
    Buffer trace;
    std::size_t oldest = 0;
    std::size_t end = 0;
    for (const int n : {9, 4, 7}) {
      for (std::uint64_t at = page(n); at < page(n + 1); ++at) {
        if (at % kFrameBytes == 0) {
          if (static_cast<std::uint32_t>(at) == bench->read("etr0", tmc::kRrp))
            oldest = trace.size();
          if (static_cast<std::uint32_t>(at) == bench->read("etr0", tmc::kRwp)) end = trace.size();
        }
        trace.push_back(bench->host.ram[at - kRamBase]);
      }
    }
    if (!full()) trace.resize(end);
    std::rotate(trace.begin(), trace.begin() + static_cast<std::ptrdiff_t>(oldest), trace.end());
    return trace;
  }

  bool full() { return bench->read("etr0", tmc::kSts) & tmc::kStsFull; }
};

TEST_F(ScatterGather, FollowsPagesAndLinks) {
  start();
  const auto ran = walk(2500);
  const Buffer trace = stop();
  EXPECT_GT(trace.size(), sg::kPageBytes);
  EXPECT_TRUE(same_steps(decode(trace), ran));
  EXPECT_THAT(bench->broken_rules(), IsEmpty());
}

TEST_F(ScatterGather, WrapsAtTheLastEntry) {
  start();
  const auto ran = walk(10000);
  EXPECT_TRUE(full());
  EXPECT_TRUE(ends_with(ran, decode(stop())));
}

TEST_F(ScatterGather, StopsAtAReservedEntry) {
  start();
  put_entries(1, {{4, 0}});
  walk(2500);
  EXPECT_TRUE(bench->read("etr0", tmc::kSts) & tmc::kStsMemErr);
  EXPECT_THAT(bench->broken_rules(), ElementsAre("etr0 bad-scatter-table"));
}

TEST_F(ScatterGather, IsReportedWhereItIsAbsent) {
  start(false);
  EXPECT_THAT(bench->broken_rules(), ElementsAre("etr0 unsupported-mode"));
}

}  // namespace
}  // namespace auxrig::board
