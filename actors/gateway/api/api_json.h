#pragma once

#include "actors/gateway/web_calls.h"
#include "actors/net/http/json_writer.h"
#include "messages/internal/queries.capnp.h"

namespace heddle::api {

// A JsonWriter that also writes the kinds of value that the routes of /api/v1 share.
class Writer : public JsonWriter {
 public:
  using Amounts = capnp::List<wire::Amount>::Reader;

  explicit Writer(const WebCalls& calls) : settings_(calls.environment().settings()) {}

  const ResourceTypes& types() const { return settings_->plan().types; }

  // Every declared type, zeros included.
  Writer& amounts(std::string_view key, Amounts values);
  Writer& measured(int64_t memory_mb, int64_t millivcores);
  Writer& preempted(std::string_view key, wire::Preempted::Reader totals);
  // In milliseconds; null for 0.
  Writer& time(std::string_view key, int64_t micros);
  Writer& text_or_null(std::string_view key, std::string_view value);

 private:
  std::shared_ptr<const ClusterSettings> settings_;
};

using WriteFindings = std::function<void(Writer&, wire::Findings::Reader)>;

// Sends a query to the metrics actor, and answers with the JSON that `write` makes of the result.
WebAnswer answer_from_views(WebCalls& calls, const WebRequest& request,
                            const std::function<void(wire::Query::Builder)>& fill,
                            WriteFindings write);

}  // namespace heddle::api
