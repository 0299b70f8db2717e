#include "actors/gateway/live_queues.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/web_calls.h"
#include "actors/gateway/yarn_rest/scheduler_json.h"
#include "actors/net/http/json_writer.h"
#include "messages/node_states.h"

namespace heddle {
namespace {

WebAnswer scheduler_info(WebCalls& calls, const WebRequest& request) {
  return calls.ask_overview(request, [&calls](const Message& reply) {
    const auto overview = reply.as<wire::Overview>();
    const hadoop::LiveQueues queues(calls.settings(), overview.getQueues());
    Resources size;
    std::optional<Resources> largest_node;
    for (const auto node : overview.getNodes()) {
      if (has_left(node)) continue;
      const Resources capacity = queues.dense(node.getCapacity());
      size += capacity;
      largest_node = max_each(largest_node.value_or(Resources()), capacity);
    }
    JsonWriter json;
    json.object("scheduler").object("schedulerInfo");
    if (queues.fair()) {
      write_fair_scheduler(json, queues, size, largest_node);
    } else {
      write_capacity_scheduler(json, queues, overview, largest_node);
    }
    return json.reply();
  });
}

}  // namespace

void add_scheduler_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/ws/v1/cluster/scheduler", calls.with(scheduler_info));
}

}  // namespace heddle
