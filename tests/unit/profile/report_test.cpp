// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/report.hpp"

#include <gmock/gmock.h>

namespace sframe::profile {
namespace {

using testing::HasSubstr;
using testing::Not;

CallTree example() {
    CallTree tree;
    tree.add({{"main", {"/src/a.c", 3}}, {"light", {"/src/b.c", 20}, true}}, 246);
    tree.add({{"main", {"/src/a.c", 4}}, {"work", {"/src/b.c", 10}}}, 250);
    tree.add({{"main", {"/src/a.c", 4}}, {"work", {"/src/b.c", 11}}}, 490);
    tree.add({{"main", {"/src/a.c", 5}}, {"rare"}}, 4);
    tree.add({{"main", {"/src/a.c", 6}}}, 10);
    return tree;
}

TEST(Report, TreeIsBusiestFirstAndPruned) {
    EXPECT_EQ(tree_report(example(), 500),
              "     TIME  TOTAL   SELF  FUNCTION\n"
              "   2.000s 100.0%   1.0%  main a.c:4\n"
              "   1.480s  74.0%  74.0%    work b.c:11\n"
              "   0.492s  24.6%  24.6%    light (inlined) b.c:20\n");
}

TEST(Report, FoldedIsRootFirstAndLeavesNothingOut) {
    EXPECT_EQ(folded_report(example()), "main 10\nmain;light 246\nmain;rare 4\nmain;work 740\n");
}

TEST(Report, FlatCountsARecursiveStackOnceAndNamesTheMainCallers) {
    CallTree tree;
    tree.add({{"thread"}, {"main"}, {"walk"}, {"walk"}, {"copy"}}, 60);
    tree.add({{"thread"}, {"main"}, {"walk"}}, 20);
    tree.add({{"other"}, {"main"}, {"copy"}}, 20);
    EXPECT_EQ(flat_report(tree, 100),
              "By self time\n"
              "     TIME  TOTAL   SELF  FUNCTION\n"
              "   0.800s  80.0%  80.0%  copy\n"
              "                            75% from walk\n"
              "                            25% from main\n"
              "   0.200s  80.0%  20.0%  walk\n"
              "                           100% from main\n"
              "\nBy total time\n"
              "     TIME  TOTAL   SELF  FUNCTION\n"
              "   1.000s 100.0%   0.0%  main\n"
              "   0.800s  80.0%  80.0%  copy\n"
              "                            75% from walk\n"
              "                            25% from main\n"
              "   0.800s  80.0%  20.0%  walk\n"
              "                           100% from main\n");
}

TEST(Report, NoSamples) {
    EXPECT_EQ(tree_report({}, 1), "     TIME  TOTAL   SELF  FUNCTION\n");
    EXPECT_EQ(folded_report({}), "");
    EXPECT_THAT(flame_graph({}, "idle"), HasSubstr("all: 0 samples, 0.0%"));
}

TEST(Report, NamesStayText) {
    const std::string name = "a<b>&c;\x1b[2J\n";
    CallTree tree;
    tree.add({{name, {name, 1}}}, 1);
    EXPECT_THAT(tree_report(tree, 1), HasSubstr(R"(a<b>&c;\x1b[2J\x0a a<b>&c;\x1b[2J\x0a:1)"));
    EXPECT_EQ(folded_report(tree), "a<b>&c\\x3b\\x1b[2J\\x0a 1\n");
    const std::string graph = flame_graph(tree, name);
    EXPECT_THAT(graph, HasSubstr(R"(>a&lt;b&gt;&amp;c;\x1b[2J\x0a</text>)"));
    EXPECT_THAT(graph, Not(HasSubstr("<b>")));
    EXPECT_THAT(graph, Not(HasSubstr("\x1b")));
    tree.add({{"thread"}, {name}, {name}}, 1);
    EXPECT_THAT(flat_report(tree, 1), HasSubstr(R"(% from a<b>&c;\x1b[2J\x0a)"));
    EXPECT_THAT(flat_report(tree, 1), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace sframe::profile
