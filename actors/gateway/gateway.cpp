#include "actors/gateway/gateway.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include "actors/gateway/admin_protocol.h"
#include "actors/gateway/client_service.h"
#include "actors/gateway/hadoop_addresses.h"
#include "actors/gateway/master_launcher.h"
#include "actors/gateway/rpc/rpc_server.h"
#include "actors/gateway/tracker_protocol.h"
#include "actors/gateway/trusted_networks.h"
#include "actors/gateway/web/web_service.h"
#include "actors/gateway/yarn/client_protocol.h"
#include "actors/gateway/yarn/master_protocol.h"
#include "actors/runtime/link/io_threads.h"
#include "actors/runtime/link/link_server.h"
#include "actors/runtime/link/listener.h"
#include "actors/runtime/link/manager_address.h"
#include "policies/config/properties.h"
#include "policies/input_error.h"

namespace heddle {
namespace {

constexpr int kMaxClientConnections = 4096;
constexpr int kMaxAgentConnections = 50'000;
constexpr int kMaxHadoopClientConnections = 16'384;
constexpr int kMaxMasterConnections = 50'000;
constexpr int kMaxAdminConnections = 256;
constexpr int kMaxWebConnections = 256;
constexpr int64_t kMaxIoThreads = 64;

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
        clients(kClientAddress.to_bind(site), kClientAddress.key, kMaxClientConnections),
        agents(kAgentAddress.to_bind(site), kAgentAddress.key, kMaxAgentConnections),
        web(kWebAddress.to_bind(site), kWebAddress.key, kMaxWebConnections),
        hadoop_clients(kHadoopClientAddress.to_bind(site), kHadoopClientAddress.key,
                       kMaxHadoopClientConnections),
        masters(kMasterAddress.to_bind(site), kMasterAddress.key, kMaxMasterConnections),
        tracker(kTrackerAddress.to_bind(site), kTrackerAddress.key, kMaxAgentConnections),
        hadoop_admin(kHadoopAdminAddress.to_bind(site), kHadoopAdminAddress.key,
                     kMaxAdminConnections) {}

  const size_t io_threads;
  const TrustedNetworks trusted;
  const std::shared_ptr<LinkTls> tls;
  const WebGuard web_guard;
  UserGroups groups;
  Listener clients;
  Listener agents;
  Listener web;
  Listener hadoop_clients;
  Listener masters;
  Listener tracker;
  Listener hadoop_admin;
};

class Gateway::Serving {
 public:
  Serving(Bound& bound, Host& host, FrontDoor& door)
      : bound_(bound),
        reply_ports_(host),
        calls_(door, reply_ports_, bound.groups),
        clients_(calls_),
        agents_(host, bound.tls),
        web_(calls_, reply_ports_, bound.web_guard),
        hadoop_clients_(hadoop::client_protocols(calls_)),
        masters_(hadoop::master_protocols(calls_), hadoop::master_passwords(calls_)),
        tracker_(tracker_protocols(calls_)),
        hadoop_admin_(hadoop::admin_protocols(calls_, bound.groups)),
        launcher_(host, door.environment()),
        readers_thread_(1, [this](kj::AsyncIoContext& io) { return accept_readers(io); }),
        threads_(bound.io_threads, [this](kj::AsyncIoContext& io) { return accept_all(io); }) {
    agents_.lead({door.environment().cluster_id, door.environment().epoch},
                 [&door](std::string_view node) { return door.node(node); });
  }

 private:
  kj::Promise<void> accept_all(kj::AsyncIoContext& io) {
    kj::Timer& timer = io.provider->getTimer();
    const auto for_the_trusted = [&](auto& service) {
      return [this, &service, &timer](auto stream, const std::string& peer) {
        return service.serve(kj::mv(stream), timer, peer, bound_.trusted.refusal(peer));
      };
    };
    return bound_.clients.accept(io, for_the_trusted(clients_))
        .exclusiveJoin(bound_.agents.accept(io, for_the_trusted(agents_)))
        .exclusiveJoin(bound_.masters.accept(io, for_the_trusted(masters_)))
        .exclusiveJoin(bound_.tracker.accept(io, for_the_trusted(tracker_)))
        .exclusiveJoin(bound_.hadoop_admin.accept(io, for_the_trusted(hadoop_admin_)));
  }

  // On a thread of their own, so that no heartbeat waits while a long list is written.
  kj::Promise<void> accept_readers(kj::AsyncIoContext& io) {
    auto web = bound_.web.accept(io, [this, &io](auto stream, const std::string& peer) {
      return web_.serve(kj::mv(stream), io, peer);
    });
    return web.exclusiveJoin(
        bound_.hadoop_clients.accept(io, [this, &io](auto stream, const std::string& peer) {
          return hadoop_clients_.serve(kj::mv(stream), io.provider->getTimer(), peer,
                                       bound_.trusted.refusal(peer));
        }));
  }

  Bound& bound_;
  ReplyPorts reply_ports_;
  ManagerCalls calls_;
  ClientService clients_;
  LinkServer agents_;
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

void Gateway::serve(Host& host, FrontDoor& door) {
  serving_ = std::make_unique<Serving>(*bound_, host, door);
}

void Gateway::stop() { serving_.reset(); }

}  // namespace heddle
