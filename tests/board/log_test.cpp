#include "board/log.hpp"

#include <gmock/gmock.h>

#include "board/model/truth_writer.hpp"
#include "os/error.hpp"

namespace auxrig::board {
namespace {

using Kind = TruthEvent::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Cpu kCpu{1};

class Logs : public testing::Test {
 protected:
  // A thread runs two blocks in a row, makes a system call, and gives way to another.
  void write_truth(Truth mode) {
    TruthWriter writer(file, mode, 2);
    writer.start(kCpu);
    writer.executed(kCpu, 0x1000, 0x1008, {0, 7});
    writer.executed(kCpu, 0x1008, 0x1010, {0, 7});
    writer.exception(kCpu, {0x1010, 0, AUXRIG_VECTOR_SYNC}, {0, 7});
    writer.executed(kCpu, 0x9000, 0x9004, {1, 7});
    writer.executed(kCpu, 0x1010, 0x1014, {0, 8});
    writer.stop(kCpu);
  }

  std::vector<TruthEvent> read_truth() const {
    std::vector<TruthEvent> events;
    TruthReader reader(file);
    while (const auto event = reader.next()) events.push_back(*event);
    return events;
  }

  TempDir folder;
  fs::path file = folder.path() / "log";
};

TEST_F(Logs, UserTruthJoinsBlocksAndLeavesOutTheKernel) {
  write_truth(Truth::kUser);
  EXPECT_THAT(read_truth(), ElementsAre(TruthEvent{Kind::kStart, kCpu},
                                        TruthEvent{Kind::kRange, kCpu, 0, 7, 0x1000, 0x1010},
                                        TruthEvent{Kind::kException, kCpu, 0, 7, 0x1010, 0x1010},
                                        TruthEvent{Kind::kRange, kCpu, 0, 8, 0x1010, 0x1014},
                                        TruthEvent{Kind::kStop, kCpu}));
}

TEST_F(Logs, NoTruthMeansNoFile) {
  write_truth(Truth::kOff);
  EXPECT_FALSE(fs::exists(file));
}

TEST_F(Logs, TruthThatWasCutOffReadsUpToTheCut) {
  write_truth(Truth::kAll);
  std::vector<TruthEvent> expected = read_truth();
  expected.pop_back();
  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_EQ(read_truth(), expected);
}

TEST_F(Logs, DamagedTruthIsRefused) {
  write_file(file, "auxrig truth v2\n");
  EXPECT_THAT([&] { read_truth(); }, ThrowsMessage<BadInput>(HasSubstr("another version")));
  write_file(file, "auxrig truth v1\n" + std::string(16, '\xff'));
  EXPECT_THAT([&] { read_truth(); }, ThrowsMessage<BadInput>(HasSubstr("bad record at offset 16")));
}

TEST_F(Logs, DamagedBoardLogIsRefusedByLine) {
  write_file(file, "");
  EXPECT_THAT([&] { read_board_log(file); }, ThrowsMessage<BadInput>(HasSubstr("log:1:")));
  for (const char* line :
       {"enable 1 0x10", "enable x 0x10 etr0", "rule etm0", "config 1", "hello"}) {
    write_file(file, std::string("auxrig board log 1\nenable 0 0x10 -\n") + line + "\n");
    EXPECT_THAT([&] { read_board_log(file); }, ThrowsMessage<BadInput>(HasSubstr("log:3:")));
  }
}

}  // namespace
}  // namespace auxrig::board
