#include "actors/net/link/link_session.h"

#include <kj/debug.h>

#include "actors/net/sockets/io_threads.h"
#include "messages/internal/runtime.capnp.h"

namespace heddle {
namespace {

// While the receiving actors are this far behind, batches go unacknowledged, so senders hold back.
constexpr int64_t kMaxMailboxDepth = 100'000;

bool is_the_hosts_own(uint64_t type) {
  return type == kType<wire::LinkUp> || type == kType<wire::LinkDown> || type == kType<wire::Tick>;
}

// Without this size hint, every heartbeat is built in 8 KiB of cleared memory.
capnp::MessageSize size_of_call_with(const std::vector<Message>& messages) {
  uint64_t words = capnp::sizeInWords<wire::LinkInbox::DeliverParams>() + 1;
  for (const Message& each : messages) {
    words += capnp::sizeInWords<wire::Envelope>() + each.bytes().size() / sizeof(capnp::word);
  }
  return {.wordCount = words, .capCount = 0};
}

}  // namespace

class LinkSession::Inbox final : public wire::LinkInbox::Server {
 public:
  explicit Inbox(LinkSession& session) : session_(kj::addRef(session)) {}

 private:
  kj::Promise<void> deliver(DeliverContext call) override {
    KJ_REQUIRE(!session_->receiving_, "a batch came before the last one was acknowledged");
    session_->receiving_ = true;
    if (!session_->start_.fulfiller->isWaiting() && session_->has_mailbox_room()) {
      session_->receive(call.getParams().getBatch());
      session_->receiving_ = false;
      return kj::READY_NOW;
    }
    call.allowCancellation();
    return session_->started_.addBranch()
        .then([this, call]() mutable {
          session_->receive(call.getParams().getBatch());
          return session_->wait_for_mailbox_room();
        })
        .then([this] { session_->receiving_ = false; });
  }

  kj::Own<LinkSession> session_;
};

LinkSession::LinkSession(LinkPorts& ports, kj::Timer& timer, const LinkLimits& limits)
    : ports_(ports), timer_(timer), limits_(limits), last_heard_(timer.now()) {}

wire::LinkInbox::Client LinkSession::inbox() { return kj::heap<Inbox>(*this); }

kj::Promise<void> LinkSession::run(std::string_view node, const Address& actor, uint64_t process,
                                   wire::LinkInbox::Client peer) {
  auto closed = kj::newPromiseAndCrossThreadFulfiller<void>();
  holder_ = {Address(ActorKind::link, node), actor, process,
             std::make_shared<Outbox>(limits_, kj::mv(closed.fulfiller))};
  auto attached =
      kj::defer([self = kj::addRef(*this)]() mutable { self->ports_.detach(self->holder_); });
  if (!ports_.attach(holder_)) return connection_failure("its actor is not running");
  start_.fulfiller->fulfill();
  return send_batches(kj::mv(peer), nullptr)
      .exclusiveJoin(kj::mv(closed.promise))
      .attach(kj::mv(attached));
}

void LinkSession::receive(capnp::List<wire::Envelope>::Reader batch) {
  last_heard_ = timer_.now();
  std::vector<Message> messages;
  for (const auto envelope : batch) {
    KJ_REQUIRE(!is_the_hosts_own(envelope.getType()), "this message may not cross a link");
    const auto body = envelope.getBody();
    messages.push_back(Message::from_bytes(envelope.getType(), {body.begin(), body.size()}));
  }
  if (!ports_.deliver(holder_, messages)) {
    kj::throwFatalException(connection_failure("its actor has ended"));
  }
}

bool LinkSession::has_mailbox_room() {
  return ports_.host().mailbox_depth(holder_.actor.kind()) < kMaxMailboxDepth;
}

kj::Promise<void> LinkSession::wait_for_mailbox_room() {
  if (has_mailbox_room()) return kj::READY_NOW;
  return timer_.afterDelay(100 * kj::MILLISECONDS).then([this] { return wait_for_mailbox_room(); });
}

// Dropping a response sends the peer a Finish frame. So the last one is kept, and its frame goes
// out with the next batch.
kj::Promise<void> LinkSession::send_batches(wire::LinkInbox::Client peer,
                                            kj::Maybe<Acknowledgement> last) {
  auto due = holder_.outbox->ready().exclusiveJoin(wait_for_silence());
  return due.then([this, peer, last = kj::mv(last)]() mutable {
    last = nullptr;
    Outbox::Batch batch = holder_.outbox->take();
    auto request = peer.deliverRequest(size_of_call_with(batch.messages));
    auto envelopes = request.initBatch(batch.messages.size());
    for (unsigned i = 0; i < envelopes.size(); ++i) {
      const auto body = batch.messages[i].bytes();
      envelopes[i].setType(batch.messages[i].type());
      envelopes[i].setBody(kj::arrayPtr(body.data(), body.size()));
    }
    kj::Promise<Acknowledgement> acknowledged = request.send();
    return acknowledged
        .exclusiveJoin(fail_after<Acknowledgement>(timer_, limits_.acknowledge_within,
                                                   "the peer does not answer"))
        .then([this, peer, probes = std::move(batch.probes)](Acknowledgement given) mutable {
          last_heard_ = timer_.now();
          for (auto& probe : probes) probe->fulfill(true);
          return send_batches(kj::mv(peer), kj::mv(given));
        });
  });
}

kj::Promise<void> LinkSession::wait_for_silence() {
  const kj::TimePoint due = last_heard_ + to_kj(limits_.ping_after);
  if (timer_.now() >= due) return kj::READY_NOW;
  return timer_.atTime(due).then([this] { return wait_for_silence(); });
}

}  // namespace heddle
