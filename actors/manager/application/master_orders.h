#pragma once

#include "actors/manager/application/workload.h"

// The messages and record updates for a master's own container, from its ask to its unregistration.
namespace heddle {

// The id of the ask for the master's container. The master's own asks count up from 1, well clear.
inline constexpr AskId kMasterAsk{UINT32_MAX};

Resources master_size(const ResourceTypes& types, wire::Job::Reader job);
std::shared_ptr<const RunTerms> master_terms(wire::Job::Reader job);
void write_master_ask(const ApplicationParts& parts, wire::Job::Reader job,
                      wire::Demand::Ask::Builder out);
Message master_launch(const ApplicationParts& parts, wire::Job::Reader job,
                      wire::MasterSpec::Reader spec, ContainerId id);

void write_allocation(wire::Grant::Reader grant, wire::AttemptReport::Builder out);
void write_launch(Time now, wire::ApplicationRecord::Builder out);
void write_registration(wire::MasterRegistration::Reader registration,
                        wire::ApplicationRecord::Builder out);
// The reply to a call made after unregistering. An allocate gets an empty answer instead of an
// error, as the master's heartbeat thread may still be running.
Message reply_after_farewell(wire::MasterCall::Reader call);

// A master's texts are stored and listed, so their size is bounded. As in YARN, diagnostics keep
// their end, where a stack trace has its cause.
std::string bounded_diagnostics(std::string_view text, size_t most_characters = size_t{64} << 10);
std::string bounded_url(capnp::Text::Reader url);

}  // namespace heddle
