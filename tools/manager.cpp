#include "actors/manager/manager.h"

#include <fmt/format.h>

#include <thread>

#include "actors/gateway/gateway.h"
#include "actors/manager/host_resolver.h"
#include "actors/manager/sqlite_backend.h"
#include "actors/manager/store_checksums.h"
#include "actors/manager/store_format.h"
#include "actors/manager/store_restore.h"
#include "actors/manager/zookeeper/election.h"
#include "actors/runtime/link/manager_address.h"
#include "tools/cli/subcommand.h"
#include "tools/client/manager_client.h"
#include "tools/daemon/foreground.h"

namespace heddle {
namespace {

// An election's news is only a flag, so looking at it costs nothing.
constexpr Duration kBetweenLooksAtElection = std::chrono::milliseconds(20);

ConfigurationSource source_for_this_manager(const Arguments& arguments) {
  ConfigurationSource source = arguments.configuration_source();
  const Configuration read = load_site(source);
  if (read.errors.empty() && !manager_ids(read.site).empty() && !read.site.text(kManagerIdKey)) {
    source.overrides.emplace_back(kManagerIdKey, id_of_local_manager(read.site));
  }
  return source;
}

std::shared_ptr<const Configuration> load_whole(ConfigurationFiles& files) {
  auto configuration = std::make_shared<const Configuration>(files.load({}, {}));
  throw_if_any(configuration->errors);
  throw_if_any(configuration->nodes.missing_lists());
  ManagerOptions::from(configuration->site);
  return configuration;
}

class ManagerProcess {
 public:
  explicit ManagerProcess(const Arguments& arguments)
      : source_(source_for_this_manager(arguments)),
        files_(files_on_disk(source_, resolver_)),
        first_(load_whole(*files_)),
        gateway_(site_) {}

  int run() {
    if (manager_ids(site_).empty()) return run_alone();
    while (true) {
      if (const auto status = stand_by_then_lead()) return *status;
    }
  }

 private:
  int run_alone() {
    const std::shared_ptr store = open_sqlite_backend(state_folder(site_));
    const auto host = make_caf_host(host_settings());
    const auto manager = start_actors(*host, store, [] { return true; });
    KJ_DEFER(gateway_.stop());
    gateway_.serve(*host, *manager);
    log_addresses(*host);
    return foreground_.wait();
  }

  // No status: it was deposed, and may stand by again. Nothing of a leadership outlives this call.
  std::optional<int> stand_by_then_lead() {
    zookeeper::Election election(ZooKeeperSettings::from(site_), *site_.text(kManagerIdKey));
    CafHostSettings hosting = host_settings();
    hosting.on_failure = [&election, fail = hosting.on_failure] {
      if (!election.deposed()) fail();
    };
    const auto host = make_caf_host(hosting);
    std::unique_ptr<Manager> manager;
    KJ_DEFER(election.end_lease(); gateway_.stop(); election.resign());
    gateway_.stand_by(*host);
    log_addresses(*host);
    if (const auto status = wait_for_election(election, *host)) return status;

    host->log(LogLevel::info, fmt::format("{} is elected", *site_.text(kManagerIdKey)));
    std::optional<std::string> reason;
    try {
      const std::shared_ptr store = with_checksums(election.store());
      carry_over_sqlite(*store, *host);
      read_files_again(*host);
      manager = start_actors(*host, store, [lease = election.lease()] { return lease->holds(); });
      gateway_.serve(*host, *manager);
    } catch (const Deposed& error) {
      reason = error.what();
    }
    while (!reason) {
      if (const auto status = foreground_.wait_for(kBetweenLooksAtElection)) return status;
      reason = election.reason_to_step_down();
    }
    host->log(LogLevel::warning, "steps down, as " + *reason);
    return std::nullopt;
  }

  std::optional<int> wait_for_election(zookeeper::Election& election, Host& host) {
    zookeeper::Election::Standing told;
    while (true) {
      const auto& standing = election.stand_by();
      if (standing.leads) return std::nullopt;
      if (standing != told) {
        told = standing;
        host.log(LogLevel::info, "stands by, as " + told.reason);
        gateway_.set_standby_news(told.reason, web_address_of(told.leader_id));
      }
      if (const auto status = foreground_.wait_for(kBetweenLooksAtElection)) return status;
    }
  }

  std::optional<Endpoint> web_address_of(const std::string& id) const {
    if (id == site_.text(kManagerIdKey) || std::ranges::count(manager_ids(site_), id) == 0) {
      return std::nullopt;
    }
    return kWebAddress.to_reach(as_manager(site_, id));
  }

  // Agents stop every container when they meet a new store, so turning HA on must not make one.
  void carry_over_sqlite(DurableStore& store, Host& host) const {
    const std::filesystem::path folder = state_folder(site_);
    const std::string file = store_file_in(folder);
    if (!std::filesystem::exists(file)) return;
    if (!store.is_new()) {
      if (is_newer(file, store)) {
        throw InputError(
            fmt::format("{0} is newer than {1}. If HA has been off, stop every manager and run "
                        "'heddle store restore {0}'. In any case, then remove that file",
                        file, store.name()));
      }
      return host.log(LogLevel::warning, fmt::format("{} is not used, as HA is on", file));
    }
    move_sqlite_store(folder, store);
    host.log(LogLevel::info, fmt::format("moved {} into {}", file, store.name()));
  }

  static bool is_newer(const std::filesystem::path& file, DurableStore& store) {
    try {
      return is_ahead_of(read_store_copy(file), contents_of(store));
    } catch (const std::exception&) {
      return false;  // A damaged leftover must not cost the cluster its leader.
    }
  }

  // The queues may have been edited while it stood by. A cluster needs a leader more than that.
  void read_files_again(Host& host) {
    try {
      latest_ = load_whole(*files_);
    } catch (const InputError& error) {
      host.log(LogLevel::error,
               fmt::format("leads with the configuration that it read before: {}", error.what()));
    }
  }

  std::unique_ptr<Manager> start_actors(Host& host, const std::shared_ptr<DurableStore>& store,
                                        std::function<bool()> still_leads) {
    for (const std::string& warning : latest_->warnings) host.log(LogLevel::warning, warning);
    if (const auto copy = make_store_ready(*store, state_folder(site_))) {
      host.log(LogLevel::info, fmt::format("migrated {} to format {}, having saved {}",
                                           store->name(), store->format(), copy->string()));
    }
    return std::make_unique<Manager>(host,
                                     ManagerParts{.options = ManagerOptions::from(latest_->site),
                                                  .configuration = latest_,
                                                  .files = files_,
                                                  .backend = store,
                                                  .store_worker = make_thread_worker(host),
                                                  .file_worker = make_thread_worker(host),
                                                  .account = account_name(),
                                                  .plan_worker = make_thread_worker(host),
                                                  .source = source_,
                                                  .still_leads = std::move(still_leads),
                                                  .resolver = resolver_});
  }

  CafHostSettings host_settings() {
    CafHostSettings hosting = hosting_;
    hosting.threads =
        static_cast<size_t>(site_.integer("heddle.manager.threads")
                                .value_or(std::clamp(std::thread::hardware_concurrency(), 2U, 8U)));
    return hosting;
  }

  void log_addresses(Host& host) const {
    host.log(
        LogLevel::info,
        fmt::format(
            "listening for clients on {}, agents on {} and HTTP on {}; for Hadoop's clients on {}",
            gateway_.client_address().to_string(), gateway_.agent_address().to_string(),
            gateway_.web_address().to_string(), gateway_.hadoop_client_address().to_string()));
  }

  Foreground foreground_;
  const ConfigurationSource source_;
  const std::shared_ptr<HostResolver> resolver_ = std::make_shared<HostResolver>();
  const std::shared_ptr<ConfigurationFiles> files_;
  const std::shared_ptr<const Configuration> first_;
  const Properties& site_ = first_->site;
  std::shared_ptr<const Configuration> latest_ = first_;
  const CafHostSettings hosting_ = foreground_.host_settings(site_);
  // Ports before the store, so that a manager that cannot listen leaves nothing behind.
  Gateway gateway_;
};

const Registration kManager({.name = "manager",
                             .summary = "Run the cluster's manager, in the foreground",
                             .run = [](const Arguments& arguments) {
                               return ManagerProcess(arguments).run();
                             }});

}  // namespace
}  // namespace heddle
