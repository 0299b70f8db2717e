#include "actors/gateway/yarn_reports.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <capnp/schema.h>
#include <fmt/core.h>

#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/manager_address.h"
#include "actors/runtime/machine_name.h"
#include "messages/message.h"
#include "policies/model/setting_text.h"

namespace heddle::hadoop {
namespace {

constexpr const char* kDeadlineFormat = "%Y-%m-%dT%H:%M:%E3S%z";

// The schema gives each state YARN's name.
template <class State>
std::string name_in_capitals(State state) {
  const auto all = capnp::Schema::from<State>().getEnumerants();
  return absl::AsciiStrToUpper(all[static_cast<unsigned>(state)].getProto().getName().cStr());
}

}  // namespace

std::string yarn_name(wire::ApplicationState state) { return name_in_capitals(state); }
std::string yarn_name(wire::FinalStatus status) { return name_in_capitals(status); }
std::string yarn_name(wire::AttemptState state) { return name_in_capitals(state); }
std::string yarn_name(wire::NodeState state) { return name_in_capitals(state); }
std::string yarn_name(wire::QueueState state) { return name_in_capitals(state); }

std::string_view type_of(wire::ApplicationSummary::Reader summary) {
  return summary.hasType() ? view(summary.getType()) : "HEDDLE";
}

bool lies_within(std::string_view path, std::string_view ancestor) {
  return path.starts_with(ancestor) && (path == ancestor || path[ancestor.size()] == '.');
}

bool answers_to_queue(wire::ApplicationSummary::Reader summary, const std::string& name) {
  const std::string_view queue = view(summary.getQueue());
  // As in YARN, a parent stands for the live applications under it.
  const bool under = lies_within(queue, name) || queue.find("." + name + ".") != queue.npos;
  return queue == name || queue.ends_with("." + name) || (under && is_live(summary));
}

std::string proxy_origin(const Properties& site) {
  // Masters let in only the proxy that their own configuration names.
  constexpr ManagerAddress kSeparateProxy{"yarn.web-proxy.address", 9099};
  Endpoint proxy = (site.text(kSeparateProxy.key) ? kSeparateProxy : kWebAddress).to_reach(site);
  if (proxy.host == "0.0.0.0" || proxy.host == "::") proxy.host = machine_name();
  return "http://" + proxy.to_string();
}

std::string proxy_url(std::string_view origin, ApplicationId application) {
  return fmt::format("{}/proxy/{}/", origin, to_string(application));
}

std::string deadline_text(int64_t micros) {
  if (micros == 0) return "UNLIMITED";
  return absl::FormatTime(kDeadlineFormat, absl::FromUnixMicros(micros), absl::UTCTimeZone());
}

int64_t parse_deadline(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(kDeadlineFormat, text, &time, nullptr)) {
    refuse(errors::kYarn,
           fmt::format("{} is not a time like 2030-01-31T09:30:00.000+0000", in_quotes(text)));
  }
  return absl::ToUnixMicros(time);
}

}  // namespace heddle::hadoop
