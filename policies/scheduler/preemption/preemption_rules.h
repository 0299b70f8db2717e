#pragma once

#include "policies/scheduler/preemption/preemption_round.h"

// Which leaf may preempt from which, in one partition. Rounds and `why` both ask it.
namespace heddle::engine {

// Containers do not divide as shares do. A round tries these in order.
enum class Reach {
  within_share,  // The container fits what its leaf is due.
  past_share,    // Its leaf is due less than the container, and the victims keep their own dues.
  below_floors,  // A queue above it is owed the container, and the victims spare only fractions.
};
inline constexpr std::array kReaches{Reach::within_share, Reach::past_share, Reach::below_floors};

// The right of one container of an ask to preempt.
struct Warrant {
  Reach reach = Reach::within_share;
  Grounds grounds = Grounds::queue_guarantee;
  const QueueAccount* for_parent = nullptr;  // Set if it rests on that queue's minimum share.
};

class QueueRules {
 public:
  // Takes note of which of the FairScheduler's queues starve.
  QueueRules(Round& round, const Partition& partition);

  QueueAccount& account_at(size_t position) const;
  const Resources& due_of(const QueueAccount& queue) const { return dues_[queue.queue->position]; }
  // Whether the leaf may preempt for anything.
  bool is_starved(const QueueAccount& leaf) const;
  std::optional<Warrant> warrant_for(const Demand& demand, Reach reach) const;
  // Whether one more container would leave the queue within its floor.
  bool is_owed(const QueueAccount& queue, const Demand& demand) const;
  // Whether the leaf is so little above its guarantee that it is left alone.
  bool is_ignored(const QueueAccount& leaf) const;

  // Adds a proposal for one more container of the ask to the round, if it can.
  bool propose(Demand& demand, Reach reach);
  // From now on, as if no victim were under notice.
  void ignore_pace();
  // Whether it could, but with nothing changed.
  bool could_propose(Demand& demand, Reach reach);

 private:
  // A queue may preempt up to `first` for its guarantee or minimum share, and up to `last` in all.
  struct Limits {
    Resources first;
    Resources last;
  };
  Limits limits_after_timeouts(QueueAccount& queue);
  const QueueAccount* starved_parent_of(const QueueAccount& leaf) const;
  void set_allowances();
  void set_fractions();

  bool is_available(const Allocation& container, Reach reach) const;
  bool has_surplus(const Allocation& container, const Demand& demand, Grounds grounds) const;
  bool keeps_dues(const Allocation& container, const Demand& demand) const;
  bool fractions_add_up(const Allocation& container, const Demand& demand) const;
  const QueueAccount& first_at_its_due(const Demand& demand) const;
  bool may_take(const Allocation& container, const Demand& demand, const Warrant& warrant) const;
  bool may_claim(const Node& node, Reach reach) const;
  bool search_for(Demand& demand, const Warrant& warrant);
  VictimSearch& search_at(Reach reach);

  // The children of one queue that are above their floors: by how much, least first, and the sums.
  struct Fractions {
    std::vector<double> shares;
    std::vector<double> sums;
  };

  Round& round_;
  const Cluster& cluster_;
  const Partition& partition_;
  bool is_fair_;
  bool paced_ = true;
  std::optional<VictimSearch> search_;
  std::optional<Reach> search_reach_;
  // By position.
  std::vector<Resources> dues_;
  std::vector<Limits> limits_;
  std::vector<double> allowances_;  // The share of the partition that may be under notice at once.
  std::vector<Resources> given_;
  std::vector<Fractions> fractions_;
  std::vector<bool> has_candidates_;  // Of the search, at or below that queue.
};

}  // namespace heddle::engine
