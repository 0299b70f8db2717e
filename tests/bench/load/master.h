#pragma once

#include <random>

#include "messages/hadoop/master.pb.h"
#include "tests/bench/load/nodes.h"

namespace heddle::load {

// What all the masters share.
struct Stage {
  Loop& loop;
  const Workload& workload;
  Tally& tally;
  Nodes& nodes;
  std::mt19937 random{2162};
  // Reused, which keeps the load cheaper than what it measures.
  pb::Allocate request;
  pb::Allocation reply;
};

// Plays one unmanaged master. Each batch of asks has a request id of its own, so no ask crosses a
// grant, and every grant can be held against what was asked.
class Master {
 public:
  Master(Stage& stage, const ApplicationTerms& terms) : stage_(stage), terms_(terms) {}

  // As the channel's user.
  kj::Promise<void> submit(Channel& client);
  kj::Promise<void> register_once_launched(Channel& client,
                                           kj::Duration pause = 20 * kj::MILLISECONDS);
  // It polls until it has had the wave's containers, or time is up, and they have all ended.
  void begin(const Wave& wave);
  void withdraw_asks() { time_up_ = stage_.loop.now(); }
  const ApplicationTerms& terms() const { return terms_; }

 private:
  struct Batch {
    int left;
    kj::TimePoint sent_at;
  };

  int wanted_now(kj::TimePoint now);
  void add_row(int64_t request_id, int count);
  void poll();
  void take(std::string_view reply);
  void take_grant(const pb::Container& container, kj::TimePoint now);
  void take_end(const pb::ContainerStatus& status);
  void count_held(int change);

  Stage& stage_;
  const ApplicationTerms& terms_;
  int64_t& queue_vcores_ = stage_.tally.vcores_by_queue[terms_.queue];
  pb::ApplicationId id_;
  std::optional<Channel> channel_;
  int32_t response_id_ = 0;
  int64_t next_request_ = 1;
  absl::flat_hash_map<int64_t, Batch> batches_;
  int waiting_ = 0;
  int holding_ = 0;

  int unasked_ = 0;
  bool only_polls_ = false;
  bool asks_ = false;
  double rate_ = 0;
  kj::TimePoint next_arrival_ = kj::origin<kj::TimePoint>();
  kj::TimePoint time_up_ = kj::origin<kj::TimePoint>();
  int polls_since_withdrawal_ = 0;
};

}  // namespace heddle::load
