// SPDX-License-Identifier: GPL-2.0-or-later
// Drives the flame graph in headless Chromium with real mouse events, over its DevTools pipe.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/output.hpp"
#include "profile/report.hpp"
#include "support/process.hpp"

namespace sframe::profile {
namespace {

using nlohmann::json;
using selftest::check;

class Browser {
public:
    explicit Browser(const std::string& url) {
        int requests[2];
        int replies[2];
        check(pipe(requests), "pipe");
        check(pipe(replies), "pipe");
        const Fd its_input(requests[0]);
        Fd its_output(replies[1]);
        requests_.reset(requests[1]);
        replies_.reset(replies[0]);
        fcntl(requests_.get(), F_SETFD, FD_CLOEXEC);
        const std::string command = fmt::format(
            "exec chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
            "--disable-background-networking --disable-component-update --window-size=1200,600 "
            "--host-resolver-rules='MAP * ~NOTFOUND' --log-level=3 --remote-debugging-pipe "
            "--user-data-dir={} {} "
            "63<&{} 64>&{} 3<&63 4>&64 about:blank",
            home_.path(), geteuid() == 0 ? "--no-sandbox" : "", its_input.get(), its_output.get());
        process_.emplace(std::vector<std::string>{"bash", "-c", command});
        // Or a browser that fails to start would look like one that is slow.
        its_output.reset();

        const json target = call("Target.createTarget", {{"url", url}}).at("targetId");
        session_ = call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})
                       .at("sessionId");
    }
    Browser(const Browser&) = delete;
    Browser& operator=(const Browser&) = delete;
    // It quits when its input ends.
    ~Browser() {
        requests_.reset();
        process_->wait();
    }

    json call(const std::string& method, const json& parameters) {
        json request = {{"id", ++last_id_}, {"method", method}, {"params", parameters}};
        if (!session_.empty()) {
            request["sessionId"] = session_;
        }
        write_all(requests_.get(), as_bytes(request.dump() + '\0'), "chromium");
        json reply;
        do {
            reply = json::parse(next_message());
        } while (reply.value("id", 0) != last_id_);
        return reply.value("result", json::object());
    }

    json evaluate(const std::string& expression) {
        return call("Runtime.evaluate",
                    {{"expression", expression}, {"returnByValue", true}})["result"]["value"];
    }

    // Where the frame with this label is on the screen.
    json box(const std::string& label) {
        return evaluate(fmt::format(
            "[...document.querySelectorAll('.frame')].find(f => f.lastChild.textContent === {})"
            ".querySelector('rect').getBoundingClientRect().toJSON()",
            json(label).dump()));
    }

    double share(const std::string& label) {
        return box(label).at("width").get<double>() / box("all").at("width").get<double>();
    }

    void mouse(const std::string& action, const std::string& label) {
        const json place = box(label);
        const auto middle = [&](const char* from, const char* to) {
            return (place.at(from).get<double>() + place.at(to).get<double>()) / 2;
        };
        call("Input.dispatchMouseEvent", {{"type", action},
                                          {"x", middle("left", "right")},
                                          {"y", middle("top", "bottom")},
                                          {"button", "left"},
                                          {"clickCount", 1}});
    }

    void click(const std::string& label) {
        mouse("mousePressed", label);
        mouse("mouseReleased", label);
    }

private:
    std::string next_message() {
        constexpr int patience_ms = 120'000;
        std::string message;
        pollfd input{replies_.get(), POLLIN, 0};
        char letter = 0;
        while (poll(&input, 1, patience_ms) == 1 && read(input.fd, &letter, 1) == 1) {
            if (letter == '\0') {
                return message;
            }
            message += letter;
        }
        throw std::runtime_error("chromium does not answer");
    }

    selftest::TempDir home_;
    Fd requests_;
    Fd replies_;
    std::optional<selftest::Child> process_;
    std::string session_;
    int last_id_ = 0;
};

TEST(FlameGraph, HoversZoomsAndSearchesInABrowser) {
    if (!selftest::has_program("chromium")) {
        GTEST_SKIP() << "chromium is not installed";
    }
    if (geteuid() != 0 && selftest::run({"unshare", "--user", "true"}).status != 0) {
        GTEST_SKIP() << "chromium's sandbox needs user namespaces, which this system forbids";
    }
    const std::string markup = "</text><script>alert(1)</script>]]>&amp;\"";
    CallTree tree;
    tree.add({{"main"}, {"heavy"}}, 75);
    tree.add({{"main"}, {"light", {"a.c", 7}}}, 15);
    tree.add({{"main"}, {"light"}, {markup}}, 10);
    const selftest::TempDir directory;
    write_file(directory / "graph.svg", flame_graph(tree, markup));

    Browser browser("file://" + directory / "graph.svg");
    const std::string details = "document.getElementById('details')?.textContent || ''";
    ASSERT_TRUE(selftest::eventually([&] {
        const json hint = browser.evaluate(details);
        return hint.is_string() && !hint.get<std::string>().empty();
    }));
    EXPECT_EQ(browser.evaluate("document.querySelectorAll('script').length"), 1);
    EXPECT_EQ(browser.evaluate("document.getElementById('heading').textContent"), markup);

    constexpr double tolerance = 0.005;
    EXPECT_NEAR(browser.share("light"), 0.25, tolerance);
    browser.mouse("mouseMoved", "light");
    EXPECT_EQ(browser.evaluate(details), "light a.c:7: 25 samples, 25.0%");

    browser.click("light");
    EXPECT_NEAR(browser.share("light"), 1, tolerance);
    EXPECT_NEAR(browser.share(markup), 0.4, tolerance);
    EXPECT_EQ(browser.share("heavy"), 0);

    browser.click("all");
    EXPECT_NEAR(browser.share("heavy"), 0.75, tolerance);

    browser.click("heavy");
    EXPECT_NEAR(browser.share("heavy"), 1, tolerance);
    browser.call("Input.dispatchKeyEvent", {{"type", "keyDown"}, {"key", "Escape"}});
    EXPECT_NEAR(browser.share("heavy"), 0.75, tolerance);

    // It is in "light", and in the name below that, whose samples must not count twice.
    browser.evaluate("window.prompt = () => 'L'");
    browser.call("Input.dispatchKeyEvent", {{"type", "keyDown"}, {"key", "/"}});
    EXPECT_EQ(browser.evaluate("document.querySelectorAll('.match').length"), 2);
    EXPECT_EQ(browser.evaluate("document.getElementById('search').textContent"), "L: 25.0%");
}

}  // namespace
}  // namespace sframe::profile
