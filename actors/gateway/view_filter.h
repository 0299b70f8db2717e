#pragma once

#include "actors/manager/cluster_settings.h"
#include "messages/internal/queries.capnp.h"
#include "messages/message.h"
#include "messages/public/client.capnp.h"
#include "policies/admission/access.h"

namespace heddle {

// Removes from the manager's answers what applications' view ACLs hide from one user. As in YARN,
// everyone sees an application's id, name, user, queue, type, tags, priority, times and state.
class ViewFilter {
 public:
  ViewFilter(std::shared_ptr<const ClusterSettings> settings, User user)
      : settings_(std::move(settings)), user_(std::move(user)) {}

  // Whether view ACLs, where they are enabled, apply to the answer to this request.
  static bool concerns(const Message& request);

  // Whether lists leave out the applications that a user may not view.
  static bool shortens_lists(const ClusterSettings& settings);

  // The wire::Reply as this user may see it.
  Message seen(const Message& reply) const;
  // A page's order and length must not tell what is hidden. Where they could, the metrics actor is
  // asked for all that match, and page_seen() selects from what is visible.
  Message query_to_ask(const Message& query) const;
  Message page_seen(wire::Query::Reader query, wire::Findings::Reader found) const;

 private:
  using Summaries = capnp::List<wire::ApplicationSummary>;
  using Events = capnp::List<wire::Event>;

  bool can_page_first(wire::Query::Reader query) const;
  bool may_view(wire::ApplicationSummary::Reader application) const;
  std::vector<wire::ApplicationSummary::Reader> listed(Summaries::Reader all) const;
  std::vector<wire::Event::Reader> listed(Events::Reader all) const;
  void write(std::span<const wire::ApplicationSummary::Reader> applications,
             Summaries::Builder out) const;
  static void write(std::span<const wire::Event::Reader> events, Events::Builder out);
  void write_hidden(wire::ApplicationReport::Reader report,
                    wire::ApplicationReport::Builder out) const;

  const std::shared_ptr<const ClusterSettings> settings_;
  const User user_;
};

}  // namespace heddle
