#include "actors/gateway/submission.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "actors/net/rpc/records.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/runtime/wire_values.h"
#include "messages/hadoop/credentials.h"
#include "messages/internal/yarn.capnp.h"
#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle::hadoop {
namespace {

constexpr size_t kMostContextBytes = size_t{2} << 20;
constexpr size_t kMostCredentialBytes = size_t{512} << 10;
constexpr size_t kMostAccessListBytes = size_t{16} << 10;
constexpr size_t kMostLogAggregationBytes = 4096;  // Every container's token repeats it.
constexpr size_t kMostMasterRows = 10'000;
constexpr size_t kMostTypeCharacters = 20;
constexpr std::chrono::seconds kLongestSubmittedSpan = std::chrono::hours(24 * 365 * 100);

void require_within(size_t amount, size_t most, std::string_view what) {
  if (amount > most) {
    refuse(errors::kYarn,
           fmt::format("the submission has {} {}, and the limit is {}", amount, what, most));
  }
}

std::vector<std::string> application_tags(const pb::Submission& submission,
                                          const Properties& site) {
  constexpr std::string_view kCountKey = "yarn.resourcemanager.application.max-tags";
  constexpr std::string_view kLengthKey = "yarn.resourcemanager.application.max-tag.length";
  const std::set<std::string_view> distinct(submission.tags().begin(), submission.tags().end());
  require_within(distinct.size(), site.integer(kCountKey).value_or(10),
                 fmt::format("tags ({})", kCountKey));
  std::vector<std::string> tags;
  for (const std::string& tag : submission.tags()) {
    require_within(java_length(tag), site.integer(kLengthKey).value_or(100),
                   fmt::format("characters in a tag ({})", kLengthKey));
    if (std::ranges::any_of(tag, [](unsigned char byte) { return byte < ' ' || byte > '~'; })) {
      refuse(errors::kYarn, fmt::format("the tag {} is not printable ASCII", in_quotes(tag)));
    }
    if (std::ranges::count(tags, tag) == 0) tags.push_back(tag);
  }
  return tags;
}

void describe_launch(const pb::Submission& submission, wire::MasterSpec::Builder out) {
  const pb::LaunchContext& context = submission.master();
  if (!submission.unmanaged() && !submission.has_master()) {
    refuse(errors::kYarn, "the submission neither says how to launch its master nor is unmanaged");
  }
  require_within(context.credentials().size(), kMostCredentialBytes, "bytes of credentials");
  if (!read_credentials(context.credentials())) {
    refuse(errors::kYarn,
           "the master's tokens are not in Hadoop's credentials format; write them with "
           "Credentials.writeTokenStorageToStream");
  }
  const std::string bytes = context.SerializeAsString();
  require_within(bytes.size(), kMostContextBytes, "bytes in its master's launch context");
  out.setContext(as_data(bytes));
  for (const pb::AccessList& access : context.access()) {
    require_within(access.list().size(), kMostAccessListBytes, "bytes in an access list");
    if (access.has_right() && access.right() == pb::AccessList::VIEW) {
      out.setViewers(as_text(access.list()));
    } else if (access.right() == pb::AccessList::MODIFY) {
      out.setModifiers(as_text(access.list()));
    }
  }
  if (submission.has_log_aggregation()) {
    // Written afresh, since a NodeManager checks a token's password against its own writing of it.
    pb::LogAggregation logs = submission.log_aggregation();
    logs.DiscardUnknownFields();
    require_within(logs.ByteSizeLong(), kMostLogAggregationBytes,
                   "bytes in its log aggregation context");
    out.setLogAggregation(as_data(logs.SerializeAsString()));
  }
}

// The row that holds the master's size, if it is asked for in rows.
const pb::AskRow* total_row(const pb::Submission& submission) {
  const auto& rows = submission.master_rows();
  require_within(rows.size(), kMostMasterRows, "resource requests for its master");
  const auto is_total = [](const pb::AskRow& row) { return row.place() == "*"; };
  if (rows.empty() ? !submission.has_resource() : std::ranges::count_if(rows, is_total) != 1) {
    refuse(errors::kInvalidResourceRequest,
           "the master needs a size: a resource, or requests of which exactly one is for \"*\"");
  }
  return rows.empty() ? nullptr : &*std::ranges::find_if(rows, is_total);
}

void describe_master_container(const pb::Submission& submission, const ResourceTypes& types,
                               wire::TaskGroup::Builder out) {
  const pb::AskRow* total = total_row(submission);
  const auto size = from_proto(total != nullptr ? total->resource() : submission.resource(), types);
  out.setCount(1);
  out.setGuaranteed(true);
  to_wire(size, out.initResources(size.size()));
  if (total != nullptr && !total->label().empty()) {
    out.setLabel(as_text(total->label()));
  } else if (submission.has_label()) {
    out.setLabel(as_text(submission.label()));
  }
  std::vector<std::string> hosts;
  std::vector<std::string> racks;
  for (const pb::AskRow& row : submission.master_rows()) {
    if (&row == total || !row.relax_locality()) continue;
    (row.place().starts_with('/') ? racks : hosts).push_back(row.place());
  }
  to_wire(hosts, out.initHosts(hosts.size()));
  to_wire(racks, out.initRacks(racks.size()));
  out.setStrictLocality(total != nullptr && !total->relax_locality());
}

// Hadoop says "none" with -1, and Heddle with 0.
template <class Unit>
int64_t span_in_micros(int64_t count) {
  return Duration(std::clamp(Unit(count), Unit::zero(), Unit(kLongestSubmittedSpan))).count();
}

}  // namespace

Message translate_submission(const pb::Submission& submission, const Configuration& configuration) {
  if (!submission.has_id()) {
    refuse(errors::kYarn, "the submission has no application id; ask for a new application first");
  }
  if (submission.has_reservation()) {
    refuse(errors::kYarn, "Heddle has no reservation system; submit without a reservation id");
  }
  return Message::make<wire::MasterSubmission>([&](wire::MasterSubmission::Builder out) {
    auto submit = out.initSubmit();
    to_wire(from_proto(submission.id()), submit.initApplication());
    auto job = submit.initJob();
    job.setName(as_text(submission.name()));
    job.setQueue(as_text(submission.queue()));
    if (submission.has_priority()) job.getPriority().setValue(submission.priority().value());
    for (const pb::Lifetime& lifetime : submission.lifetimes()) {
      job.setLifetimeMicros(span_in_micros<std::chrono::seconds>(lifetime.seconds()));
    }
    if (!submission.unmanaged()) {
      describe_master_container(submission, configuration.plan->types, job.initGroups(1)[0]);
    }

    auto master = out.initMaster();
    describe_launch(submission, master);
    master.setType(std::string(first_characters(submission.type(), kMostTypeCharacters)));
    const auto tags = application_tags(submission, configuration.site);
    to_wire(tags, master.initTags(tags.size()));
    master.setUnmanaged(submission.unmanaged());
    master.setMaxAttempts(std::max(submission.max_attempts(), 0));
    master.setKeepsContainers(submission.keeps_containers());
    master.setFailureWindowMicros(
        span_in_micros<std::chrono::milliseconds>(submission.failure_window_ms()));
    if (submission.has_label()) master.setLabel(as_text(submission.label()));
  });
}

}  // namespace heddle::hadoop
