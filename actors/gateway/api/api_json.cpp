#include "actors/gateway/api/api_json.h"

#include "actors/metrics/selection.h"

namespace heddle::api {

Writer& Writer::amounts(std::string_view key, Amounts values) {
  object(key);
  for (size_t type = 0; type < types().size(); ++type) {
    integer(types().name(type), amount_in(values, types().name(type)));
  }
  end();
  return *this;
}

Writer& Writer::measured(int64_t memory_mb, int64_t millivcores) {
  object("measured").integer(kMemoryName, memory_mb);
  decimal(kVcoresName, static_cast<double>(millivcores) / 1000).end();
  return *this;
}

Writer& Writer::preempted(std::string_view key, wire::Preempted::Reader totals) {
  object(key);
  amounts("resources", totals.getResources());
  amounts("resource_seconds", totals.getResourceSeconds());
  integer("master_containers", totals.getMasterContainers());
  integer("other_containers", totals.getOtherContainers()).end();
  return *this;
}

Writer& Writer::time(std::string_view key, int64_t micros) {
  micros == 0 ? null(key) : integer(key, micros / 1000);
  return *this;
}

Writer& Writer::text_or_null(std::string_view key, std::string_view value) {
  value.empty() ? null(key) : text(key, value);
  return *this;
}

WebAnswer answer_from_views(WebCalls& calls, const WebRequest& request,
                            const std::function<void(wire::Query::Builder)>& fill,
                            WriteFindings write) {
  return calls.ask_views(request, Message::make<wire::Query>(fill),
                         [&calls, write = std::move(write)](const Message& reply) {
                           Writer json(calls);
                           write(json, reply.as<wire::Findings>());
                           return json.reply();
                         });
}

}  // namespace heddle::api
