#pragma once

#include "actors/gateway/live_queues.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "actors/net/http/json_writer.h"
#include "messages/internal/metrics.capnp.h"

namespace heddle {

// Writes a queue's children under `key`, each in an object of its own that `writer` fills.
template <class QueueWriter>
void write_child_queues(JsonWriter& json, std::string_view key, const QueueSpec& parent,
                        QueueWriter& writer) {
  json.object(key).array("queue");
  for (const size_t child : parent.children) {
    json.object();
    writer.write(child);
    json.end();
  }
  json.end().end();
}

// Each writes its scheduler's schedulerInfo into an open object.
void write_capacity_scheduler(JsonWriter& json, const hadoop::LiveQueues& queues,
                              wire::Overview::Reader overview,
                              const std::optional<Resources>& largest_node);
void write_fair_scheduler(JsonWriter& json, const hadoop::LiveQueues& queues,
                          const Resources& cluster_size,
                          const std::optional<Resources>& largest_node);

}  // namespace heddle
