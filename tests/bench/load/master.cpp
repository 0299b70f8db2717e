#include "tests/bench/load/master.h"

#include <fmt/core.h>

#include "messages/hadoop/client.pb.h"

namespace heddle::load {
namespace {

constexpr kj::Duration kLongestPause = 2 * kj::SECONDS;
constexpr int32_t kPreemptedStatus = -102;
// The withdrawal, and one more to collect what was granted as it went.
constexpr int kLastPolls = 2;

kj::Duration span_of(double seconds) {
  return static_cast<int64_t>(seconds * 1e6) * kj::MICROSECONDS;
}

}  // namespace

kj::Promise<void> Master::submit(Channel& client) {
  return client.ask<pb::NewApplication>("getNewApplication", pb::Submit())
      .then([this, &client](const pb::NewApplication& given) {
        id_ = given.id();
        pb::Submit request;
        pb::Submission& submission = *request.mutable_submission();
        *submission.mutable_id() = id_;
        submission.set_name("load");
        submission.set_queue(terms_.queue);
        submission.set_unmanaged(true);
        submission.mutable_master();
        return client.ask<pb::Submit>("submitApplication", request).ignoreResult();
      });
}

kj::Promise<void> Master::register_once_launched(Channel& client, kj::Duration pause) {
  pb::AboutApplication request;
  *request.mutable_id() = id_;
  return client.ask<pb::ApplicationReports>("getApplicationReport", request)
      .then([this, &client, pause](const pb::ApplicationReports& reply) {
        const pb::ApplicationReport& report = reply.reports(0);
        if (report.state() > pb::APPLICATION_RUNNING) fail("refused: " + report.diagnostics());
        if (!report.has_master_token()) {
          return stage_.loop.pause(pause).then([this, &client, pause] {
            return register_once_launched(client, std::min(2 * pause, kLongestPause));
          });
        }
        channel_.emplace(stage_.loop, stage_.workload.scheduler_address,
                         "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB",
                         report.master_token());
        return channel_->ask<pb::RegistrationReply>("registerApplicationMaster", pb::Registration())
            .ignoreResult();
      });
}

void Master::begin(const Wave& wave) {
  const kj::TimePoint now = stage_.loop.now();
  unasked_ = wave.containers;
  only_polls_ = wave.containers == 0;
  rate_ = wave.rate / static_cast<double>(stage_.workload.applications.size());
  next_arrival_ = now;
  time_up_ = now + span_of(wave.seconds);
  polls_since_withdrawal_ = 0;
  ++stage_.tally.busy_masters;
  ++stage_.tally.asking_masters;
  asks_ = true;
  const int64_t phase = std::uniform_int_distribution<int64_t>(0, 999)(stage_.random);
  stage_.loop.after(span_of(stage_.workload.poll_seconds) * phase / 1000, [this] { poll(); });
}

int Master::wanted_now(kj::TimePoint now) {
  if (rate_ == 0) {
    const int room = terms_.at_once - holding_ - waiting_;
    return 2 * room >= terms_.at_once ? std::min(room, unasked_) : 0;
  }
  int arrived = 0;
  for (; arrived < unasked_ && next_arrival_ <= now; ++arrived) {
    next_arrival_ += span_of(std::exponential_distribution(rate_)(stage_.random));
  }
  return arrived;
}

void Master::add_row(int64_t request_id, int count) {
  pb::AskRow& row = *stage_.request.add_rows();
  row.mutable_priority()->set_value(1);
  row.set_place("*");
  *row.mutable_resource() = terms_.container.resource();
  row.set_count(count);
  row.set_request_id(request_id);
  if (!terms_.label.empty()) row.set_label(terms_.label);
}

void Master::poll() {
  const kj::TimePoint now = stage_.loop.now();
  stage_.request.Clear();
  stage_.request.set_response_id(response_id_);
  stage_.request.set_progress(0);
  if (now >= time_up_) {
    if (polls_since_withdrawal_++ == 0) {
      for (const auto& [request_id, batch] : batches_) add_row(request_id, 0);
    }
  } else if (const int count = wanted_now(now); count > 0) {
    add_row(next_request_, count);
    batches_.emplace(next_request_++, Batch{count, now});
    unasked_ -= count;
    waiting_ += count;
    stage_.tally.asks_waiting += count;
  }
  channel_->call("allocate", stage_.request, [this](std::string_view reply) { take(reply); });
}

void Master::take(std::string_view reply) {
  if (!hadoop::parse_into(stage_.reply, reply)) fail("an allocation is malformed");
  ++stage_.tally.wave.polls;
  response_id_ = stage_.reply.response_id();
  const kj::TimePoint now = stage_.loop.now();
  for (const pb::Container& container : stage_.reply.granted()) take_grant(container, now);
  for (const pb::ContainerStatus& status : stage_.reply.completed()) take_end(status);

  const bool asks_no_more = only_polls_
                                ? now >= time_up_
                                : polls_since_withdrawal_ >= kLastPolls || unasked_ + waiting_ == 0;
  if (asks_no_more && std::exchange(asks_, false)) --stage_.tally.asking_masters;
  if (!asks_no_more || holding_ > 0) {
    stage_.loop.after(span_of(stage_.workload.poll_seconds), [this] { poll(); });
    return;
  }
  stage_.tally.asks_waiting -= std::exchange(waiting_, 0);
  batches_.clear();
  --stage_.tally.busy_masters;
}

void Master::take_grant(const pb::Container& container, kj::TimePoint now) {
  Tally& tally = stage_.tally;
  const auto batch = batches_.find(container.request_id());
  if (batch == batches_.end()) fail("a container is granted that was not asked for");
  if (Size::of(container.resource()) != terms_.container) fail("a grant has the wrong size");
  if (container.id().attempt().application().sequence() != id_.sequence()) {
    fail("a grant is another application's");
  }
  if (!tally.live.emplace(key_of(container.id()), false).second) fail("a grant comes twice");
  stage_.nodes.start(container, terms_);
  if (!tally.wave.first_grant) tally.wave.first_grant = now;
  tally.wave.waits_ms.push_back(
      static_cast<float>((now - batch->second.sent_at) / kj::MICROSECONDS) / 1000);
  if (--batch->second.left == 0) batches_.erase(batch);
  --waiting_;
  --tally.asks_waiting;
  count_held(1);
}

void Master::count_held(int change) {
  holding_ += change;
  if (!terms_.label.empty()) return;
  stage_.tally.vcores_held += change * terms_.container.vcores;
  queue_vcores_ += change * terms_.container.vcores;
}

void Master::take_end(const pb::ContainerStatus& status) {
  Tally& tally = stage_.tally;
  const auto live = tally.live.extract(key_of(status.id()));
  if (live) count_held(-1);
  if (status.exit_status() == kPreemptedStatus && stage_.workload.preemption) {
    ++tally.wave.preempted;
  } else if (live && live.mapped() && status.exit_status() == 0) {
    ++tally.wave.completed;
  } else {
    fail(fmt::format("a container that no node reported complete ends with status {}: {}",
                     status.exit_status(), status.diagnostics()));
  }
}

}  // namespace heddle::load
