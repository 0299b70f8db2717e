#include "actors/manager/application/container_table.h"

#include <gtest/gtest.h>

#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

// The cluster declares only memory and vcores.
class ApplicationContainersTest : public testing::Test {
 protected:
  ApplicationContainerTable table_of(const std::vector<Message>& stored) {
    auto configuration = std::make_shared<Configuration>();
    configuration->plan = std::make_shared<QueuePlan>();
    settings_.publish({.configuration = configuration});
    return {record_, stored, settings_, nodes_, version_};
  }
  ApplicationContainer entry_of(uint64_t id, uint32_t attempt) {
    const ContainerSpec spec{.size = {{1024, 1}}};
    return {.container = {.id = {id}, .spec = std::make_shared<const ContainerSpec>(spec)},
            .node = &nodes_.list("a:1", "", ""),
            .attempt = attempt};
  }
  static Message report_of(ApplicationContainerTable& table, uint64_t since_version) {
    return Message::make<wire::ApplicationReport>([&](wire::ApplicationReport::Builder out) {
      table.write_changed(since_version, out);
      table.write_usage(Time{10s}, out.initSummary());
    });
  }
  static std::vector<uint64_t> ids_in(const Message& report) {
    std::vector<uint64_t> ids;
    for (const auto each : report.as<wire::ApplicationReport>().getContainers()) {
      ids.push_back(each.getId());
    }
    return ids;
  }

  LiveSource<ClusterSettings> settings_;
  ApplicationRecord record_{{.application = Message::make<wire::ApplicationRecord>()}, {}, Time{}};
  NodeDirectory nodes_;
  ReportVersion version_{false, 4};
};

TEST_F(ApplicationContainersTest, AReportHasWhatChangedInOrderOfIdThoughSlotsAreReused) {
  ApplicationContainerTable table = table_of({});
  for (const uint64_t id : {1, 2, 3}) table.add(entry_of(id, 1));
  const uint64_t seen = version_.value();
  table.finish(table.at({1}), {}, Time{1s});
  EXPECT_EQ(ids_in(report_of(table, seen)), std::vector<uint64_t>{1});
  table.drop({1});
  EXPECT_EQ(ids_in(report_of(table, 0)), (std::vector<uint64_t>{2, 3}));
  table.add(entry_of(4, 1));
  table.publish(table.at({3}));
  EXPECT_EQ(ids_in(report_of(table, seen)), (std::vector<uint64_t>{3, 4}));
  EXPECT_EQ(table.find({1}), nullptr);
  EXPECT_EQ(table.live(), 3U);
}

TEST_F(ApplicationContainersTest, AContainerThatChangesDuringACommitNeedsAnother) {
  ApplicationContainerTable table = table_of({});
  table.add(entry_of(1, 0));
  table.add(entry_of(2, 1));  // A master's container is not stored.
  StoreWork work;
  table.begin_commit(work);
  table.finish(table.at({1}), {}, Time{1s});
  EXPECT_EQ(table.end_commit(), std::vector<ContainerId>{{1}});
  EXPECT_FALSE(table.at({1}).is_committed());
  table.begin_commit(work);
  table.end_commit();
  EXPECT_TRUE(table.at({1}).is_committed());
  EXPECT_EQ(work.puts.size(), 2U);
}

TEST_F(ApplicationContainersTest, AStoredSizeKeepsATypeThatTheClusterDoesNotDeclare) {
  const NamedResources size{{"memory-mb", 1024}, {"vcores", 1}, {"fpga", 2}};
  ApplicationContainerTable table =
      table_of({Message::make<wire::TaskRunRecord>([&](wire::TaskRunRecord::Builder out) {
        out.setId(1);
        to_wire(size, out.initResources(size.size()));
        out.setFinishedAt(to_micros(Time{3s}));
        out.setExitStatus(exit_status::kPreempted);
      })});
  const Message message = report_of(table, 0);
  const auto report = message.as<wire::ApplicationReport>();
  const auto usage = report.getSummary().getUsage();
  EXPECT_EQ(from_wire(report.getContainers()[0].getResources()), size);
  EXPECT_EQ(from_wire(usage.getPreempted().getResources()), size);
  EXPECT_EQ(amount_of(from_wire(usage.getResourceSeconds()), "memory-mb"), 3 * 1024);
}

}  // namespace
}  // namespace heddle
