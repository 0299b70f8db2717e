#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "actors/metrics/node_sums.h"
#include "messages/internal/metrics.capnp.h"
#include "messages/internal/views.capnp.h"
#include "messages/message.h"
#include "policies/model/ids.h"

namespace heddle {

inline constexpr size_t kApplicationStateCount =
    static_cast<size_t>(wire::ApplicationState::KILLED) + 1;

// The latest copy of one published struct.
template <class Body>
class View {
 public:
  typename Body::Reader get() const { return message_.as<Body>(); }
  explicit operator bool() const { return static_cast<bool>(message_); }

  void set(typename Body::Reader body) { message_ = Message::copy_of(body); }
  // Ignores what is older than the copy held.
  void update(uint64_t sequence, typename Body::Reader body) {
    if (message_ && sequence < sequence_) return;
    sequence_ = sequence;
    set(body);
  }

 private:
  uint64_t sequence_ = 0;
  Message message_;
};

// A queue comes right before its descendants: root.a, root.a.x, root.a-b.
struct TreeOrder {
  bool operator()(const std::string& left, const std::string& right) const;
};

// What the manager's actors have published, in the order in which lists show it.
struct ClusterViews {
  static constexpr size_t kEventsKept = 1000;

  void apply(std::string_view publisher, wire::Publication::Reader publication);
  void apply(wire::History::Reader history);
  void add_event(const Message& event);
  // For applications, queues, nodes and events.
  void answer(wire::Request::Reader request, wire::Reply::Builder reply) const;
  void write(wire::Overview::Builder overview) const;
  void write_users(const std::function<capnp::List<wire::UserUse>::Builder(unsigned)>& init) const;

  std::map<ApplicationId, View<wire::ApplicationSummary>> applications;
  int64_t live_applications = 0;  // How many of `applications` have not ended.
  std::map<std::string, View<wire::NodeReport>> nodes;
  NodeSums node_sums;
  std::map<std::string, View<wire::QueueReport>, TreeOrder> queues;
  // By queue, then reason.
  std::map<std::string, std::map<std::string, View<wire::PreemptionTotal>>> preemption;
  View<wire::Histogram> pass_seconds;
  View<wire::Histogram> grant_wait_seconds;
  uint64_t audits = 0;
  uint64_t audit_failures = 0;
  std::map<std::string, View<wire::FaultFigures>> faults;  // By kind.
  std::deque<Message> events;
  std::map<std::string, uint64_t> event_counts;

 private:
  Message with_audience(wire::Event::Reader event) const;
  void count(const View<wire::ApplicationSummary>& application, int64_t sign);
  void apply(uint64_t sequence, wire::ApplicationSummary::Reader application);
  void apply(uint64_t sequence, wire::NodeReport::Reader node);
  void apply(wire::SchedulerFigures::Reader figures);

  uint64_t scheduler_sequence_ = 0;
  // By wire::ApplicationState.
  std::array<int64_t, kApplicationStateCount> dropped_counts_{};
  // Applications erased from the history, so that a late publication does not bring one back.
  std::set<ApplicationId> recently_dropped_;
};

}  // namespace heddle
