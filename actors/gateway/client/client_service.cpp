#include "actors/gateway/client/client_service.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/net/link/rpc_connection.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"
#include "messages/public/client.capnp.h"
#include "messages/refusals.h"

namespace heddle {
namespace {

constexpr size_t kMaxUserNameBytes = 256;
constexpr Duration kStrangerStay = std::chrono::seconds(5);

bool is_user_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxUserNameBytes &&
         std::ranges::none_of(name, [](unsigned char byte) { return std::iscntrl(byte) != 0; });
}

std::optional<std::string> fault_in(wire::Request::Reader request) {
  if (request.which() > wire::Request::TRACE) {
    return "the manager does not know this request; it is of an older release than the client";
  }
  const std::string_view proxy_for = view(request.getProxyFor());
  if (!is_user_name(view(request.getUser())) || (!proxy_for.empty() && !is_user_name(proxy_for))) {
    return fmt::format(
        "a user's name has 1 to {} bytes and no control characters; check HADOOP_USER_NAME and "
        "HADOOP_PROXY_USER",
        kMaxUserNameBytes);
  }
  return std::nullopt;
}

}  // namespace

class ClientService::Connection final : public wire::Manager::Server {
 public:
  Connection(ClientService& service, kj::Timer& timer, std::string peer,
             std::optional<std::string> refusal, std::optional<LocalAccount> account)
      : service_(service),
        timer_(timer),
        peer_(std::move(peer)),
        refusal_(std::move(refusal)),
        account_(std::move(account)) {}

  const std::shared_ptr<ByteClaim>& unread() const { return unread_; }

  kj::Promise<void> until_idle() {
    const kj::TimePoint due = last_call_ + to_kj(refusal_ ? kStrangerStay : limits_.idle);
    if (timer_.now() >= due) return kj::READY_NOW;
    return timer_.atTime(due).then([this] { return until_idle(); });
  }

 private:
  kj::Promise<void> call(CallContext context) override {
    context.allowCancellation();
    auto reply = answer(context.getParams().getRequest());
    context.releaseParams();
    return reply.then([this, context](Message message) mutable {
      if (!unread_->grow_for_reply(message.bytes().size())) {
        message = reply_busy("too many large replies are still unread; try again");
      }
      const capnp::MessageSize size{message.bytes().size() / sizeof(capnp::word) + 4, 0};
      context.getResults(size).setReply(message.as<wire::Reply>());
    });
  }

  kj::Promise<Message> answer(wire::Request::Reader foreign) {
    if (refusal_) return reply_refusal(*refusal_);
    last_call_ = timer_.now();
    if (const auto fault = fault_in(foreign)) return reply_refusal(*fault);

    const Message request = Message::copy_of(foreign);
    const size_t bytes = request.bytes().size();
    ++calls_;
    const size_t all_bytes = service_.bytes_in_flight_ += bytes;
    auto in_flight = kj::defer([this, bytes] {
      --calls_;
      service_.bytes_in_flight_ -= bytes;
    });
    if (calls_ > limits_.calls_per_connection || all_bytes > limits_.bytes_in_flight) {
      return reply_busy("the manager has too many requests in hand; try again");
    }
    const auto own = request.as<wire::Request>();
    ManagerCalls& manager = service_.manager_;
    return manager
        .identify(timer_, {peer_, own.getUser(), own.getProxyFor(),
                           manager.tokens().proved_by(view(own.getToken())), account_})
        .then([this, &manager,
               request](const Principal& caller) { return manager.ask(timer_, caller, request); },
              [](kj::Exception&& failure) -> kj::Promise<Message> {
                return refusal_of(kj::mv(failure));
              })
        .attach(kj::mv(in_flight));
  }

  ClientService& service_;
  const ClientLimits& limits_ = service_.limits_;
  kj::Timer& timer_;
  const std::string peer_;
  const std::optional<std::string> refusal_;
  const std::optional<LocalAccount> account_;
  kj::TimePoint last_call_ = timer_.now();
  const std::shared_ptr<ByteClaim> unread_ = std::make_shared<ByteClaim>(service_.unread_);
  int calls_ = 0;
};

ClientService::ClientService(ManagerCalls& calls, const ClientLimits& limits)
    : manager_(calls), limits_(limits) {}

kj::Promise<void> ClientService::serve(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                                       const std::string& peer, std::optional<std::string> refusal,
                                       std::optional<LocalAccount> account) {
  ConnectionQuota::Seat seat;
  if (refusal) {
    seat = strangers_.admit(peer);
    if (!seat) return kj::READY_NOW;
  }
  const size_t max_frame_bytes = refusal ? kStrangerFrameBytes : kMaxFrameBytes;
  auto server = kj::heap<Connection>(*this, timer, peer, std::move(refusal), std::move(account));
  stream = metered(kj::mv(stream), timer, limits_.large_frame_within, arriving_, server->unread());
  auto idle = server->until_idle();
  capnp::Capability::Client manager = kj::mv(server);
  auto rpc = kj::heap<RpcConnection>(kj::mv(stream), timer, max_frame_bytes, manager);
  return idle.exclusiveJoin(rpc->on_disconnect())
      .attach(kj::mv(manager), kj::mv(rpc), kj::mv(seat));
}

}  // namespace heddle
