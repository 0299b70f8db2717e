#include <absl/strings/escaping.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>

#include "actors/net/http/http_server.h"
#include "policies/config/files/properties.h"
#include "tests/actors/security/three_rounds.h"

namespace heddle {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class HttpRoundsTest : public testing::Test {
 protected:
  HttpRoundsTest() {
    router_.add("GET", "/who", [](const WebRequest& request) {
      return web_reply(200, kPlainText, request.sender()->user.name);
    });
    router_.add("GET", "/open", [](const WebRequest&) { return web_reply(200, kPlainText, "ok"); });
  }
  ~HttpRoundsTest() noexcept override = default;

  struct Browser {
    OwnStream stream;
    kj::Promise<void> served;
  };

  Browser& connect() {
    auto pipe = io_.provider->newTwoWayPipe();
    auto served = server_.serve(kj::mv(pipe.ends[1]), io_, "192.0.2.1").eagerlyEvaluate(nullptr);
    return browsers_.emplace_back(Browser{kj::mv(pipe.ends[0]), kj::mv(served)});
  }

  void send(Browser& browser, const std::string& target, const std::string& authorization) {
    const std::string request =
        fmt::format("GET {} HTTP/1.1\r\n{}\r\n", target,
                    authorization.empty() ? "" : "Authorization: " + authorization + "\r\n");
    browser.stream->write(request.data(), request.size()).wait(io_.waitScope);
    io_.waitScope.poll();
  }

  std::string receive(Browser& browser) {
    io_.waitScope.poll();
    std::string response(4096, '\0');
    response.resize(browser.stream->tryRead(response.data(), 1, 4096).wait(io_.waitScope));
    return response;
  }

  std::string get(Browser& browser, const std::string& target,
                  const std::string& authorization = "") {
    send(browser, target, authorization);
    return receive(browser);
  }

  static std::string token(const std::string& bytes) {
    return "Rounds " + absl::Base64Escape(bytes);
  }
  static auto challenge(const std::string& value) {
    return AllOf(StartsWith("HTTP/1.1 401"), HasSubstr("WWW-Authenticate: " + value + "\r\n"),
                 Not(HasSubstr("Set-Cookie")));
  }

  kj::AsyncIoContext io_ = kj::setupAsyncIo();
  Router router_;
  const WebGuard guard_{Properties()};
  three_rounds::Server authenticator_;
  HttpServer server_{router_, guard_, authenticator_};
  std::list<Browser> browsers_;
};

TEST_F(HttpRoundsTest, ThreeRoundsProveOneRequestAndSetACookie) {
  Browser& browser = connect();
  EXPECT_THAT(get(browser, "/open"), EndsWith("ok"));
  EXPECT_THAT(get(browser, "/who"), challenge("Rounds"));
  EXPECT_THAT(get(browser, "/who", token("ana")), challenge(token("hello ana")));
  EXPECT_THAT(get(browser, "/who", "rounds"), challenge(token("wrap?")));
  EXPECT_THAT(get(browser, "/who?user.name=root", token("agreed")),
              AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("Set-Cookie: hadoop.auth=signed-ana;"),
                    EndsWith("\r\n\r\nana")));
  EXPECT_THAT(get(browser, "/who"), challenge("Rounds"));
}

TEST_F(HttpRoundsTest, AWrongTokenIsRefusedAndTheRoundsBeginAgain) {
  Browser& browser = connect();
  EXPECT_THAT(get(browser, "/who", "Basic YTpi"), challenge("Rounds"));
  EXPECT_THAT(get(browser, "/who", "Rounds ?"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(get(browser, "/who", token("mallory")),
              AllOf(StartsWith("HTTP/1.1 403"), HasSubstr("mallory is unknown")));
  get(browser, "/who", token("ana"));
  EXPECT_THAT(get(browser, "/who", token("wrong")), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(get(browser, "/who", token("agreed")), challenge(token("hello agreed")));
}

TEST_F(HttpRoundsTest, ASlowCheckStallsNoOtherConnection) {
  auto check = kj::newPromiseAndFulfiller<void>();
  authenticator_.check = [&check](const std::string& name) {
    return name == "slow" ? kj::mv(check.promise) : kj::Promise<void>(kj::READY_NOW);
  };
  Browser& slow = connect();
  send(slow, "/who", token("slow"));
  EXPECT_THAT(get(connect(), "/who", token("ana")), challenge(token("hello ana")));
  check.fulfiller->fulfill();
  EXPECT_THAT(receive(slow), challenge(token("hello slow")));
}

}  // namespace
}  // namespace heddle
