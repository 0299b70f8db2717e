#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "messages/application_states.h"
#include "messages/public/client.capnp.h"
#include "policies/config/files/properties.h"
#include "policies/model/ids.h"

// What YARN calls things, in its RPC and in its REST API alike.
namespace heddle::hadoop {

// "RUNNING", for any of client.capnp's states.
std::string yarn_name(wire::ApplicationState state);
std::string yarn_name(wire::FinalStatus status);
std::string yarn_name(wire::AttemptState state);
std::string yarn_name(wire::NodeState state);
std::string yarn_name(wire::QueueState state);

// "SPARK", or "HEDDLE" for a job of tasks.
std::string_view type_of(wire::ApplicationSummary::Reader summary);

// The attempt number in a container's id. A job of tasks has no attempts, and shows 1.
inline uint32_t attempt_of(wire::ContainerReport::Reader container) {
  return std::max(container.getAttempt(), 1U);
}
inline uint32_t last_attempt_of(wire::ApplicationSummary::Reader summary) {
  return std::max(summary.getAttempt().getNumber(), 1U);
}
inline bool is_live(wire::ApplicationSummary::Reader summary) { return !has_ended(summary); }
// Whether `path` is the queue `ancestor`, or lies under it.
bool lies_within(std::string_view path, std::string_view ancestor);
// Whether a listing of the queue `name` includes this application. `name` is a path, or the end of
// one.
bool answers_to_queue(wire::ApplicationSummary::Reader summary, const std::string& name);

// "http://HOST:PORT", of the proxy through which applications' own pages are reached.
std::string proxy_origin(const Properties& site);
// "http://HOST:PORT/proxy/APP/"
std::string proxy_url(std::string_view origin, ApplicationId application);

// "2030-01-31T09:30:00.000+0000", or "UNLIMITED" for 0.
std::string deadline_text(int64_t micros);
// Calls refuse() for a time that is malformed.
int64_t parse_deadline(const std::string& text);

}  // namespace heddle::hadoop
