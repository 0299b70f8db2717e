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
// May forget the application too.
void release_container(Cluster& cluster, Allocation& container);

// It must hold and want nothing in its accounts, and stand at no turnstile.
void leave_queue(Cluster& cluster, Application& application);
// Enters it, with its asks and containers, under the leaf that its path now leads to. One that ran
// goes on running.
void reenter(Cluster& cluster, Application& application);
// Keeps its queues' counts of running and waiting applications in step with it.
void recount_application(Cluster& cluster, Application& application);

}  // namespace heddle::engine
