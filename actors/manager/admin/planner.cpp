#include "actors/manager/admin/planner.h"

#include <fmt/core.h>

#include "actors/manager/admin/planned_reload.h"
#include "actors/manager/calls.h"
#include "actors/manager/store/store_keys.h"
#include "messages/internal/runtime.capnp.h"
#include "messages/internal/whatif.capnp.h"
#include "policies/scheduler/snapshot.h"

namespace heddle {
namespace {

// The gateway retries more often than this while its client waits, so such a silence means that the
// client has gone.
constexpr Duration kPlanAbandonedAfter = std::chrono::seconds(15);
constexpr Duration kPlanWorkerWatch = std::chrono::milliseconds(500);

class Planner final : public Actor {
 public:
  Planner(Context& context, LiveSettings settings, const ManagerOptions& options,
          std::shared_ptr<SnapshotSlot> snapshots, ConfigurationSource source,
          std::shared_ptr<Worker> worker)
      : context_(context),
        settings_(std::move(settings)),
        options_(options),
        snapshots_(std::move(snapshots)),
        source_(std::move(source)),
        worker_(std::move(worker)) {}

  void receive(const Address& /*from*/, const Message& message) override {
    if (message.type() == kType<wire::Call>) {
      take_call(message);
    } else if (message.type() == kType<wire::StoreReply>) {
      if (store_.take(message.as<wire::StoreReply>()) && task_) task_->stored = message;
    } else if (message.type() == kType<wire::Tick>) {
      alarm_.rang();
      store_.tick();
      scheduler_.tick();
    }
    advance();
  }

 private:
  // Shared with the worker. The actor must not touch the other fields while `busy` is set.
  struct Work {
    PlannedReload reload;
    Message reply;
    std::atomic<bool> busy = false;
  };
  enum class Stage { files, store, snapshot, preview };
  struct Task {
    Message request;
    Address client;
    Time last_asked;
    std::shared_ptr<Work> work = std::make_shared<Work>();
    Stage stage = Stage::files;
    Message stored;
    Time snapshot_asked{};
  };

  static bool is_same(const Message& left, const Message& right) {
    return left && std::ranges::equal(left.bytes(), right.bytes());
  }

  void take_call(const Message& message) {
    const auto call = message.as<wire::Call>();
    const Address client = client_at(call.getReplyTo());
    const Message request = Message::copy_of(call.getRequest());
    if (const Message refusal = refuse_unless_administrator(*settings_.get(), call)) {
      context_.send(client, refusal);
    } else if (is_same(last_request_, request)) {
      context_.send(client, last_reply_);
    } else if (task_ && is_same(task_->request, request)) {
      task_->client = client;
      task_->last_asked = context_.now();
    } else if (task_) {
      context_.send(client, reply_busy("the manager is working out another plan; try again"));
    } else {
      task_ = Task{request, client, context_.now()};
      hand_over([request, source = source_, settings = settings_.get()](Work& work) {
        work.reply =
            work.reload.read_files(request.as<wire::Request>().getPlan(), source, settings);
      });
    }
  }

  void hand_over(std::function<void(Work&)> job) {
    task_->work->busy = true;
    worker_->run(context_.self(), [work = task_->work, job = std::move(job)] {
      try {
        job(*work);
      } catch (const std::exception& error) {
        work->reply = reply_refusal(error.what());
      }
      work->busy = false;
      return Message::make<wire::JobDone>();
    });
  }

  void advance() {
    if (!task_) return;
    alarm_.set_for(context_.now() + kPlanWorkerWatch);
    if (task_->work->busy) return;
    if (task_->work->reply) return finish(task_->work->reply);
    if (context_.now() - task_->last_asked > kPlanAbandonedAfter) {
      return finish(reply_busy("the scheduler or the store gave no answer; try again"));
    }
    if (task_->stage == Stage::files) {
      std::vector<std::string> prefixes = AdminRecords::key_prefixes();
      prefixes.emplace_back(store_keys::kNodes);
      store_.send({.reads = std::move(prefixes)});
      task_->stage = Stage::store;
    } else if (task_->stage == Stage::store && task_->stored) {
      hand_over([stored = task_->stored, options = options_](Work& work) {
        work.reload.apply_stored(stored.as<wire::StoreReply>(), options);
      });
      task_->stage = Stage::snapshot;
    } else if (task_->stage == Stage::snapshot) {
      seek_snapshot();
    }
  }

  void seek_snapshot() {
    auto snapshot = snapshots_->exchange(nullptr);
    if (scheduler_.idle()) {
      task_->snapshot_asked = context_.now();
      return scheduler_.send(Message::make<wire::SnapshotWanted>());
    }
    if (!snapshot || snapshot->now < task_->snapshot_asked) return;
    if (snapshot->recovering) {
      return finish(
          reply_busy("the manager has just started, and some nodes have yet to report; try again"));
    }
    scheduler_.delivered();
    hand_over([snapshot](Work& work) { work.reply = work.reload.preview(*snapshot); });
    task_->stage = Stage::preview;
  }

  void finish(Message reply) {
    scheduler_.delivered();
    context_.send(task_->client, reply);
    const auto answer = reply.as<wire::Reply>();
    if (!answer.isRefusal() || !answer.getRefusal().getRetriable()) {
      last_request_ = task_->request;
      last_reply_ = std::move(reply);
    }
    task_.reset();
  }

  Context& context_;
  LiveSettings settings_;
  const ManagerOptions options_;
  std::shared_ptr<SnapshotSlot> snapshots_;
  const ConfigurationSource source_;
  std::shared_ptr<Worker> worker_;
  Alarm alarm_{context_};
  StoreClient store_{context_, alarm_};
  Resender scheduler_{context_, alarm_, kScheduler};
  std::optional<Task> task_;
  Message last_request_;
  Message last_reply_;
};

}  // namespace

ActorFactory planner(LiveSettings settings, const ManagerOptions& options,
                     std::shared_ptr<SnapshotSlot> snapshots, ConfigurationSource source,
                     std::shared_ptr<Worker> worker) {
  return [=](Context& context) {
    return std::make_unique<Planner>(context, settings, options, snapshots, source, worker);
  };
}

}  // namespace heddle
