#include "actors/gateway/standby.h"

#include <fmt/core.h>

#include "actors/gateway/yarn_rest/cluster_info.h"
#include "actors/gateway/yarn_rpc/admin_protocol.h"
#include "actors/metrics/exposition.h"
#include "actors/net/http/web_refusal.h"
#include "messages/hadoop/admin.pb.h"
#include "messages/refusals.h"

namespace heddle {

Standby::Standby(Host& host, UserGroups& groups, const WebGuard& guard)
    : reply_ports_(host),
      calls_(*this, reply_ports_, groups),
      clients_(calls_),
      web_(router_, guard),
      hadoop_(hadoop_protocols(), {}, {}, hadoop::RpcPort::manager),
      masters_(
          {},
          [this](std::string_view) -> std::optional<std::string> {
            hadoop::refuse(hadoop::errors::kStandby, news().sentence);
          },
          {}, hadoop::RpcPort::manager) {
  set_news("it has just started", std::nullopt);
  add_routes();
}

void Standby::set_news(const std::string& reason, std::optional<Endpoint> leader_web) {
  const std::lock_guard lock(mutex_);
  news_ = {"this manager is a standby, as " + reason, std::move(leader_web)};
}

Standby::News Standby::news() const {
  const std::lock_guard lock(mutex_);
  return news_;
}

void Standby::request(const Address& reply_to, const Principal& /*caller*/,
                      const Message& /*request*/) {
  reply_ports_.host().post(reply_to, reply_to,
                           reply_busy(news().sentence, wire::RefusalKind::STANDBY));
}

hadoop::Protocols Standby::hadoop_protocols() {
  using Answer = kj::Promise<std::string>;
  const hadoop::Handler ask_another = [this](const hadoop::Call&) -> Answer {
    return hadoop::remote_failure(hadoop::errors::kStandby, news().sentence);
  };
  const hadoop::Handler status = [](const hadoop::Call&) -> Answer {
    hadoop::pb::ServiceStatus standby;
    standby.set_state(hadoop::pb::ServiceStatus::STANDBY);
    standby.set_ready(true);
    return standby.SerializeAsString();
  };
  const hadoop::Handler healthy = [](const hadoop::Call&) -> Answer { return std::string(); };
  const hadoop::Handler elected_only = [](const hadoop::Call&) -> Answer {
    return hadoop::remote_failure(hadoop::errors::kServiceFailed, hadoop::kLeaderIsElected);
  };
  return {{hadoop::kAnyName, {{hadoop::kAnyName, ask_another}}},
          {hadoop::kHaProtocol,
           {{"getServiceStatus", status},
            {"monitorHealth", healthy},
            {hadoop::kAnyName, elected_only}}}};
}

void Standby::add_routes() {
  router_.add("GET", "/healthz",
              [](const WebRequest&) { return web_reply(200, kPlainText, "ok\n"); });
  for (const auto& [path, status] : {std::pair("/readyz", 503U), {"/isActive", 405U}}) {
    router_.add("GET", path, [this, status = status](const WebRequest&) {
      return web_reply(status, kPlainText, news().sentence + "\n");
    });
  }
  router_.add("GET", "/metrics",
              [](const WebRequest&) { return web_reply(200, kMetricsText, standby_exposition()); });
  for (const char* path : {"/ws/v1/cluster", "/ws/v1/cluster/info"}) {
    router_.add("GET", path, [this](const WebRequest&) {
      return cluster_info_reply({.standby = true, .election = news().sentence});
    });
  }
  for (const char* method : {"GET", "POST", "PUT", "DELETE"}) {
    router_.add(method, "/**",
                [this](const WebRequest& request) { return send_to_leader(request); });
  }
}

WebReply Standby::send_to_leader(const WebRequest& request) const {
  const News latest = news();
  if (!latest.leader_web) {
    WebReply reply = refusal_for(request, {503, latest.sentence});
    reply.headers.insert(reply.headers.end(), {{"Retry-After", "2"}, {"Refresh", "2"}});
    return reply;
  }
  WebReply reply =
      redirect_to(fmt::format("http://{}{}{}{}", latest.leader_web->to_string(), request.path,
                              request.query.empty() ? "" : "?", request.query));
  reply.status = 307;  // The method and the body stay the same.
  return reply;
}

}  // namespace heddle
