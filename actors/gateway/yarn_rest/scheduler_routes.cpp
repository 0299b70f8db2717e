#include "actors/gateway/live_queues.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/view_queries.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_rest/scheduler_json.h"
#include "actors/net/http/json_writer.h"
#include "messages/internal/metrics.capnp.h"

namespace heddle {
namespace {

WebReply scheduler_reply(const hadoop::LiveQueues& queues, wire::Overview::Reader overview) {
  std::optional<Resources> largest_node;
  if (overview.hasLargestNode()) largest_node = queues.dense(overview.getLargestNode());
  JsonWriter json;
  json.object("scheduler").object("schedulerInfo");
  if (queues.fair()) {
    write_fair_scheduler(json, queues, queues.dense(overview.getCapacity()), largest_node);
  } else {
    write_capacity_scheduler(json, queues, overview, largest_node);
  }
  return json.reply();
}

WebAnswer scheduler_info(WebCalls& calls, const WebRequest& request) {
  return calls.ask_views(request, queues_request(), [&calls, &request](const Message& listed) {
    return calls.ask_views(request, Message::make<wire::OverviewWanted>(),
                           [queues = calls.queues_in(listed)](const Message& overview) {
                             return scheduler_reply(*queues, overview.as<wire::Overview>());
                           });
  });
}

}  // namespace

void add_scheduler_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/ws/v1/cluster/scheduler", calls.with(scheduler_info));
}

}  // namespace heddle
