#include "actors/net/link/link_server.h"

#include <fmt/core.h>
#include <kj/debug.h>

#include <utility>

#include "actors/net/link/link_session.h"
#include "actors/net/link/rpc_connection.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"
#include "policies/config/site/host_names.h"

namespace heddle {
namespace {

// A held join has no other sign of life.
constexpr auto kProbeAgentAfter = std::chrono::seconds(10);
constexpr auto kAgentSilentFor = std::chrono::seconds(40);
// Anyone can cause a refusal, and must not fill the disk by it.
constexpr int kRefusalsLoggedPerMinute = 60;

std::optional<std::string> objection_to(wire::LinkGate::JoinParams::Reader hello,
                                        const std::optional<std::string>& certified_host) {
  if (hello.getVersion() != kLinkVersion) {
    return fmt::format(
        "the agent speaks version {} of the link and the manager version {}; run the same release "
        "of Heddle on both",
        hello.getVersion(), kLinkVersion);
  }
  const auto node = parse_endpoint(view(hello.getNode()), 0);
  if (!node) {
    return "the node's name is not HOST:PORT, with a host of letters, digits, '.', '-' and '_'; "
           "correct yarn.nodemanager.hostname or yarn.nodemanager.address";
  }
  if (certified_host && *certified_host != comparable_host(node->host)) {
    return fmt::format(
        "the certificate of {0} does not speak for {1}; make one with `heddle certificates --node "
        "{1}`",
        *certified_host, node->host);
  }
  return std::nullopt;
}

}  // namespace

struct LinkServer::Joining {
  struct Answer {
    std::optional<std::string> refusal;
    wire::LinkInbox::Client inbox = nullptr;
  };

  std::string node;
  uint64_t process;
  wire::LinkInbox::Client inbox;
  kj::Own<kj::PromiseFulfiller<Answer>> answer;
};

class LinkServer::Gate final : public wire::LinkGate::Server {
 public:
  Gate(LinkServer& server, std::string peer, std::optional<std::string> certified_host,
       std::optional<std::string> refusal, kj::Own<kj::PromiseFulfiller<Joining>> joining)
      : server_(server),
        peer_(std::move(peer)),
        certified_host_(std::move(certified_host)),
        refusal_(std::move(refusal)),
        joining_(kj::mv(joining)) {}

 private:
  kj::Promise<void> join(JoinContext call) override {
    KJ_REQUIRE(!std::exchange(called_, true), "a connection joins once");
    const auto hello = call.getParams();
    if (auto refusal = refusal_ ? refusal_ : objection_to(hello, certified_host_)) {
      reply(call, {.refusal = std::move(refusal)});
      return kj::READY_NOW;
    }
    auto answer = kj::newPromiseAndFulfiller<Joining::Answer>();
    joining_->fulfill(
        {hello.getNode(), hello.getProcess(), hello.getInbox(), kj::mv(answer.fulfiller)});
    call.releaseParams();
    call.allowCancellation();
    return answer.promise.then([this, call](Joining::Answer given) { reply(call, kj::mv(given)); });
  }

  void reply(JoinContext call, Joining::Answer answer) {
    auto results = call.getResults();
    const Leadership leadership = server_.leadership().value_or(Leadership{});
    results.setClusterId(leadership.cluster_id);
    results.setEpoch(leadership.epoch);
    if (!answer.refusal) return results.setInbox(kj::mv(answer.inbox));
    server_.log_refusal(peer_, *answer.refusal);
    results.setRefusal(*answer.refusal);
  }

  LinkServer& server_;
  const std::string peer_;
  const std::optional<std::string> certified_host_;
  const std::optional<std::string> refusal_;
  kj::Own<kj::PromiseFulfiller<Joining>> joining_;
  bool called_ = false;
};

LinkServer::LinkServer(Host& host, std::shared_ptr<LinkTls> tls, const LinkLimits& limits)
    : limits_(limits),
      ports_(host),
      greeter_(tls, limits),
      strangers_(limits.strangers),
      arriving_{limits.arriving_bytes} {
  if (const auto warning = tls ? tls->expiry_warning(host.now()) : std::nullopt) {
    host.log(LogLevel::warning, *warning);
  }
}

void LinkServer::lead(const Leadership& leadership, ActorOf actor_of) {
  const std::lock_guard lock(mutex_);
  KJ_REQUIRE(!leadership_, "a process leads once");
  leadership_ = leadership;
  actor_of_ = std::move(actor_of);
  for (auto& held : held_joins_) held->fulfill();
}

kj::Promise<void> LinkServer::serve(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                                    const std::string& peer, std::optional<std::string> distrust) {
  ConnectionQuota::Seat seat;
  if (distrust) {
    seat = strangers_.admit(peer);
    if (!seat) return kj::READY_NOW;
  }
  keep_alive(*stream, kProbeAgentAfter, kAgentSilentFor);
  if (!is_loopback_address(peer)) distrust = plain_link_refusal(peer);
  return greeter_.greet(kj::mv(stream), timer)
      .then(
          [this, &timer, peer, distrust, seat](LinkGreeter::Greeted greeted) -> kj::Promise<void> {
            if (greeted.stream.get() == nullptr) return kj::READY_NOW;
            if (greeted.certified_host) return converse(kj::mv(greeted), timer, peer, std::nullopt);
            return converse(kj::mv(greeted), timer, peer, distrust).attach(kj::cp(seat));
          },
          [this, peer](kj::Exception&& failure) -> kj::Promise<void> {
            log_refusal(peer, cause_of(failure));
            return kj::READY_NOW;
          });
}

kj::Promise<void> LinkServer::converse(LinkGreeter::Greeted greeted, kj::Timer& timer,
                                       const std::string& peer,
                                       std::optional<std::string> refusal) {
  const size_t max_frame_bytes = refusal ? kStrangerFrameBytes : kMaxFrameBytes;
  auto hello = kj::newPromiseAndFulfiller<Joining>();
  // Held here too, so that the connection stays open for the answer when the peer lets go of it.
  capnp::Capability::Client gate = kj::heap<Gate>(*this, peer, std::move(greeted.certified_host),
                                                  std::move(refusal), kj::mv(hello.fulfiller));
  auto connection = kj::heap<RpcConnection>(
      metered(kj::mv(greeted.stream), timer, limits_.acknowledge_within, arriving_), timer,
      max_frame_bytes, gate);
  auto disconnected = connection->on_disconnect();
  return hello.promise
      .exclusiveJoin(fail_after<Joining>(timer, limits_.greet_within, "it did not join"))
      .then([this, &timer](Joining joining) {
        return until_leading().then([this, &timer, joining = kj::mv(joining)]() mutable {
          return admit(kj::mv(joining), timer);
        });
      })
      .exclusiveJoin(kj::mv(disconnected))
      .attach(kj::mv(gate), kj::mv(connection));
}

kj::Promise<void> LinkServer::admit(Joining joining, kj::Timer& timer) {
  auto taken = is_held_by_another(joining, timer);
  return taken.then([this, &timer, joining = kj::mv(joining)](bool held) mutable {
    if (held) {
      joining.answer->fulfill(
          {.refusal = fmt::format("another running agent is connected as {}; stop it, or give "
                                  "this one another yarn.nodemanager.address",
                                  joining.node)});
      return timer.afterDelay(to_kj(limits_.greet_within));  // For it to read that.
    }
    auto session = kj::refcounted<LinkSession>(ports_, timer, limits_);
    joining.answer->fulfill({.inbox = session->inbox()});
    return session
        ->run(joining.node, actor_of_(joining.node), joining.process, kj::mv(joining.inbox))
        .catch_([this, node = joining.node](kj::Exception&& failure) {
          ports_.host().log(LogLevel::warning,
                            fmt::format("lost the link to {}: {}", node, cause_of(failure)));
        });
  });
}

kj::Promise<void> LinkServer::until_leading() {
  const std::lock_guard lock(mutex_);
  if (leadership_) return kj::READY_NOW;
  auto elected = kj::newPromiseAndCrossThreadFulfiller<void>();
  const auto held = held_joins_.insert(held_joins_.end(), kj::mv(elected.fulfiller));
  return elected.promise.attach(kj::defer([this, held] {
    const std::lock_guard again(mutex_);
    held_joins_.erase(held);
  }));
}

// A restarted agent's old connection fails the probe at once, as its machine resets it.
kj::Promise<bool> LinkServer::is_held_by_another(const Joining& joining, kj::Timer& timer) {
  const auto holder = ports_.holder_of(Address(ActorKind::link, joining.node));
  if (!holder || holder->process == joining.process) return false;
  return holder->outbox->probe().exclusiveJoin(
      timer.afterDelay(to_kj(limits_.defend_name_within)).then([] { return false; }));
}

std::optional<Leadership> LinkServer::leadership() {
  const std::lock_guard lock(mutex_);
  return leadership_;
}

void LinkServer::log_refusal(const std::string& peer, const std::string& reason) {
  std::unique_lock lock(mutex_);
  const Time now = ports_.host().now();
  if (now - refusals_since_ > std::chrono::minutes(1)) {
    refusals_since_ = now;
    refusals_ = 0;
  }
  if (refusals_ == kRefusalsLoggedPerMinute) return;
  const bool last = ++refusals_ == kRefusalsLoggedPerMinute;
  lock.unlock();
  ports_.host().log(LogLevel::warning,
                    fmt::format("refused an agent at {}: {}{}", peer, reason,
                                last ? " (no more refusals are logged this minute)" : ""));
}

}  // namespace heddle
