#pragma once

#include "policies/scheduler/ledger/cluster.h"

// An application's life in the scheduler.
namespace heddle::engine {

Application* find_application(const Cluster& cluster, ApplicationId id);
void add_application(Cluster& cluster, const ApplicationSpec& spec);
void finish_application(Cluster& cluster, Application& application);
void set_blacklist(Cluster& cluster, Application& application,
                   const std::vector<std::string>& places);

bool restore_container(Cluster& cluster, const Container& container);
// Also destroys the application, if it has finished and this was its last container.
void release_container(Cluster& cluster, Allocation& container);

// The application's accounts must be empty of containers and asks, and it must not be waiting at a
// turnstile.
void leave_queue(Cluster& cluster, Application& application);
// Puts the application, with its asks and containers, under the leaf that its queue path now names.
// One that was running goes on running, whatever that leaf's limits.
void reenter(Cluster& cluster, Application& application);
// Updates its queues' counts of running and waiting applications, after a change of its state.
void recount_application(Cluster& cluster, Application& application);

}  // namespace heddle::engine
