#include "tools/client/manager_client.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <deque>

#include "actors/runtime/link/io_threads.h"
#include "actors/runtime/link/manager_address.h"
#include "actors/runtime/link/rpc_connection.h"

namespace heddle {
namespace {

constexpr Duration kReachWithin = std::chrono::seconds(5);
// The gateway answers every call within ten seconds, so silence past that is a dead connection.
constexpr Duration kReplyWithin = std::chrono::seconds(20);
constexpr Duration kPatienceWithBusy = std::chrono::seconds(3);
// Longer than ZooKeeper's usual wait for a leader that has died.
constexpr Duration kPatienceWithElection = std::chrono::seconds(30);
constexpr Duration kSilenceBeforeAskingOthers = std::chrono::seconds(1);
constexpr Duration kPauseBetweenTries = std::chrono::milliseconds(100);

std::string variable_or_empty(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string calling_user() {
  std::string name = variable_or_empty("HADOOP_USER_NAME");
  return name.empty() ? account_name() : name;
}

Message retriable_refusal(const std::string& sentence, wire::RefusalKind kind) {
  return Message::make<wire::Reply>([&](wire::Reply::Builder reply) {
    auto refusal = reply.initRefusal();
    refusal.setMessage(sentence);
    refusal.setRetriable(true);
    refusal.setKind(kind);
  });
}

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
  return retriable_refusal(sentence,
                           standing_by ? wire::RefusalKind::STANDBY : wire::RefusalKind::OTHER);
}

}  // namespace

std::string account_name() {
  const passwd* const account = getpwuid(geteuid());
  return account != nullptr ? account->pw_name : std::to_string(geteuid());
}

class ManagerClient::Loop final : public kj::TaskSet::ErrorHandler {
 public:
  explicit Loop(std::vector<Endpoint> addresses) {
    for (Endpoint& address : addresses) managers_.push_back({std::move(address)});
    abandon_calls();
  }

  void start(const Fill& fill, OnReply on_reply) {
    const Message request = Message::make<wire::Request>([&](wire::Request::Builder out) {
      out.setUser(user_);
      out.setProxyFor(proxy_for_);
      fill(out);
    });
    io_.waitScope.poll();  // The timer stands still while we are away from the loop.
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
  bool connected() const {
    const auto& connection = managers_[leader_].connection;
    return connection && connection->answered;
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

  kj::Promise<Message> exchange(const Message& request) {
    const size_t first = leader_;
    auto answer = ask(first, request);
    if (managers_.size() > 1) {
      answer = answer
                   .then([this, first, request](Answer its) -> kj::Promise<Answer> {
                     if (its.from_leader) return its;
                     return ask_others(first, request, {its.reply});
                   })
                   .exclusiveJoin(look_for_another_leader(first, request));
    }
    return answer.then([](Answer last) { return std::move(last.reply); });
  }

  // A leader that is cut off or frozen says nothing. Every request is safe to repeat.
  kj::Promise<Answer> look_for_another_leader(size_t silent, const Message& request) {
    return timer_.afterDelay(to_kj(kSilenceBeforeAskingOthers))
        .then([this, silent, request] { return ask_others(silent, request, {}); })
        .then([this, silent, request](Answer answer) -> kj::Promise<Answer> {
          if (answer.from_leader) return answer;
          return look_for_another_leader(silent, request);
        });
  }

  kj::Promise<Answer> ask_others(size_t asked, const Message& request,
                                 std::vector<Message> so_far) {
    auto refusals = std::make_shared<std::vector<Message>>(std::move(so_far));
    auto found = kj::newPromiseAndFulfiller<Answer>();
    auto asks = kj::heapArrayBuilder<kj::Promise<void>>(managers_.size() - 1);
    for (size_t other = 0; other < managers_.size(); ++other) {
      if (other == asked) continue;
      asks.add(ask(other, request)
                   .then([this, other, refusals, &fulfiller = *found.fulfiller](Answer answer) {
                     if (!answer.from_leader) return refusals->push_back(answer.reply);
                     leader_ = other;
                     fulfiller.fulfill(std::move(answer));
                   })
                   .eagerlyEvaluate(nullptr));
    }
    auto all = kj::joinPromises(asks.finish()).then([refusals, &fulfiller = *found.fulfiller] {
      if (fulfiller.isWaiting()) fulfiller.fulfill({no_leader(*refusals)});
    });
    return found.promise.attach(all.eagerlyEvaluate(nullptr)).attach(kj::mv(found.fulfiller));
  }

  std::shared_ptr<Connection> connect(const Endpoint& address) {
    auto connection = std::make_shared<Connection>();
    connection->manager = connect_within(*io_.provider, address, kReachWithin)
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
              if (!is_from_standby(reply)) return Answer{reply, true};
              return Answer{retriable_refusal(
                  fmt::format("{}: {}", manager.address.to_string(), sentence_of(reply)),
                  wire::RefusalKind::STANDBY)};
            },
            [this, which, &manager, used, request](kj::Exception&& failure) -> kj::Promise<Answer> {
              if (manager.connection == used) manager.connection.reset();
              // The manager closes idle connections, and every request is safe to repeat.
              if (used->answered) return ask(which, request);
              return Answer{unreachable(manager.address, failure)};
            });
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
    return retriable_refusal(sentence, wire::RefusalKind::OTHER);
  }

  void taskFailed(kj::Exception&& failure) override { kj::throwFatalException(kj::mv(failure)); }

  const std::string user_ = calling_user();
  const std::string proxy_for_ = variable_or_empty("HADOOP_PROXY_USER");
  kj::AsyncIoContext io_ = kj::setupAsyncIo();
  kj::Timer& timer_ = io_.provider->getTimer();
  std::vector<Candidate> managers_;
  size_t leader_ = 0;
  std::deque<std::pair<OnReply, Message>> arrived_;
  kj::Own<kj::PromiseFulfiller<void>> wake_;
  std::optional<kj::TaskSet> calls_;
};

ManagerClient::ManagerClient(std::vector<Endpoint> managers)
    : loop_(std::make_unique<Loop>(std::move(managers))) {}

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
    Duration allowed = loop_->connected() ? std::max(patience, kPatienceWithBusy) : patience;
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
