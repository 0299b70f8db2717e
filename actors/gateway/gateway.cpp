#include "actors/gateway/gateway.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include "actors/gateway/client/client_service.h"
#include "actors/gateway/standby.h"
#include "actors/gateway/web_service.h"
#include "actors/gateway/yarn_rpc/admin_protocol.h"
#include "actors/gateway/yarn_rpc/client_protocol.h"
#include "actors/gateway/yarn_rpc/master_launcher.h"
#include "actors/gateway/yarn_rpc/master_protocol.h"
#include "actors/gateway/yarn_rpc/tracker_protocol.h"
#include "actors/net/link/link_server.h"
#include "actors/net/rpc/rpc_server.h"
#include "actors/net/sockets/hadoop_addresses.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "actors/net/sockets/manager_address.h"
#include "actors/net/sockets/trusted_networks.h"
#include "actors/security/local_accounts.h"
#include "policies/config/files/properties.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr int kMaxClientConnections = 4096;
constexpr int kMaxAgentConnections = 50'000;
constexpr int kMaxHadoopClientConnections = 16'384;
constexpr int kMaxMasterConnections = 50'000;
constexpr int kMaxAdminConnections = 256;
constexpr int kMaxWebConnections = 1024;
constexpr int64_t kMaxIoThreads = 64;
// Hadoop's clients sleep for 30 s after a refusal, so a stall is better waited out here.
constexpr CallPace kHadoopPace{.answer_within = std::chrono::seconds(30)};

size_t io_thread_count(const Properties& site) {
  constexpr std::string_view kKey = "heddle.manager.io-threads";
  const int64_t count = site.integer(kKey).value_or(2);
  if (count < 1 || count > kMaxIoThreads) {
    throw InputError(
        fmt::format("{} is {}; give a number from 1 to {}", kKey, count, kMaxIoThreads));
  }
  return count;
}

// The usual soft limit of 1,024 would cap the cluster at about that many nodes.
void allow_many_descriptors() {
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

}  // namespace

struct Gateway::Bound {
  explicit Bound(const Properties& site)
      : io_threads(io_thread_count(site)),
        trusted(site.list(TrustedNetworks::kKey)),
        tls(LinkTls::for_manager(site)),
        web_guard(site, trusted),
        groups(site),
        accounts(site, groups),
        clients(kClientAddress.to_bind(site), kClientAddress.key, kMaxClientConnections),
        agents(kAgentAddress.to_bind(site), kAgentAddress.key, kMaxAgentConnections),
        web(kWebAddress.to_bind(site), kWebAddress.key, kMaxWebConnections),
        hadoop_clients(kHadoopClientAddress.to_bind(site), kHadoopClientAddress.key,
                       kMaxHadoopClientConnections),
        masters(kMasterAddress.to_bind(site), kMasterAddress.key, kMaxMasterConnections),
        tracker(kTrackerAddress.to_bind(site), kTrackerAddress.key, kMaxAgentConnections),
        hadoop_admin(kHadoopAdminAddress.to_bind(site), kHadoopAdminAddress.key,
                     kMaxAdminConnections),
        token_service(client_token_service(site, hadoop_clients.endpoint().port)) {}

  // Accepts for a service that turns strangers away itself, in its protocol's words.
  template <class Service>
  kj::Promise<void> accept(Listener& listener, kj::AsyncIoContext& io, Service& service) const {
    return listener.accept(io, [this, &io, &service](auto stream, const std::string& peer) {
      return service.serve(kj::mv(stream), io.provider->getTimer(), peer, trusted.refusal(peer));
    });
  }

  // `serve` gets the stream, the peer's address, and its account if it is on this machine.
  template <class Serve>
  kj::Promise<void> accept_accounts(Listener& listener, kj::AsyncIoContext& io, Serve serve) const {
    return listener.accept(io, [this, serve](auto stream, const std::string& peer) {
      auto found = accounts.of(*stream);
      return found.then(
          [serve, peer, stream = kj::mv(stream)](std::optional<LocalAccount> account) mutable {
            return serve(kj::mv(stream), peer, account);
          });
    });
  }

  template <class Service>
  kj::Promise<void> accept_users(Listener& listener, kj::AsyncIoContext& io,
                                 Service& service) const {
    return accept_accounts(listener, io,
                           [this, &io, &service](auto stream, auto& peer, auto& account) {
                             return service.serve(kj::mv(stream), io.provider->getTimer(), peer,
                                                  trusted.refusal(peer), account);
                           });
  }

  template <class Service>
  kj::Promise<void> accept_nodes(Listener& listener, kj::AsyncIoContext& io,
                                 Service& service) const {
    return accept_accounts(
        listener, io, [this, &io, &service](auto stream, auto& peer, auto& account) {
          const auto refusal = trusted.refusal(peer);
          return service.serve(kj::mv(stream), io.provider->getTimer(), peer,
                               refusal ? refusal : accounts.refusal_as_node(account));
        });
  }

  const size_t io_threads;
  const TrustedNetworks trusted;
  const std::shared_ptr<LinkTls> tls;
  const WebGuard web_guard;
  UserGroups groups;
  const LocalAccounts accounts;
  Listener clients;
  Listener agents;
  Listener web;
  Listener hadoop_clients;
  Listener masters;
  Listener tracker;
  Listener hadoop_admin;
  const std::string token_service;
};

// They outlast an election, so that no agent has to connect again at the worst moment.
class Gateway::AgentLinks {
 public:
  AgentLinks(Bound& bound, Host& host)
      : server_(host, bound.tls),
        threads_(bound.io_threads, [this, &bound](kj::AsyncIoContext& io) {
          return bound.accept_nodes(bound.agents, io, server_);
        }) {}

  void lead(FrontDoor& door) {
    server_.lead({door.epoch().cluster_id, door.epoch().number},
                 [&door](std::string_view node) { return door.node(node); });
  }

 private:
  LinkServer server_;
  IoThreads threads_;
};

class Gateway::StandingBy {
 public:
  StandingBy(Bound& bound, Host& host)
      : bound_(bound),
        standby_(host, bound.groups, bound.web_guard),
        thread_(1, [this](kj::AsyncIoContext& io) { return accept_all(io); }) {}

  Standby& standby() { return standby_; }

 private:
  kj::Promise<void> accept_all(kj::AsyncIoContext& io) {
    auto web = bound_.web.accept(io, [this, &io](auto stream, const std::string& peer) {
      return standby_.web().serve(kj::mv(stream), io, peer);
    });
    return web.exclusiveJoin(bound_.accept(bound_.clients, io, standby_.clients()))
        .exclusiveJoin(bound_.accept(bound_.masters, io, standby_.masters()))
        .exclusiveJoin(bound_.accept(bound_.hadoop_clients, io, standby_.hadoop()))
        .exclusiveJoin(bound_.accept(bound_.tracker, io, standby_.hadoop()))
        .exclusiveJoin(bound_.accept(bound_.hadoop_admin, io, standby_.hadoop()));
  }

  Bound& bound_;
  Standby standby_;
  IoThreads thread_;
};

class Gateway::Serving {
 public:
  Serving(Bound& bound, Host& host, FrontDoor& door)
      : bound_(bound),
        reply_ports_(host),
        calls_(door, reply_ports_, bound.groups, {}, bound.token_service, log_reports_),
        hadoop_calls_(door, reply_ports_, bound.groups, kHadoopPace, bound.token_service,
                      log_reports_),
        clients_(calls_),
        web_(calls_, reply_ports_, bound.web_guard),
        hadoop_clients_(hadoop::client_protocols(hadoop_calls_),
                        std::bind_front(&SubmitterTokens::password_for, &calls_.tokens()), {},
                        hadoop::RpcPort::manager_for_users),
        masters_(hadoop::master_protocols(hadoop_calls_), hadoop::master_passwords(calls_), {},
                 hadoop::RpcPort::manager),
        tracker_(tracker_protocols(hadoop_calls_), {}, {}, hadoop::RpcPort::manager),
        hadoop_admin_(hadoop::admin_protocols(hadoop_calls_, bound.groups), {}, {},
                      hadoop::RpcPort::manager),
        launcher_(host, door, door.environment().options.launch_expiry),
        readers_thread_(1, [this](kj::AsyncIoContext& io) { return accept_readers(io); }),
        threads_(bound.io_threads, [this](kj::AsyncIoContext& io) { return accept_all(io); }) {}

 private:
  kj::Promise<void> accept_all(kj::AsyncIoContext& io) {
    return bound_.accept_users(bound_.clients, io, clients_)
        .exclusiveJoin(bound_.accept(bound_.masters, io, masters_))
        .exclusiveJoin(bound_.accept_nodes(bound_.tracker, io, tracker_))
        .exclusiveJoin(bound_.accept_users(bound_.hadoop_admin, io, hadoop_admin_));
  }

  // On a thread of their own, so that no heartbeat waits while a long list is written.
  kj::Promise<void> accept_readers(kj::AsyncIoContext& io) {
    auto web =
        bound_.accept_accounts(bound_.web, io, [this, &io](auto stream, auto& peer, auto& account) {
          return web_.serve(kj::mv(stream), io, peer, account);
        });
    return web.exclusiveJoin(bound_.accept_users(bound_.hadoop_clients, io, hadoop_clients_));
  }

  Bound& bound_;
  ReplyPorts reply_ports_;
  const std::shared_ptr<LogReports> log_reports_ = std::make_shared<LogReports>();
  ManagerCalls calls_;
  ManagerCalls hadoop_calls_;
  ClientService clients_;
  WebService web_;
  hadoop::RpcServer hadoop_clients_;
  hadoop::RpcServer masters_;
  hadoop::RpcServer tracker_;
  hadoop::RpcServer hadoop_admin_;
  MasterLauncher launcher_;
  // Last, so that they end first.
  IoThreads readers_thread_;
  IoThreads threads_;
};

Gateway::Gateway(const Properties& site) : bound_(std::make_unique<Bound>(site)) {
  allow_many_descriptors();
}

Gateway::~Gateway() = default;

Endpoint Gateway::client_address() const { return bound_->clients.endpoint(); }
Endpoint Gateway::agent_address() const { return bound_->agents.endpoint(); }
Endpoint Gateway::web_address() const { return bound_->web.endpoint(); }
Endpoint Gateway::hadoop_client_address() const { return bound_->hadoop_clients.endpoint(); }

void Gateway::stand_by(Host& host) {
  agent_links_ = std::make_unique<AgentLinks>(*bound_, host);
  standing_by_ = std::make_unique<StandingBy>(*bound_, host);
}

void Gateway::set_standby_news(const std::string& reason, std::optional<Endpoint> leader_web) {
  standing_by_->standby().set_news(reason, std::move(leader_web));
}

void Gateway::serve(Host& host, FrontDoor& door) {
  standing_by_.reset();
  serving_ = std::make_unique<Serving>(*bound_, host, door);
  if (!agent_links_) agent_links_ = std::make_unique<AgentLinks>(*bound_, host);
  agent_links_->lead(door);
}

void Gateway::stop() {
  agent_links_.reset();
  standing_by_.reset();
  serving_.reset();
}

}  // namespace heddle
