// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/backlog.hpp"

#include <gmock/gmock.h>

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using Sequel = Backlog::Sequel;

sframe_file_info file_of(std::uint64_t id, uid_t user, std::uint64_t cut_stacks = 0) {
    sframe_file_info file{};
    file.id = id;
    file.uid = file.other_uid = user;
    file.blames[SFRAME_BLAME_NO_TABLE].cut = cut_stacks;
    return file;
}

class Turns : public testing::Test {
protected:
    // The id of the file that it started, or 0.
    std::uint64_t start_next() {
        const Backlog::Entry* entry = backlog.next(now);
        const std::uint64_t id = entry != nullptr ? entry->id : 0;
        if (id != 0) {
            backlog.start(id);
        }
        return id;
    }

    std::vector<std::uint64_t> start_all() {
        std::vector<std::uint64_t> ids;
        while (const std::uint64_t id = start_next()) {
            ids.push_back(id);
        }
        return ids;
    }

    Backlog backlog;
    Clock::time_point now = Clock::time_point() + 1h;
};

TEST_F(Turns, UsersTakeTurnsAndEachGetsTheirOldestFirst) {
    for (const auto& [id, user] : {std::pair{1, 7}, {2, 7}, {3, 7}, {4, 8}, {5, 8}, {6, 9}}) {
        backlog.add_news(file_of(id, user), now);
    }
    EXPECT_THAT(start_all(), ElementsAre(1, 4, 6, 2, 5, 3));
    EXPECT_FALSE(backlog.has_waiting());
}

TEST_F(Turns, SampledFilesGoFirstAndThenThoseInUse) {
    sframe_file_info in_use = file_of(2, 7);
    in_use.flags = SFRAME_FILE_IN_USE;
    for (const sframe_file_info& file : {file_of(1, 7), in_use, file_of(3, 7)}) {
        backlog.add_news(file, now);
    }
    backlog.refresh(file_of(3, 7, 1));
    EXPECT_THAT(start_all(), ElementsAre(3, 2, 1));
}

TEST_F(Turns, UserWhoHasAllTheirFilesBlamedStarvesNobody) {
    for (std::uint64_t id = 1; id <= 100; id++) {
        backlog.add_news(file_of(id, 7, 1), now);
    }
    backlog.add_news(file_of(101, 8), now);
    EXPECT_EQ(start_all().at(3), 101);
}

TEST_F(Turns, PassingFailureIsTriedNineMoreTimesEverLater) {
    backlog.add_news(file_of(1, 7), now);
    for (int failures = 0; failures < 9; failures++) {
        ASSERT_EQ(start_next(), 1);
        ASSERT_EQ(backlog.fail(1, SFRAME_ERR_PARSER_KILLED, now), Sequel::retry);
        now += 250ms * (1 << failures) - 1ms;
        EXPECT_EQ(start_next(), 0);
        now += 1ms;
    }
    ASSERT_EQ(start_next(), 1);
    EXPECT_EQ(backlog.fail(1, SFRAME_ERR_PARSER_KILLED, now), Sequel::when_mapped);
    EXPECT_FALSE(backlog.has_waiting());
}

TEST_F(Turns, LackOfProcessesNeverEndsTheTries) {
    backlog.add_news(file_of(1, 7), now);
    for (int round = 0; round < 100; round++, now += 1s) {
        ASSERT_EQ(start_next(), 1);
        ASSERT_EQ(backlog.fail(1, SFRAME_ERR_NO_PARSER, now), Sequel::retry);
    }
}

TEST_F(Turns, MalformedFileIsFinal) {
    backlog.add_news(file_of(1, 7), now);
    start_next();
    EXPECT_EQ(backlog.fail(1, SFRAME_ERR_UNPARSABLE, now), Sequel::never);
    EXPECT_EQ(start_next(), 0);
}

TEST_F(Turns, MappingDuringAFailedAttemptEarnsAnother) {
    backlog.add_news(file_of(1, 7), now);
    start_next();
    backlog.add_news(file_of(1, 7), now);
    EXPECT_EQ(start_next(), 0) << "it is running already";
    EXPECT_EQ(backlog.fail(1, SFRAME_ERR_GONE, now), Sequel::retry);
}

TEST_F(Turns, UserAtTheirLimitIsSlowedAndAnotherUserIsNot) {
    for (int round = 0; round < 8; round++) {
        now += 4s;
        backlog.add_news(file_of(1, 7), now);
        ASSERT_EQ(start_next(), 1);
        ASSERT_EQ(backlog.fail(1, SFRAME_ERR_USER_LIMIT, now), Sequel::when_mapped);
    }
    now += 3s;
    sframe_file_info file = file_of(1, 7);
    backlog.add_news(file, now);
    EXPECT_EQ(start_next(), 0);
    file.other_uid = 8;
    backlog.add_news(file, now);
    EXPECT_EQ(start_next(), 1);
    EXPECT_THAT(backlog.at(1).users, ElementsAre(7, 8));
}

TEST(ScanTimer, IsAtOnceAtFirstAndThenEverRarerUntilItIsQuiet) {
    ScanTimer timer;
    Clock::time_point now = Clock::time_point() + 1h;
    EXPECT_FALSE(timer.take(now));
    for (const auto pause : {1s, 2s, 4s, 8s, 16s, 32s, 64s, 64s}) {
        timer.request();
        ASSERT_TRUE(timer.take(now));
        timer.request();
        EXPECT_FALSE(timer.take(now + pause - 1ms));
        now += pause;
    }
    now += 1h;
    ASSERT_TRUE(timer.take(now));
    EXPECT_EQ(timer.due_at(), now + 1s);
}

}  // namespace
}  // namespace sframe::supply
