#include "actors/gateway/application_filter.h"

#include <algorithm>
#include <vector>

#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/yarn_reports.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/queries.capnp.h"
#include "policies/model/setting_text.h"

namespace heddle::hadoop {
namespace {

using QueryBuilder = wire::ApplicationQuery::Builder;

// Of YARN's states, those that Heddle never has are left out.
template <class State>
void write_states(const ApplicationFilter::Names& wanted, QueryBuilder out,
                  typename capnp::List<State>::Builder (QueryBuilder::*init)(unsigned)) {
  if (wanted.empty()) return;
  std::vector<State> states;
  for (size_t state = 0; state < state_names<State>().size(); ++state) {
    if (wanted.contains(state_names<State>()[state])) states.push_back(static_cast<State>(state));
  }
  auto list = (out.*init)(states.size());
  for (unsigned i = 0; i < list.size(); ++i) list.set(i, states[i]);
}

void write_names(const ApplicationFilter::Names& wanted, QueryBuilder out,
                 capnp::List<capnp::Text>::Builder (QueryBuilder::*init)(unsigned)) {
  if (wanted.empty()) return;
  to_wire(std::vector(wanted.begin(), wanted.end()), (out.*init)(wanted.size()));
}

void write_span(ApplicationFilter::Span span, wire::ApplicationQuery::Span::Builder out) {
  out.setFromMillis(span.from_ms);
  out.setUntilMillis(span.until_ms);
}

}  // namespace

Message ApplicationFilter::query(int64_t limit) const {
  return Message::make<wire::ApplicationQuery>([&](QueryBuilder out) {
    write_states<wire::ApplicationState>(states, out, &QueryBuilder::initStates);
    write_states<wire::FinalStatus>(final_statuses, out, &QueryBuilder::initFinalStatuses);
    write_names(users, out, &QueryBuilder::initUsers);
    write_names(names, out, &QueryBuilder::initNames);
    write_names(queues, out, &QueryBuilder::initQueues);
    write_names(types, out, &QueryBuilder::initTypes);
    out.setWithJobs(types.contains(lower_case(kJobType)));
    write_names(tags, out, &QueryBuilder::initTags);
    write_span(started, out.initSubmitted());
    write_span(finished, out.initFinished());
    out.setLimit(std::clamp<int64_t>(limit, 0, UINT32_MAX));
  });
}

}  // namespace heddle::hadoop
