#pragma once

#include "policies/scheduler/preemption/preemption_round.h"

// Which leaf may preempt from which, in one partition. Both rounds and `heddle why` use these
// rules.
namespace heddle::engine {

// How far preemption may go when a share is not a whole number of containers. A round tries these
// in order.
enum class Reach {
  within_share,  // The container fits in what its leaf is due.
  // The container takes its leaf past its due, and the victims' queues keep their own dues.
  past_share,
  // The leaf or an ancestor is owed the container, and a victim's queue may end less
  // than a container below its floor.
  below_floors,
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
  // Also starts or stops the starvation timeouts of the FairScheduler's queues.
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
  // Lifts the limit on how much may be under notice at once, to see what later rounds could do.
  void ignore_pace();
  // Whether propose() would succeed. Leaves no proposal behind.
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

  // For one parent: how far each of its children is above its floor, in rising order, and the
  // running sums of those shares.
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
  // The vectors below are indexed by position in the tree.
  std::vector<Resources> dues_;
  std::vector<Limits> limits_;
  std::vector<double> allowances_;  // The share of the partition that may be under notice at once.
  std::vector<Resources> given_;
  std::vector<Fractions> fractions_;
  std::vector<bool> has_candidates_;  // Whether the search has a candidate at or below the queue.
};

}  // namespace heddle::engine
