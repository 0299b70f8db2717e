#include "actors/agent/services/status_server.h"

#include "actors/agent/configuration/agent_configuration.h"
#include "actors/agent/services/agent_exposition.h"
#include "actors/net/http/http_server.h"
#include "actors/net/reply_ports.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/listener.h"
#include "actors/security/simple/web_authenticator.h"
#include "messages/internal/agent_status.capnp.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/agent_keys.h"
#include "policies/config/keys/daemon_keys.h"

namespace heddle {
namespace {

constexpr int kMaxStatusConnections = 256;
constexpr Duration kAgentAnswersWithin = std::chrono::seconds(3);

WebReply liveness_reply(const Message& status) {
  return status ? web_reply(200, kPlainText, "ok\n")
                : web_reply(503, kPlainText, "The agent's actor does not answer.\n");
}

WebReply readiness_reply(const Message& answer) {
  if (!answer) return liveness_reply(answer);
  const auto status = answer.as<wire::AgentStatus>();
  if (status.getHealthReport().size() != 0) {
    return web_reply(503, kPlainText, std::string(view(status.getHealthReport())) + '\n');
  }
  return status.getRegistered()
             ? web_reply(200, kPlainText, "ok\n")
             : web_reply(503, kPlainText, "The agent is not registered with a manager.\n");
}

}  // namespace

struct StatusServer::Parts {
  Parts(const Properties& site, AgentWebAddress web)
      : address(std::move(web)),
        authenticator(TrustedNetworks(site.get(keys::kTrustedNetworks)), static_web_user(site)),
        guard(site, {address.host}),
        listener(address.bound, keys::kNodeWebAddress, kMaxStatusConnections) {}

  // `reply` gets a wire::AgentStatus, or null if none comes in time.
  void add_route(const char* path, const Address& agent,
                 std::function<WebReply(const Message&)> reply) {
    router.add("GET", path, [this, agent, reply = std::move(reply)](const WebRequest& request) {
      ReplyPorts::Opened port = ports->open();
      ports->host().post(port.address, agent, Message::make<wire::GetAgentStatus>());
      return port.reply
          .exclusiveJoin(
              request.timer().afterDelay(to_kj(kAgentAnswersWithin)).then([] { return Message(); }))
          .then([&reply](const Message& status) { return reply(status); });
    });
  }

  const AgentWebAddress address;
  const WebAuthenticator authenticator;
  const WebGuard guard;
  Listener listener;
  Router router;
  HttpServer server{router, guard, authenticator};
  std::optional<ReplyPorts> ports;
  // Last, so that it stops before the fields that it uses are destroyed.
  std::optional<IoThreads> thread;
};

StatusServer::StatusServer(const Properties& site, const AgentWebAddress& address)
    : parts_(std::make_unique<Parts>(site, address)) {}

StatusServer::~StatusServer() = default;

std::string StatusServer::address() const {
  return Endpoint{parts_->address.host, parts_->listener.endpoint().port}.to_string();
}

void StatusServer::serve(Host& host, const AgentSettings& agent, const MachineMetrics& machine) {
  parts_->ports.emplace(host);
  const Address actor(ActorKind::agent, agent.name);
  parts_->add_route("/healthz", actor, liveness_reply);
  parts_->add_route("/readyz", actor, readiness_reply);
  parts_->add_route("/metrics", actor, [&agent, &machine](const Message& status) {
    return web_reply(200, kMetricsText, agent_exposition(agent.version, machine, status));
  });
  // Spark's pages and YARN's reports link to a NodeManager's logs here.
  parts_->router.add("GET", "/**", [](const WebRequest&) -> WebAnswer {
    return web_reply(404, kPlainText,
                     "An agent serves only /metrics, /healthz and /readyz. Read logs on the "
                     "manager's pages, or with `heddle logs`.\n");
  });
  parts_->thread.emplace(1, [this](kj::AsyncIoContext& io) {
    return parts_->listener.accept(io, [this, &io](auto stream, const std::string& peer) {
      return parts_->server.serve(kj::mv(stream), io, peer);
    });
  });
}

void StatusServer::stop() { parts_->thread.reset(); }

}  // namespace heddle
