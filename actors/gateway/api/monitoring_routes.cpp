#include "actors/gateway/routes.h"
#include "actors/gateway/web_calls.h"
#include "actors/metrics/exposition.h"
#include "messages/internal/metrics.capnp.h"
#include "messages/internal/queries.capnp.h"
#include "messages/message.h"

namespace heddle {
namespace {

// Well inside Prometheus's default scrape timeout of 10 seconds.
constexpr Duration kViewsWithin = std::chrono::seconds(3);

WebAnswer scrape(WebCalls& calls, const WebRequest& request) {
  Host& host = calls.host();
  return calls.ask_metrics(
      request, Message::make<wire::Scrape>(), kViewsWithin, [&host](const Message& reply) {
        const auto depth = [&](ActorKind kind) { return host.mailbox_depth(kind); };
        return web_reply(200, kMetricsText,
                         reply ? std::string(view(reply.as<wire::Exposition>().getText()))
                               : exposition(depth, nullptr, host.now()));
      });
}

// The views answer once the scheduler and the store have reported to them.
WebAnswer readiness(WebCalls& calls, const WebRequest& request) {
  const auto least = Message::make<wire::Query>([](auto query) { query.initEvents(); });
  return calls.ask_metrics(request, least, kViewsWithin, [](const Message& reply) {
    return reply ? web_reply(200, kPlainText, "ready\n")
                 : web_reply(503, kPlainText, "the manager's views are not ready\n");
  });
}

}  // namespace

void add_monitoring_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/metrics", calls.with(scrape));
  router.add("GET", "/healthz",
             [](const WebRequest&) { return web_reply(200, kPlainText, "ok\n"); });
  router.add("GET", "/readyz", calls.with(readiness));
}

}  // namespace heddle
