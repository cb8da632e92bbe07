// The host's own build of the courier, with `sh -c` where ssh would be.
#include "target/real_board.hpp"

#include <gmock/gmock.h>
#include <sys/utsname.h>

#include <csignal>
#include <random>

#include "os/error.hpp"

namespace auxrig::target {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Stands for the agent: changes something, then does `then`, and undoes the change on SIGTERM.
std::vector<std::string> changer(const fs::path& file, const std::string& then) {
  return {"sh", "-c", R"(trap 'rm "$0"; exit' TERM; : >"$0"; )" + then + "; sleep 600 & wait",
          file};
}

class RealBoardTest : public testing::Test {
 protected:
  RealBoardTest() {
    utsname host{};
    uname(&host);
    fs::create_directory(temporary);
    route = {.shell = {"env", "TMPDIR=" + temporary.string(), "sh", "-c"},
             .courier = COURIER,
             .architecture = host.machine,
             .lock = scratch.path()};
  }

  const TempDir scratch;
  const fs::path temporary = scratch.path() / "the board's tmp";
  const fs::path change = scratch.path() / "change";
  Route route;
};

TEST_F(RealBoardTest, CarriesTreesBothWaysAndLeavesNothing) {
  std::mt19937 random(1);
  std::string bytes(1'000'003, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  fs::create_directories(scratch.path() / "out/a b");
  write_file(scratch.path() / "out/a b/$x", bytes);
  {
    RealBoard board(route);
    board.connect();
    EXPECT_EQ(board.home().parent_path(), temporary);
    board.put(scratch.path() / "out", "tree");
    board.fetch("tree", scratch.path() / "back");
    board.remove("tree");
    EXPECT_THROW(board.fetch("tree", scratch.path() / "again"), GuestError);
    EXPECT_TRUE(board.answers());
  }
  EXPECT_TRUE(read_file(scratch.path() / "back/a b/$x") == bytes);
  EXPECT_TRUE(fs::is_empty(temporary));
}

TEST_F(RealBoardTest, ArgumentsMeetNoShell) {
  route.shell.clear();
  RealBoard board(route);
  board.connect();
  EXPECT_EQ(board.run({"printf", "[%s]", "a b", "$(id)'", ""}, 60s).out, "[a b][$(id)'][]");
  const Output failed = board.run({"sh", "-c", "echo oh >&2; exit 7"}, 60s);
  EXPECT_EQ(failed.status.value().code, 7);
  EXPECT_EQ(failed.err, "oh\n");
  EXPECT_THROW(board.run({"no-such-program"}, 60s), GuestError);
}

TEST_F(RealBoardTest, AnOverrunningCommandGetsToUndoItsChanges) {
  RealBoard board(route);
  board.connect();
  const Output output = board.run(changer(change, "echo changed"), 1s);
  EXPECT_FALSE(output.status);
  EXPECT_FALSE(fs::exists(change));
  EXPECT_TRUE(board.answers());
}

TEST_F(RealBoardTest, ADroppedConnectionIsClearedUpAfter) {
  // The courier gets a session of its own, as under sshd, and `cat` is the network.
  const std::string wire = (scratch.path() / "wire").string();
  route.shell.insert(route.shell.end(),
                     {R"(sh -c 'echo $$ >"$0"; exec cat' "$0" | setsid sh -c "$1")", wire});
  RealBoard board(route);
  board.connect();
  EXPECT_THROW(board.run(changer(change, "kill $(cat " + wire + ")"), 60s), ConnectionLost);
  EXPECT_FALSE(fs::exists(change));
  EXPECT_TRUE(fs::is_empty(temporary));
  EXPECT_FALSE(board.answers());
  board.connect();
  EXPECT_TRUE(board.answers());
}

TEST_F(RealBoardTest, ASilentBoardIsGivenUpAndItsFolderRemovedLater) {
  RealBoard board(route);
  board.connect();
  const fs::path first = board.home();
  board.set_patience(1s);
  EXPECT_THAT(
      [&] {
        board.run({"sh", "-c", "kill -STOP $PPID"}, 600s);
      },
      ThrowsMessage<ConnectionLost>(HasSubstr("silent")));
  EXPECT_TRUE(fs::exists(first));
  board.set_patience(60s);
  board.connect();
  EXPECT_FALSE(fs::exists(first));
}

TEST_F(RealBoardTest, ASecondRunIsTurnedAway) {
  RealBoard first(route);
  first.connect();
  EXPECT_THAT([&] { RealBoard(route).connect(); },
              ThrowsMessage<CannotRun>(HasSubstr("another auxrig")));
  EXPECT_TRUE(first.answers());
}

TEST_F(RealBoardTest, ATalkativeLoginDoesNoHarm) {
  route.shell.emplace_back(R"(printf 'Welcome\n> '; exec sh -c "$0")");
  RealBoard board(route);
  board.connect();
  EXPECT_TRUE(board.answers());
}

TEST_F(RealBoardTest, SaysWhyABoardCannotBeUsed) {
  route.architecture = "vax";
  EXPECT_THAT([&] { RealBoard(route).connect(); }, ThrowsMessage<CannotRun>(HasSubstr("not vax")));
  EXPECT_TRUE(fs::is_empty(temporary));
  route.shell = {"sh", "-c", "echo Permission denied >&2; exit 255"};
  EXPECT_THAT([&] { RealBoard(route).connect(); },
              ThrowsMessage<CannotRun>(HasSubstr("Permission denied")));
}

}  // namespace
}  // namespace auxrig::target
