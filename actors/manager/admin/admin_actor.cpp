#include "actors/manager/admin/admin_actor.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "actors/manager/admin/admin_refresh.h"
#include "actors/manager/calls.h"
#include "actors/manager/host_resolver.h"
#include "actors/manager/store/store_keys.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/config/site/host_names.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr Duration kWatchInterval = std::chrono::seconds(1);
constexpr size_t kMostWaitingChanges = 64;
// A node holds on to the last settings that it read. So that only a few versions stay in memory,
// every node is told after this many edits.
constexpr int kMostEditsUntold = 32;

// Of hosts and nodes, as comparable_host() gives them.
using HostNames = std::set<std::string>;

Message reply_names(const std::vector<std::string>& names) {
  return Message::make<wire::AdminNames>(
      [&](wire::AdminNames::Builder out) { to_wire(names, out.initNames(names.size())); });
}

std::string_view reply_port_of(const Message& call) {
  return view(call.as<wire::Call>().getReplyTo());
}

// Applies a request that needs no configuration file to the draft.
void edit_records(AdminChange& change, wire::Call::Reader call) {
  if (!call.hasAdmin()) {
    const auto request = call.getRequest();
    if (request.isDrain()) return drain_host(change, request.getDrain());
    return label_host(change, request.getLabelHost());
  }
  const auto request = call.getAdmin();
  if (request.isAddLabels()) return add_labels(change, request.getAddLabels());
  if (request.isRemoveLabels()) return remove_labels(change, from_wire(request.getRemoveLabels()));
  if (request.isReplaceLabels()) return replace_labels(change, request.getReplaceLabels());
  if (request.isResizeNodes()) return resize_nodes(change, request.getResizeNodes());
  dismiss_leaving_nodes(change);
}

// The hosts and nodes that edit_records() looks up. Absent if it goes through all.
std::optional<HostNames> hosts_named_by(wire::Call::Reader call) {
  HostNames names;
  const auto add = [&](capnp::Text::Reader name) { names.insert(comparable_host(view(name))); };
  const auto admin = call.getAdmin();
  if (!call.hasAdmin()) {
    const auto request = call.getRequest();
    add(request.isDrain() ? request.getDrain().getHost() : request.getLabelHost().getHost());
  } else if (admin.isReplaceLabels()) {
    for (const auto each : admin.getReplaceLabels().getLabellings()) add(each.getTarget());
  } else if (admin.isResizeNodes()) {
    for (const auto each : admin.getResizeNodes()) add(each.getNode());
  } else if (!admin.isAddLabels() && !admin.isRemoveLabels()) {
    return std::nullopt;
  }
  return names;
}

HostNames hosts_changed_by(const StoreWork& work) {
  HostNames names;
  const auto add = [&](std::string_view key) {
    for (const auto kind : {store_keys::kHostLabels, store_keys::kDrains, store_keys::kNodeSizes}) {
      if (key.starts_with(kind)) names.insert(comparable_host(store_keys::name_in(kind, key)));
    }
  };
  for (const auto& [key, record] : work.puts) add(key);
  for (const std::string& key : work.erases) add(key);
  return names;
}

class AdminActor final : public Actor {
 public:
  AdminActor(Context& context, LiveSource<ClusterSettings> settings, const ManagerOptions& options,
             std::shared_ptr<HostResolver> resolver, std::shared_ptr<ConfigurationFiles> files,
             std::shared_ptr<Worker> worker)
      : context_(context),
        settings_(std::move(settings)),
        options_(options),
        resolver_(std::move(resolver)),
        files_(std::move(files)),
        worker_(std::move(worker)) {}

  void start() override { store_.send({.reads = AdminRecords::key_prefixes()}); }

  void receive(const Address& /*from*/, const Message& message) override {
    if (message.type() == kType<wire::Call>) {
      take_call(message);
    } else if (message.type() == kType<wire::StoreReply>) {
      take_store_reply(message.as<wire::StoreReply>());
    } else if (message.type() == kType<wire::Tick>) {
      alarm_.rang();
      store_.tick();
    }
    advance();
  }

 private:
  // Shared with the worker. Completion is read from `done` rather than from the JobDone message,
  // which may be lost, or be left over from before this actor crashed.
  struct FileRead {
    std::optional<Configuration> result;  // Absent if no watched file had changed.
    std::atomic<bool> done = false;
  };
  struct Task {
    Message call;  // Null if the file watcher started the task.
    std::optional<Refresh> refresh;
    std::shared_ptr<FileRead> read;
    AdminChange change;
    std::vector<std::string> warnings;
    HostNames changed_hosts;
  };

  void take_call(const Message& message) {
    const auto call = message.as<wire::Call>();
    Message reply;
    try {
      reply = serve(message);
    } catch (const InputError& error) {
      reply = reply_refusal(error);
    }
    if (reply) context_.send(client_at(call.getReplyTo()), reply);
  }

  // Null if the reply comes later.
  Message serve(const Message& message) {
    const auto call = message.as<wire::Call>();
    if (Message refusal = refuse_unless_administrator(*settings_.get(), call)) return refusal;
    const Message answer =
        call.hasAdmin() ? answer_question(call.getAdmin(), *settings_.get()) : Message();
    return answer ? answer : enqueue(message);
  }

  // Answers a read-only request. Null for one that changes the settings.
  Message answer_question(wire::AdminRequest::Reader request,
                          const ClusterSettings& settings) const {
    if (request.isCheckAccess()) return reply_done();
    if (request.isGroupsOf()) {
      const auto asked = request.getGroupsOf();
      const User user{std::string(view(asked.getUser())), from_wire(asked.getSystemGroups())};
      return reply_names(settings.plan().access.with_static_groups(user).groups);
    }
    if (!request.isLeavingNodes()) return {};
    std::vector<std::string> nodes;
    for (const auto& [name, deadline] : settings.drains) {
      if (!is_node_name(name)) continue;
      const HostAddresses addresses = addresses_of(name).value_or(HostAddresses{});
      if (settings.configuration->nodes.refusal(host_of(name), name, addresses))
        nodes.push_back(name);
    }
    return reply_names(nodes);
  }

  std::optional<HostAddresses> addresses_of(std::string_view node) const {
    return resolver_ ? resolver_->posted_addresses(node) : HostAddresses{};
  }

  // Every node, if `names` is absent.
  std::vector<Address> nodes_called(const std::optional<HostNames>& names) const {
    if (names && names->empty()) return {};
    std::vector<Address> nodes = context_.all_of(ActorKind::node);
    if (!names) return nodes;
    std::erase_if(nodes, [&](const Address& address) {
      const std::string_view node = address.name();
      return std::ranges::none_of(
          names_of_node(host_of(node), node, addresses_of(node).value_or(HostAddresses{})),
          [&](const std::string& name) { return names->contains(comparable_host(name)); });
    });
    return nodes;
  }

  // The gateway repeats a call until it is answered, and a repeat must not be a second change.
  Message enqueue(const Message& call) {
    const auto is_repeat_of = [&](const Message& other) {
      return other && reply_port_of(other) == reply_port_of(call) &&
             std::ranges::equal(other.bytes(), call.bytes());
    };
    if (is_repeat_of(last_edit_)) return reply_done();
    if ((task_ && is_repeat_of(task_->call)) || std::ranges::any_of(waiting_, is_repeat_of)) {
      return {};
    }
    if (waiting_.size() == kMostWaitingChanges) return reply_busy("too many changes are waiting");
    waiting_.push_back(call);
    return {};
  }

  void advance() {
    while (store_.idle()) {
      if (!task_ && !begin_task()) return;
      if (task_->read && !task_->read->done) return alarm_.set_for(context_.now() + kWatchInterval);
      if (!decide(*task_)) {
        task_.reset();
        continue;
      }
      const StoreWork work = task_->change.records.changes_from(records_);
      task_->changed_hosts = hosts_changed_by(work);
      if (work.puts.empty() && work.erases.empty()) {
        finish_task();
      } else {
        store_.send(work);
      }
    }
  }

  // False if there is nothing to do for now.
  bool begin_task() {
    const auto settings = settings_.get();
    if (!waiting_.empty()) {
      task_ = Task{waiting_.front(), Refresh::asked_by(waiting_.front().as<wire::Call>())};
      waiting_.pop_front();
    } else if (settings->configuration->watched_files.empty()) {
      return false;
    } else if (context_.now() < next_watch_) {
      alarm_.set_for(next_watch_);
      return false;
    } else {
      next_watch_ = context_.now() + kWatchInterval;
      task_ = Task{.refresh = Refresh::of_watched_files()};
    }
    if (!task_->refresh) return true;
    task_->read = std::make_shared<FileRead>();
    worker_->run(context_.self(),
                 [files = files_, read = task_->read, settings,
                  asked = static_cast<bool>(task_->call), wanted = task_->refresh->files()] {
                   if (asked || files->changed())
                     read->result = files->load(settings->plan().types, wanted);
                   read->done = true;
                   return Message::make<wire::JobDone>();
                 });
    return true;
  }

  // Builds the task's draft. False if no watched file has changed, or the request was refused.
  bool decide(Task& task) {
    if (task.read && !task.read->result) return false;
    const auto call = task.call ? task.call.as<wire::Call>() : wire::Call::Reader();
    task.change = {.configuration = settings_.get()->configuration,
                   .records = records_,
                   .user = asker_of(call),
                   .now = context_.now()};
    for (const Address& node : nodes_called(hosts_read_by(task))) {
      task.change.add_node(std::string(node.name()), addresses_of(node.name()));
    }
    try {
      if (task.refresh) {
        take_files(task);
      } else {
        edit_records(task.change, call);
        task.change.event += origin_of(call);
      }
      return true;
    } catch (const InputError& error) {
      if (task.call) context_.send(client_at(call.getReplyTo()), reply_refusal(error.what()));
      return false;
    }
  }

  static std::optional<HostNames> hosts_read_by(const Task& task) {
    if (!task.refresh) return hosts_named_by(task.call.as<wire::Call>());
    return task.refresh->files().host_lists ? std::nullopt : std::optional(HostNames());
  }

  void take_files(Task& task) {
    AdminChange& change = task.change;
    const std::string cause =
        task.call ? "asked by " + change.user + origin_of(task.call.as<wire::Call>())
                  : "after a file changed";
    try {
      task.warnings = task.refresh->apply(std::move(*task.read->result), options_, change);
    } catch (const InputError& error) {
      record_event(context_, "reload_refused",
                   fmt::format("refused a reload {}: {}", cause, error.what()));
      throw Refresh::refusal_for(error);
    }
    change.event_kind = "reload";
    change.event = fmt::format("reloaded {}, {}", task.refresh->subject(), cause);
  }

  void take_store_reply(wire::StoreReply::Reader reply) {
    if (!store_.take(reply)) return;
    if (task_) return finish_task();
    for (const auto entry : reply.getEntries()) {
      const auto value = entry.getValue().asChars();
      records_.load({entry.getKey(), {value.begin(), value.size()}});
    }
    // The store is ahead of the running settings if this actor crashed after a commit but before
    // publishing it.
    const auto running = settings_.get();
    ClusterSettings stored = settings_of(running->configuration, records_);
    if (stored.host_labels != running->host_labels || stored.drains != running->drains ||
        stored.drains_asked_by != running->drains_asked_by ||
        stored.node_sizes != running->node_sizes ||
        stored.declared_labels != running->declared_labels) {
      publish(std::move(stored), Message::make<wire::Reconfigured>(), std::nullopt);
    }
  }

  void finish_task() {
    Task task = *std::exchange(task_, std::nullopt);
    records_ = std::move(task.change.records);
    for (const std::string& warning : task.warnings) context_.log(LogLevel::warning, warning);
    record_event(context_, task.change.event_kind, task.change.event);
    const auto call = task.call ? task.call.as<wire::Call>() : wire::Call::Reader();
    // The scheduler replies to a refresh, so that success means that the new plan is in force.
    publish(settings_of(task.change.configuration, records_),
            Message::make<wire::Reconfigured>([&](wire::Reconfigured::Builder notice) {
              if (task.call && task.refresh) notice.setReplyTo(call.getReplyTo());
              to_wire(task.warnings, notice.initWarnings(task.warnings.size()));
            }),
            task.refresh ? std::nullopt : std::optional(std::move(task.changed_hosts)));
    last_edit_ = task.refresh ? Message() : task.call;
    if (last_edit_) context_.send(client_at(call.getReplyTo()), reply_done());
  }

  // `concerned` is absent if the change may concern any node.
  void publish(ClusterSettings settings, const Message& notice,
               std::optional<HostNames> concerned) {
    if (++edits_untold_ == kMostEditsUntold) concerned.reset();
    if (!concerned) edits_untold_ = 0;
    settings.manager_account = settings_.get()->manager_account;
    settings_.publish(std::move(settings));
    context_.send(kRootQueue, notice);
    for (const Address& node : nodes_called(concerned)) context_.send(node, notice);
    context_.send(kScheduler, notice);
  }

  Context& context_;
  LiveSource<ClusterSettings> settings_;
  const ManagerOptions options_;
  std::shared_ptr<HostResolver> resolver_;  // Null in a simulation.
  std::shared_ptr<ConfigurationFiles> files_;
  std::shared_ptr<Worker> worker_;
  Alarm alarm_{context_};
  StoreClient store_{context_, alarm_};
  AdminRecords records_;  // As committed.
  std::deque<Message> waiting_;
  std::optional<Task> task_;  // In progress: reading files, or being committed.
  Message last_edit_;
  int edits_untold_ = 0;
  Time next_watch_{};
};

}  // namespace

ActorFactory admin_actor(LiveSource<ClusterSettings> settings, const ManagerOptions& options,
                         std::shared_ptr<HostResolver> resolver,
                         std::shared_ptr<ConfigurationFiles> files,
                         std::shared_ptr<Worker> worker) {
  return [=](Context& context) {
    return std::make_unique<AdminActor>(context, settings, options, resolver, files, worker);
  };
}

}  // namespace heddle
