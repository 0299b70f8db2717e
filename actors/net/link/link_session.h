#pragma once

#include <kj/timer.h>

#include "actors/net/link/link_ports.h"
#include "messages/link/link.capnp.h"

namespace heddle {

// The exchange of batches over one connection, which is the same on both sides. It stays on the
// connection's thread, and is ref-counted because a call in progress can outlive its connection.
class LinkSession : public kj::Refcounted {
 public:
  LinkSession(LinkPorts& ports, kj::Timer& timer, const LinkLimits& limits);

  // The capability through which the peer delivers batches. One that comes before run() waits for
  // it.
  wire::LinkInbox::Client inbox();

  // Connects `actor` with the peer until the promise fails, with the reason, or is dropped.
  kj::Promise<void> run(std::string_view node, const Address& actor, uint64_t process,
                        wire::LinkInbox::Client peer);

 private:
  class Inbox;
  using Acknowledgement = capnp::Response<wire::LinkInbox::DeliverResults>;

  void receive(capnp::List<wire::Envelope>::Reader batch);
  bool has_mailbox_room();
  kj::Promise<void> wait_for_mailbox_room();
  kj::Promise<void> send_batches(wire::LinkInbox::Client peer, kj::Maybe<Acknowledgement> last);
  kj::Promise<void> wait_for_silence();

  LinkPorts& ports_;
  kj::Timer& timer_;
  const LinkLimits limits_;
  LinkPorts::Holder holder_;
  kj::TimePoint last_heard_;
  kj::PromiseFulfillerPair<void> start_ = kj::newPromiseAndFulfiller<void>();
  kj::ForkedPromise<void> started_ = start_.promise.fork();
  bool receiving_ = false;
};

}  // namespace heddle
