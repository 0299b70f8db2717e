#include "actors/net/link/agent_link.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <random>
#include <utility>

#include "actors/net/link/leadership.h"
#include "actors/net/link/link_session.h"
#include "actors/net/link/manager_dialer.h"
#include "actors/net/link/rpc_connection.h"
#include "actors/net/sockets/io_threads.h"

namespace heddle {
namespace {

constexpr kj::Duration kRemarkOnSilenceAfter = 15 * kj::SECONDS;
constexpr kj::Duration kAskDeclinedAgainAfter = 5 * kj::SECONDS;

}  // namespace

// Keeps a join open to each manager, and chooses among those that answer.
class AgentLink::Follower {
 public:
  Follower(Host& host, AgentLinkSettings settings, kj::AsyncIoProvider& io)
      : ports_(host), settings_(std::move(settings)), io_(io) {}

  kj::Promise<void> run() {
    kj::Promise<void> all = kj::NEVER_DONE;
    for (size_t manager = 0; manager < settings_.managers.size(); ++manager) {
      auto dialer = kj::heap<ManagerDialer>(ports_.host(), io_, settings_.managers[manager],
                                            *settings_.credentials);
      auto dialing = dialer->run(
          [this, manager, &dialer = *dialer](kj::Own<kj::AsyncIoStream> stream) {
            return join(manager, dialer, kj::mv(stream));
          },
          [this, manager](const std::string& reason) { refused(manager, reason, {}); });
      all = all.exclusiveJoin(dialing.attach(kj::mv(dialer)));
    }
    return all;
  }

 private:
  using Answer = capnp::Response<wire::LinkGate::JoinResults>;

  kj::Promise<void> join(size_t manager, ManagerDialer& dialer, kj::Own<kj::AsyncIoStream> stream) {
    refusing_[manager] = false;
    auto connection = kj::heap<RpcConnection>(kj::mv(stream), timer_, kMaxFrameBytes);
    auto session = kj::refcounted<LinkSession>(ports_, timer_, settings_.limits);
    auto hello = connection->bootstrap().castAs<wire::LinkGate>().joinRequest();
    hello.setVersion(settings_.version);
    hello.setNode(settings_.node);
    hello.setProcess(process_);
    hello.setInbox(session->inbox());
    kj::Promise<Answer> answer = hello.send();
    return answer.exclusiveJoin(remark_on_silence(dialer))
        .then([this, manager, &dialer, &session = *session,
               &connection = *connection](Answer results) -> kj::Promise<void> {
          const Leadership leadership{results.getClusterId(), results.getEpoch()};
          if (results.hasRefusal()) {
            refused(manager, results.getRefusal(), leadership);
            return connection_failure(results.getRefusal());
          }
          auto lasting = may_follow(leadership)
                             ? follow(dialer, leadership, session, results.getInbox())
                             : decline(dialer, leadership);
          return lasting.exclusiveJoin(connection.on_disconnect().then(
              []() -> kj::Promise<void> { return connection_failure("it hung up"); }));
        })
        .attach(kj::mv(session), kj::mv(connection));
  }

  // A standby may hold a join for ever.
  kj::Promise<Answer> remark_on_silence(ManagerDialer& dialer) {
    return timer_.afterDelay(kRemarkOnSilenceAfter).then([this, &dialer]() -> kj::Promise<Answer> {
      if (!is_linked()) dialer.note_failure("it does not answer; it may be a standby");
      return kj::NEVER_DONE;
    });
  }

  bool is_linked() {
    return ports_.holder_of(Address(ActorKind::link, settings_.node)).has_value();
  }

  // A manager with no rival is passed on to the agent's actor, which refuses a deposed one by the
  // epoch that it has stored.
  bool may_follow(const Leadership& offered) {
    if (settings_.managers.size() == 1 || offered.came_after(newest_)) return true;
    return !is_linked() && !newest_.came_after(offered);
  }

  // The session takes the node's port from any other, whose connection then ends.
  kj::Promise<void> follow(ManagerDialer& dialer, const Leadership& leadership,
                           LinkSession& session, wire::LinkInbox::Client manager) {
    if (leadership.epoch != 0) newest_ = leadership;
    dialer.note_link();
    return session.run(settings_.node, Address(ActorKind::agent, settings_.node), process_,
                       kj::mv(manager));
  }

  // Keeps the connection for a while, since its closing is the first sign that the deposed manager
  // has stood down.
  kj::Promise<void> decline(ManagerDialer& dialer, const Leadership& offered) {
    dialer.note_failure(fmt::format(
        "it claims to lead in epoch {}, but {}", offered.epoch,
        offered.cluster_id == newest_.cluster_id
            ? fmt::format("another has led in epoch {}", newest_.epoch)
            : "with another store than the leader's; give all managers the same HA keys"));
    return timer_.afterDelay(kAskDeclinedAgainAfter);
  }

  // One standby that is set up wrongly must not end every agent.
  void refused(size_t manager, const std::string& reason, const Leadership& by) {
    refusing_[manager] = true;
    const bool by_the_leader = by.epoch != 0 && !newest_.came_after(by);
    const bool by_all = std::ranges::find(refusing_, false) == refusing_.end();
    if (!is_linked() && (by_the_leader || by_all) && settings_.on_refusal) {
      settings_.on_refusal(reason);
    }
  }

  LinkPorts ports_;
  const AgentLinkSettings settings_;
  kj::AsyncIoProvider& io_;
  kj::Timer& timer_ = io_.getTimer();
  std::random_device random_;
  const uint64_t process_ = std::uniform_int_distribution<uint64_t>()(random_);
  Leadership newest_;
  std::vector<bool> refusing_ = std::vector<bool>(settings_.managers.size());
};

struct AgentLink::Running {
  // They outlive the event loop, where calls in progress may still refer to them.
  std::list<Follower> followers;
  IoThreads thread;

  Running(Host& host, std::vector<AgentLinkSettings> agents)
      : thread(1, [this, &host, agents = std::move(agents)](kj::AsyncIoContext& io) {
          auto all = kj::heapArrayBuilder<kj::Promise<void>>(agents.size());
          for (const AgentLinkSettings& each : agents) {
            all.add(followers.emplace_back(host, each, *io.provider).run());
          }
          return kj::joinPromises(all.finish());
        }) {}
};

AgentLink::AgentLink(Host& host, AgentLinkSettings settings)
    : AgentLink(host, std::vector{std::move(settings)}) {}

AgentLink::AgentLink(Host& host, std::vector<AgentLinkSettings> agents)
    : running_(std::make_unique<Running>(host, std::move(agents))) {}

AgentLink::~AgentLink() = default;

}  // namespace heddle
