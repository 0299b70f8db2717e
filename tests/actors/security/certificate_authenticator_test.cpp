#include "actors/security/certificate_authenticator.h"

#include <gtest/gtest.h>

#include <fstream>
#include <list>

#include "actors/net/tls/certificate.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"
#include "tests/actors/net/manual_clock.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using TlsHandshakeTest = ManualClockTest;

std::shared_ptr<LinkTls> managers_tls() {
  std::string folder = testing::TempDir() + "link-XXXXXX";
  EXPECT_NE(mkdtemp(folder.data()), nullptr);
  KJ_DEFER(std::filesystem::remove_all(folder));
  const PrivateKey key = PrivateKey::generate();
  const std::chrono::days day(1);
  const auto authority = Certificate::issue({LinkRole::authority, "a"}, key, day, nullptr, key);
  std::ofstream(folder + "/authority.crt") << authority.pem();
  std::ofstream(folder + "/manager.crt")
      << Certificate::issue({LinkRole::manager, "rm"}, key, day, &authority, key).pem();
  std::ofstream(folder + "/manager.key") << key.pem();
  std::filesystem::permissions(folder + "/manager.key", std::filesystem::perms::owner_read);
  Properties site;
  site.set(keys::kTlsFolder, folder);
  return LinkTls::for_manager(site);
}

TEST_F(TlsHandshakeTest, HandshakesTakeTurnsOfBoundedLengthAndFewMayWait) {
  const CertificateAuthenticator authenticator(
      managers_tls(), nullptr,
      {.step_within = 10s, .spacing = 3s, .waiting = 3, .turn_within = 14s});
  std::list<OwnStream> peers;
  const auto begin_handshake = [&] {
    auto pipe = kj::newTwoWayPipe();
    auto outcome = authenticator.secure({kj::mv(pipe.ends[1])}, timer_)
                       .then([](auto&&) { return std::string("secured"); },
                             [](kj::Exception&& failure) { return cause_of(failure); })
                       .eagerlyEvaluate(nullptr);
    peers.emplace_back(kj::mv(pipe.ends[0]))->write("\x16", 1).wait(wait_);
    pass(0s);
    return outcome;
  };
  const auto has_ended = [&](kj::Promise<std::string>& outcome, std::string_view words) {
    return outcome.poll(wait_) && outcome.wait(wait_).find(words) != std::string::npos;
  };
  auto first = begin_handshake();
  auto second = begin_handshake();
  auto third = begin_handshake();
  auto fourth = begin_handshake();
  EXPECT_TRUE(has_ended(fourth, "too many"));
  pass(9s);  // The thread was busy, and still only the first starts.
  pass(3s);  // The second starts.
  pass(2s);
  EXPECT_TRUE(has_ended(third, "too many"));
  pass(5s);
  EXPECT_TRUE(has_ended(first, "stalled"));
  EXPECT_FALSE(second.poll(wait_));
  pass(3s);
  EXPECT_TRUE(has_ended(second, "stalled"));
}

TEST_F(TlsHandshakeTest, AHandshakeWaitsUntilManyReadySocketsCouldBeServed) {
  const CertificateAuthenticator authenticator(managers_tls(), nullptr, {.spacing = 0s});
  auto pipe = kj::newTwoWayPipe();
  auto secured = authenticator.secure({kj::mv(pipe.ends[1])}, timer_).eagerlyEvaluate(nullptr);
  pipe.ends[0]->write("\x16", 1).wait(wait_);
  auto second_byte_is_read = pipe.ends[0]->write("\x03", 1);
  poll_sockets(10);
  EXPECT_FALSE(second_byte_is_read.poll(wait_));
  poll_sockets(10);
  EXPECT_TRUE(second_byte_is_read.poll(wait_));
}

}  // namespace
}  // namespace heddle
