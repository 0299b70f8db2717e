#include "tools/client/manager_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "actors/net/link/link_handshake.h"
#include "actors/net/link/rpc_connection.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/manager_address.h"
#include "messages/refusals.h"

namespace heddle {
namespace {

constexpr Duration kReachWithin = std::chrono::seconds(5);
// The gateway answers every call within ten seconds, so silence past that is a dead connection.
constexpr Duration kReplyWithin = std::chrono::seconds(20);
constexpr Duration kPatienceWithBusy = std::chrono::seconds(3);
// Longer than ZooKeeper's usual wait for a leader that has died.
constexpr Duration kPatienceWithElection = std::chrono::seconds(30);
constexpr Duration kBetweenAsksOfOthers = std::chrono::seconds(1);
constexpr Duration kPauseBetweenTries = std::chrono::milliseconds(100);

std::string_view sentence_of(const Message& refusal) {
  return view(refusal.as<wire::Reply>().getRefusal().getMessage());
}

bool is_from_standby(const Message& message) {
  const auto reply = message.as<wire::Reply>();
  return reply.isRefusal() && reply.getRefusal().getKind() == wire::RefusalKind::STANDBY;
}

Message no_leader(const std::vector<Message>& refusals) {
  std::string sentence = "no manager leads";
  for (const Message& refusal : refusals) sentence += fmt::format("; {}", sentence_of(refusal));
  const bool standing_by = std::ranges::any_of(refusals, is_from_standby);
  return reply_busy(sentence, standing_by ? wire::RefusalKind::STANDBY : wire::RefusalKind::OTHER);
}

}  // namespace

class ManagerClient::Loop final : public kj::TaskSet::ErrorHandler {
 public:
  Loop(std::vector<Endpoint> addresses, CredentialsPtr credentials)
      : credentials_(std::move(credentials)) {
    for (Endpoint& address : addresses) managers_.push_back({std::move(address)});
    abandon_calls();
  }

  void start(const Fill& fill, OnReply on_reply) {
    const Message request = Message::make<wire::Request>([&](wire::Request::Builder out) {
      out.setUser(claim_.user);
      out.setProxyFor(claim_.proxy_for.value_or(""));
      if (!claim_.token.empty()) out.setToken(claim_.token);
      fill(out);
    });
    io_.waitScope.poll();  // Updates the timer, which stands still while the loop is not running.
    calls_->add(exchange(request).then([this, on_reply = std::move(on_reply)](Message reply) {
      arrived_.emplace_back(on_reply, std::move(reply));
      if (wake_.get() != nullptr) wake_->fulfill();
    }));
  }

  void dispatch(Duration limit) {
    if (arrived_.empty()) {
      auto woken = kj::newPromiseAndFulfiller<void>();
      wake_ = kj::mv(woken.fulfiller);
      woken.promise.exclusiveJoin(timer_.afterDelay(to_kj(limit))).wait(io_.waitScope);
    }
    while (!arrived_.empty()) {
      const auto [on_reply, reply] = std::move(arrived_.front());
      arrived_.pop_front();
      on_reply(reply);
    }
  }

  void abandon_calls() {
    calls_.emplace(*this);
    arrived_.clear();
  }

  void pause(Duration span) { timer_.afterDelay(to_kj(span)).wait(io_.waitScope); }
  // Whether a retry is worth a short wait. With several managers it always is, since one that is
  // elected drops the connections that it had as a standby.
  bool may_answer_soon() const {
    const auto& connection = managers_[leader_].connection;
    return managers_.size() > 1 || (connection && connection->answered);
  }

 private:
  struct Connection {
    std::optional<RpcConnection> rpc;
    wire::Manager::Client manager = nullptr;
    bool answered = false;
  };

  struct Candidate {
    Endpoint address;
    std::shared_ptr<Connection> connection;
  };

  struct Answer {
    Message reply;
    bool from_leader = false;
  };

  // One request's search for the leader. A manager that is cut off or frozen never answers, so the
  // others are asked repeatedly meanwhile. Every request is safe to repeat.
  class Search {
   public:
    Search(Loop& loop, Message request) : loop_(loop), request_(std::move(request)) {
      asks_.add(ask_until_answered(first_));
      asks_.add(loop_.timer_.afterDelay(to_kj(kBetweenAsksOfOthers)).then([this] { widen(); }));
    }

    kj::Promise<Message> reply() { return kj::mv(answered_.promise); }

   private:
    void widen() {
      if (std::exchange(widened_, true)) return;
      for (size_t other = 0; other < refusals_.size(); ++other) {
        if (other != first_) asks_.add(ask_until_answered(other));
      }
    }

    kj::Promise<void> ask_until_answered(size_t which) {
      return loop_.ask(which, request_).then([this, which](Answer answer) -> kj::Promise<void> {
        if (answer.from_leader) {
          loop_.leader_ = which;
          answered_.fulfiller->fulfill(std::move(answer.reply));
          return kj::READY_NOW;
        }
        refusals_[which] = answer.reply;
        if (std::ranges::all_of(refusals_, [](const Message& each) { return bool(each); })) {
          answered_.fulfiller->fulfill(no_leader(refusals_));
          return kj::READY_NOW;
        }
        widen();
        return loop_.timer_.afterDelay(to_kj(kBetweenAsksOfOthers)).then([this, which] {
          return ask_until_answered(which);
        });
      });
    }

    Loop& loop_;
    const Message request_;
    const size_t first_ = loop_.leader_;
    std::vector<Message> refusals_{loop_.managers_.size()};
    bool widened_ = false;
    kj::PromiseFulfillerPair<Message> answered_ = kj::newPromiseAndFulfiller<Message>();
    kj::TaskSet asks_{loop_};
  };

  kj::Promise<Message> exchange(const Message& request) {
    if (managers_.size() == 1) {
      return ask(0, request).then([](Answer answer) { return std::move(answer.reply); });
    }
    auto search = kj::heap<Search>(*this, request);
    auto reply = search->reply();
    return reply.attach(kj::mv(search));
  }

  std::shared_ptr<Connection> connect(const Endpoint& address) {
    auto connection = std::make_shared<Connection>();
    connection->manager = connect_within(*io_.provider, address, kReachWithin)
                              .then([this, host = address.host](OwnStream socket) {
                                return open_link(kj::mv(socket), *credentials_, timer_, host);
                              })
                              .then([this, weak = std::weak_ptr(connection)](auto stream) {
                                const auto alive = weak.lock();
                                if (!alive) return wire::Manager::Client(nullptr);
                                alive->rpc.emplace(kj::mv(stream), timer_, kMaxReplyBytes);
                                return alive->rpc->bootstrap().castAs<wire::Manager>();
                              });
    return connection;
  }

  kj::Promise<Answer> ask(size_t which, const Message& request) {
    Candidate& manager = managers_[which];
    if (!manager.connection) manager.connection = connect(manager.address);
    const auto used = manager.connection;
    auto call = used->manager.callRequest();
    call.setRequest(request.as<wire::Request>());
    return call.send()
        .then([](auto response) { return Message::copy_of(response.getReply()); })
        .exclusiveJoin(fail_after<Message>(timer_, kReplyWithin, "it does not answer"))
        .then(
            [used, &manager](const Message& reply) -> kj::Promise<Answer> {
              used->answered = true;
              return answer_of(manager, reply);
            },
            [this, which, &manager, used, request](kj::Exception&& failure) -> kj::Promise<Answer> {
              if (manager.connection == used) manager.connection.reset();
              if (const auto error = hadoop::remote_error_of(failure); error && !used->answered) {
                return answer_of(manager, access_refusal(*error));
              }
              // If this connection worked before, the manager may have closed it as idle, so try a
              // new one.
              if (used->answered) return ask(which, request);
              return Answer{unreachable(manager.address, failure)};
            });
  }

  static Answer answer_of(const Candidate& manager, const Message& reply) {
    if (!is_from_standby(reply)) return {reply, true};
    return {reply_busy(fmt::format("{}: {}", manager.address.to_string(), sentence_of(reply)),
                       wire::RefusalKind::STANDBY)};
  }

  Message unreachable(const Endpoint& address, const kj::Exception& failure) const {
    const bool other_service = failure.getType() == kj::Exception::Type::UNIMPLEMENTED;
    std::string sentence =
        fmt::format("cannot reach a manager at {}: {}", address.to_string(),
                    other_service ? "something else listens there" : cause_of(failure));
    if (managers_.size() == 1) {
      sentence += fmt::format(
          "; start one with 'heddle manager' or 'heddle up', or point --conf or HADOOP_CONF_DIR at "
          "the folder that sets its {}",
          kClientAddress.key);
    }
    return reply_busy(sentence);
  }

  void taskFailed(kj::Exception&& failure) override { kj::throwFatalException(kj::mv(failure)); }

  const CredentialsPtr credentials_;
  const Claim claim_ = credentials_->claim();
  kj::AsyncIoContext io_ = kj::setupAsyncIo();
  kj::Timer& timer_ = io_.provider->getTimer();
  std::vector<Candidate> managers_;
  size_t leader_ = 0;
  std::deque<std::pair<OnReply, Message>> arrived_;
  kj::Own<kj::PromiseFulfiller<void>> wake_;
  std::optional<kj::TaskSet> calls_;
};

ManagerClient::ManagerClient(std::vector<Endpoint> managers, CredentialsPtr credentials)
    : loop_(std::make_unique<Loop>(std::move(managers), std::move(credentials))) {}

ManagerClient::~ManagerClient() = default;

Message ManagerClient::call(const Fill& fill, Duration patience) {
  const auto began = std::chrono::steady_clock::now();
  while (true) {
    Message reply;
    start(fill, [&](const Message& answer) { reply = answer; });
    while (!reply) dispatch(kReplyWithin);
    if (!reply.as<wire::Reply>().isRefusal()) return reply;

    const auto refusal = reply.as<wire::Reply>().getRefusal();
    if (!refusal.getRetriable()) throw InputError(refusal.getMessage().cStr());
    Duration allowed = loop_->may_answer_soon() ? std::max(patience, kPatienceWithBusy) : patience;
    if (is_from_standby(reply)) allowed = std::max(patience, kPatienceWithElection);
    if (std::chrono::steady_clock::now() - began >= allowed) {
      throw Unavailable(refusal.getMessage().cStr());
    }
    loop_->pause(kPauseBetweenTries);
  }
}

void ManagerClient::start(const Fill& fill, OnReply on_reply) {
  loop_->start(fill, std::move(on_reply));
}

void ManagerClient::dispatch(Duration limit) { loop_->dispatch(limit); }

void ManagerClient::abandon_calls() { loop_->abandon_calls(); }

}  // namespace heddle
