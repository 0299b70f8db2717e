#include "actors/gateway/yarn_rest/application_filter.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "actors/gateway/yarn_reports.h"
#include "actors/gateway/yarn_rest/rest_values.h"
#include "messages/message.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr std::array kYarnFinalStatuses = {"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"};

int64_t number_parameter(const WebRequest& request, const std::string& name, int64_t least,
                         int64_t otherwise) {
  const std::string text = request.parameter(name);
  if (text.empty()) return otherwise;
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least) return number;
  throw WebRefusal{400, fmt::format("{} is '{}'; give a whole number from {}", name, text, least)};
}

std::pair<int64_t, int64_t> span_parameters(const WebRequest& request, const std::string& stem) {
  const int64_t begin = number_parameter(request, stem + "Begin", 0, 0);
  return {begin, number_parameter(request, stem + "End", begin, INT64_MAX)};
}

std::set<std::string> lower_case_items(const WebRequest& request, std::string_view name) {
  std::set<std::string> items;
  for (const std::string& item : request.parameter_list(name)) items.insert(lower_case(item));
  return items;
}

bool is_in_span(int64_t micros, const std::pair<int64_t, int64_t>& span_ms) {
  return to_millis(micros) >= span_ms.first && to_millis(micros) <= span_ms.second;
}

}  // namespace

RestFilter::RestFilter(const WebRequest& request)
    : final_status(request.parameter("finalStatus")),
      user(request.parameter("user")),
      queue(request.parameter("queue")),
      name(request.parameter("name")),
      types(lower_case_items(request, "applicationTypes")),
      tags(lower_case_items(request, "applicationTags")),
      started_ms(span_parameters(request, "startedTime")),
      finished_ms(span_parameters(request, "finishedTime")),
      limit(number_parameter(request, "limit", 1, INT64_MAX)) {
  for (const char* parameter : {"state", "states"}) {
    for (const std::string& state : request.parameter_list(parameter)) {
      states.insert(one_of(kYarnApplicationStates, state, parameter));
    }
  }
  if (final_status.empty()) return;
  final_status = one_of(kYarnFinalStatuses, final_status, "finalStatus", kIllegalArgument);
}

bool RestFilter::passes(wire::ApplicationSummary::Reader application) const {
  bool tagged = tags.empty();
  for (const auto tag : application.getTags()) tagged |= tags.contains(lower_case(view(tag)));
  return tagged && (states.empty() || states.contains(hadoop::yarn_name(application.getState()))) &&
         (final_status.empty() ||
          final_status == hadoop::yarn_name(application.getFinalStatus())) &&
         (user.empty() || user == view(application.getUser())) &&
         (queue.empty() || hadoop::answers_to_queue(application, queue)) &&
         (name.empty() || name == view(application.getName())) &&
         (types.empty() || types.contains(lower_case(hadoop::type_of(application)))) &&
         is_in_span(application.getSubmittedAt(), started_ms) &&
         is_in_span(application.getFinishedAt(), finished_ms);
}

}  // namespace heddle
