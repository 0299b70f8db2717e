#include "actors/manager/sessions/sessions.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "actors/manager/calls.h"
#include "messages/internal/tracker.capnp.h"

namespace heddle {
namespace {

constexpr size_t kSmallAnswerWords = 64;

template <class Body>
Message renumbered(const Message& answer, int32_t response_id) {
  std::array<capnp::word, kSmallAnswerWords> scratch{};
  capnp::MallocMessageBuilder copy(kj::arrayPtr(scratch.data(), scratch.size()));
  copy.setRoot(answer.as<Body>());
  copy.getRoot<Body>().setResponseId(response_id);
  return Message::copy_of(copy.getRoot<Body>().asReader());
}

Message numbered_answer(const Message& answer, int32_t response_id) {
  return answer.type() == kType<wire::StockAnswer>
             ? renumbered<wire::StockAnswer>(answer, response_id)
             : renumbered<wire::Allocation>(answer, response_id);
}

int32_t response_id_of(const Message& call) {
  return call.type() == kType<wire::StockHeartbeat>
             ? call.as<wire::StockHeartbeat>().getResponseId()
             : call.as<wire::MasterCall>().getAllocate().getResponseId();
}

bool is_bare_poll(wire::MasterCall::Reader call) {
  if (!call.isAllocate()) return false;
  const auto poll = call.getAllocate();
  return poll.getRows().size() == 0 && poll.getReleases().size() == 0 && !poll.hasTrackingUrl() &&
         poll.getBlacklistAdditions().size() == 0 && poll.getBlacklistRemovals().size() == 0;
}

}  // namespace

CallDigest digest_of_heartbeat(const Message& heartbeat, uint64_t settings_version,
                               uint64_t keys_version) {
  const auto fields = heartbeat.as<wire::StockHeartbeat>();
  // All that follows the struct's own numbers: its containers, health and labels.
  const auto* const begin = capnp::AnyStruct::Reader(fields).getDataSection().asChars().end();
  const auto* const end = reinterpret_cast<const char*>(std::to_address(heartbeat.bytes().end()));
  return {absl::HashOf(std::string_view(begin, end), fields.getContainerKeyId(),
                       fields.getNodeKeyId(), settings_version, keys_version),
          absl::HashOf(fields.getUsedMemoryMb(), fields.getUsedMilliVcores())};
}

uint64_t digest_of_poll(uint32_t attempt, float progress) {
  return uint64_t{attempt} << 32 | std::bit_cast<uint32_t>(progress);
}

std::optional<CallDigest> Sessions::digest_of(const Message& call) const {
  if (call.type() == kType<wire::StockHeartbeat>) {
    return digest_of_heartbeat(call, settings_.version(), keys_.version());
  }
  if (call.type() != kType<wire::MasterCall>) return std::nullopt;
  const auto poll = call.as<wire::MasterCall>();
  if (!is_bare_poll(poll)) return std::nullopt;
  return CallDigest{digest_of_poll(poll.getAttempt(), poll.getAllocate().getProgress()),
                    cluster_changes()};
}

Message Sessions::answer(const Address& actor, const Message& call, Time now) {
  const std::optional<CallDigest> digest = still_leads_() ? digest_of(call) : std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(actor);
  if (found == entries_.end() || !found->second->answers) return {};
  Entry& entry = *found->second;
  Loan& loan = *entry.loan;
  entry.answers = digest && !entry.has_news && digest->content == loan.digest.content &&
                  (digest->figures == loan.digest.figures || now < loan.figures_due) &&
                  response_id_of(call) == loan.response_id;
  if (!entry.answers) return {};
  loan.last_heard = now;
  loan.response_id = response_id_after(loan.response_id);
  return loan.answer = numbered_answer(loan.answer, loan.response_id);
}

bool Sessions::announce_news(const Address& application) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(application);
  if (found == entries_.end()) return false;
  found->second->has_news = true;
  return true;
}

Sessions::Silence Sessions::silent_nodes(Time since) const {
  Silence silence{.earliest_of_the_rest = Time::max()};
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [actor, entry] : entries_) {
      if (actor.kind() != ActorKind::node || !entry->loan) continue;
      if (entry->loan->last_heard <= since) {
        silence.nodes.push_back(actor);
      } else {
        silence.earliest_of_the_rest =
            std::min(silence.earliest_of_the_rest, entry->loan->last_heard);
      }
    }
  }
  std::sort(silence.nodes.begin(), silence.nodes.end());
  return silence;
}

Session::Session(SharedSessions sessions, Address actor)
    : sessions_(std::move(sessions)), actor_(std::move(actor)) {
  const std::lock_guard lock(sessions_->mutex_);
  sessions_->entries_[actor_] = &entry_;
}

Session::~Session() {
  const std::lock_guard lock(sessions_->mutex_);
  sessions_->entries_.erase(actor_);
}

void Session::lend(Sessions::Loan loan) {
  lent_ = true;
  const std::lock_guard lock(sessions_->mutex_);
  entry_.loan = std::move(loan);
  entry_.answers = true;
}

std::optional<Sessions::Loan> Session::take_back() {
  if (!std::exchange(lent_, false)) return std::nullopt;
  const std::lock_guard lock(sessions_->mutex_);
  entry_.answers = false;
  return std::exchange(entry_.loan, std::nullopt);
}

bool Session::take_announcement() {
  const std::lock_guard lock(sessions_->mutex_);
  return std::exchange(entry_.has_news, false);
}

}  // namespace heddle
