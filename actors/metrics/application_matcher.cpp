#include "actors/metrics/application_matcher.h"

#include <algorithm>

#include "messages/application_states.h"
#include "messages/message.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

using NameSet = std::optional<std::set<std::string_view>>;

NameSet names_in(bool given, capnp::List<capnp::Text>::Reader list) {
  if (!given) return std::nullopt;
  std::set<std::string_view> names;
  for (const auto name : list) names.insert(view(name));
  return names;
}

bool is_among(const NameSet& wanted, std::string_view name) {
  return !wanted || wanted->contains(name);
}

template <class State>
bool is_among(typename capnp::List<State>::Reader wanted, State state) {
  for (unsigned i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == state) return true;
  }
  return false;
}

bool covers(wire::ApplicationQuery::Span::Reader span, int64_t micros) {
  return micros / 1000 >= span.getFromMillis() && micros / 1000 <= span.getUntilMillis();
}

}  // namespace

ApplicationMatcher::ApplicationMatcher(wire::ApplicationQuery::Reader query)
    : query_(query),
      users_(names_in(query.hasUsers(), query.getUsers())),
      names_(names_in(query.hasNames(), query.getNames())),
      types_(names_in(query.hasTypes(), query.getTypes())),
      tags_(names_in(query.hasTags(), query.getTags())) {
  for (const auto queue : query.getQueues()) {
    dotted_queues_.push_back("." + std::string(view(queue)) + ".");
  }
}

bool ApplicationMatcher::matches(wire::ApplicationSummary::Reader application) const {
  return (!query_.hasStates() || is_among(query_.getStates(), application.getState())) &&
         (!query_.hasFinalStatuses() ||
          is_among(query_.getFinalStatuses(), application.getFinalStatus())) &&
         covers(query_.getSubmitted(), application.getSubmittedAt()) &&
         covers(query_.getFinished(), application.getFinishedAt()) &&
         is_among(users_, view(application.getUser())) &&
         is_among(names_, view(application.getName())) && has_type(application) &&
         has_tag(application) && is_in_queue(application);
}

bool ApplicationMatcher::has_tag(wire::ApplicationSummary::Reader application) const {
  if (!tags_) return true;
  for (const auto tag : application.getTags()) {
    if (tags_->contains(view(tag))) return true;
  }
  return false;
}

bool ApplicationMatcher::has_type(wire::ApplicationSummary::Reader application) const {
  if (!types_) return true;
  return application.hasType() ? types_->contains(lower_case(view(application.getType())))
                               : query_.getWithJobs();
}

bool ApplicationMatcher::is_in_queue(wire::ApplicationSummary::Reader application) const {
  if (!query_.hasQueues()) return true;
  const std::string path = "." + std::string(view(application.getQueue())) + ".";
  return std::ranges::any_of(dotted_queues_, [&](const std::string& name) {
    // As in YARN, a parent stands for the live applications under it.
    return has_ended(application) ? path.ends_with(name) : path.find(name) != std::string::npos;
  });
}

}  // namespace heddle
