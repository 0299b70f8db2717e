#include "actors/net/reply_ports.h"

#include <fmt/core.h>

#include <cstdlib>

#include "actors/net/reply_inbox.h"

namespace heddle {
namespace {

// Each arc4random call is a system call, and every heartbeat needs a number. So many are drawn at
// once.
uint32_t unguessable() {
  thread_local std::array<uint32_t, 256> drawn;
  thread_local size_t left = 0;
  if (left == 0) arc4random_buf(drawn.data(), (left = drawn.size()) * sizeof(uint32_t));
  return drawn[--left];
}

class OpenPort {
 public:
  OpenPort(kj::PromiseFulfiller<Message>& fulfiller, Host& host, Address address)
      : host_(host), address_(std::move(address)), ticket_(inbox_->expect(fulfiller)) {
    host_.open_port(address_, inbox_->port_for(ticket_));
  }
  ~OpenPort() {
    host_.close_port(address_);
    inbox_->forget(ticket_);
  }
  KJ_DISALLOW_COPY(OpenPort);

 private:
  Host& host_;
  const Address address_;
  const std::shared_ptr<ReplyInbox> inbox_ = ReplyInbox::of_this_thread();
  const uint64_t ticket_;
};

}  // namespace

// Names go to agents and come back, so they must not repeat those of an earlier manager process.
ReplyPorts::ReplyPorts(Host& host) : host_(host), next_name_(to_micros(host.now())) {}

ReplyPorts::Opened ReplyPorts::open() {
  // An agent that has seen one name must not be able to answer another's call.
  Address address(ActorKind::client, fmt::format("{}-{:x}", next_name_++, unguessable()));
  auto reply = kj::newAdaptedPromise<Message, OpenPort>(host_, address);
  return {std::move(address), kj::mv(reply)};
}

}  // namespace heddle
