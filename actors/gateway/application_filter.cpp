#include "actors/gateway/application_filter.h"

#include <algorithm>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/yarn_reports.h"
#include "actors/net/rpc/records.h"
#include "messages/application_states.h"
#include "messages/message.h"
#include "policies/admission/queue_mapping.h"
#include "policies/model/setting_text.h"

namespace heddle::hadoop {
namespace {

bool is_listed_under(wire::ApplicationSummary::Reader application, const std::string& name) {
  const std::string_view queue = view(application.getQueue());
  // As in YARN, a parent stands for the live applications under it.
  const bool under = lies_within(queue, name) || queue.find("." + name + ".") != queue.npos;
  return queue == name || queue.ends_with("." + name) || (under && !has_ended(application));
}

}  // namespace

bool ApplicationFilter::passes(wire::ApplicationSummary::Reader application) const {
  const auto allows = [](const Names& wanted, std::string_view value) {
    return wanted.empty() || wanted.contains(value);
  };
  const auto covers = [](const Span& span, int64_t micros) {
    return to_millis(micros) >= span.from_ms && to_millis(micros) <= span.until_ms;
  };
  const auto in_queue = [&](const std::string& name) { return is_listed_under(application, name); };
  bool tagged = tags.empty();
  for (const auto tag : application.getTags()) tagged |= tags.contains(view(tag));
  return tagged && allows(states, state_name(application.getState())) &&
         allows(final_statuses, state_name(application.getFinalStatus())) &&
         allows(users, view(application.getUser())) && allows(names, view(application.getName())) &&
         allows(types, lower_case(type_of(application))) &&
         (queues.empty() || std::ranges::any_of(queues, in_queue)) &&
         covers(started, application.getSubmittedAt()) &&
         covers(finished, application.getFinishedAt());
}

}  // namespace heddle::hadoop
