import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshNodesRequest;

/** The parts of the scenario that are about the master protocol. */
class MasterParts extends Stage {
  static void turns() throws Exception {
    Master master = Master.unmanaged("ana", context -> {});
    ApplicationId id = master.application;
    note("an unmanaged application", ClientParts.describe(ana().getApplicationReport(id)));
    note("its token, to another user", client("boss").getApplicationReport(id).getAMRMToken());
    noteError("allocate before registering", () -> master.allocate(request -> {}));
    noteError("finish before registering", () -> master.finish(FinalApplicationStatus.FAILED));
    var terms = master.register();
    note("registration",
        all(terms.getQueue(), terms.getMaximumResourceCapability(),
            terms.getSchedulerResourceTypes(), new TreeMap<>(terms.getApplicationACLs()),
            terms.getContainersFromPreviousAttempts()));
    note("its tracking URL", awaitState(id, YarnApplicationState.RUNNING).getTrackingUrl());

    AllocateResponse first = master.allocate(request -> {});
    note("the first reply",
        all(first.getResponseId(), first.getNumClusterNodes(), first.getPreemptionMessage(),
            first.getAMRMToken()));
    AllocateResponse asking = master.ask(List.of(master.row(1500, 1)));
    note("granted within the asking call", asking.getAllocatedContainers().size());
    AllocateResponse granting = master.granted.isEmpty()
        ? master.allocateUntil("a grant", reply -> !master.granted.isEmpty())
        : asking;
    Container container = master.take(1).get(0);
    note("a grant",
        all(container.getResource(), container.getPriority(), container.getAllocationRequestId(),
            container.getExecutionType(), container.getVersion(),
            container.getContainerToken().getKind(),
            sorted(granting.getNMTokens(), each -> each.getToken().getKind())));
    AllocateResponse replayed =
        master.allocate(request -> request.setResponseId(granting.getResponseId() - 1));
    note("a replay",
        all(replayed.getResponseId() == granting.getResponseId(),
            replayed.getAllocatedContainers()
                .stream()
                .map(Container::getContainerToken)
                .toList()
                .equals(List.of(container.getContainerToken()))));
    master.granted.clear();
    noteError("a response id from the future",
        () -> master.allocate(request -> request.setResponseId(1000)));
    noteError("a second registration", master::register);
    master.release(List.of(container));
    note("a released container", master.exitStatus(container));

    noteError("an ask above the maximum", () -> master.ask(List.of(master.row(1 << 20, 1))));
    noteError("a blacklist of everything", () -> blacklist(master, List.of("*"), List.of()));
    ContainerId foreign = ContainerId.newContainerId(
        ApplicationAttemptId.newInstance(ApplicationId.newInstance(5, 5), 1), 2);
    noteError("a release of another's container",
        () -> master.allocate(request -> request.setReleaseList(List.of(foreign))));
    var constrained = SchedulingRequest.newBuilder()
                          .priority(Priority.newInstance(1))
                          .resourceSizing(ResourceSizing.newInstance(Resource.newInstance(1024, 1)))
                          .build();
    noteError("a scheduling request",
        () -> master.allocate(request -> request.setSchedulingRequests(List.of(constrained))));
    var update = UpdateContainerRequest.newInstance(0, container.getId(),
        ContainerUpdateType.INCREASE_RESOURCE, Resource.newInstance(3072, 1), null);
    note("an update of an ended container",
        sorted(master.allocate(request -> request.setUpdateRequests(List.of(update)))
                   .getUpdateErrors(),
            error -> error.getUpdateContainerRequest().equals(update)));

    master.finish(FinalApplicationStatus.FAILED);
    ApplicationReport report = awaitState(id, YarnApplicationState.FINISHED);
    note("a master that says it failed",
        all(ClientParts.describe(report), report.getDiagnostics(), report.getTrackingUrl()));
    noteError("a second farewell", () -> master.finish(FinalApplicationStatus.SUCCEEDED));
    noteError("allocate after the end",
        () -> await("an error", () -> master.allocate(request -> {}) == null));
  }

  private static void blacklist(Master master, List<String> additions, List<String> removals)
      throws Exception {
    master.allocate(request
        -> request.setResourceBlacklistRequest(
            ResourceBlacklistRequest.newInstance(additions, removals)));
  }

  static void placement() throws Exception {
    Master master = Master.registered("ana", "default");
    for (NodeReport node : nodes()) {
      String host = node.getNodeId().getHost();
      List<Container> local = master.obtain(master.rowsFor(node.getNodeId(), 2));
      note("asked for " + host, sorted(local, each -> each.getNodeId().getHost()));
      master.release(local);
      blacklist(master, List.of(host), List.of());
      List<Container> elsewhere = master.obtain(List.of(master.row(1024, 2)));
      note("blacklisted " + host, sorted(elsewhere, each -> each.getNodeId().getHost()));
      master.release(elsewhere);
      blacklist(master, List.of(), List.of(host));
    }
    ResourceRequest row = master.row(1024, 1);
    row.setExecutionTypeRequest(
        ExecutionTypeRequest.newInstance(ExecutionType.OPPORTUNISTIC, true));
    List<Container> modest = master.obtain(List.of(row));
    note("an opportunistic ask on an idle cluster", modest.get(0).getExecutionType());
    master.release(modest);
  }

  static void containers() throws Exception {
    Master master = Master.registered("ana", "default");
    List<Container> both = master.obtain(List.of(master.row(1024, 2)));
    for (Container container : both) master.start(container);
    Container container = both.get(0);
    ApplicationAttemptId attempt = container.getId().getApplicationAttemptId();
    note("headroom", master.allocate(request -> {}).getAvailableResources().getMemorySize());
    note("a started container", master.status(container).getState());
    note("the attempt's containers",
        sorted(ana().getContainers(attempt),
            each
            -> all(each.getContainerState(), each.getAllocatedResource(), each.getPriority(),
                each.getExecutionType(), each.getCreationTime() > 0, each.getFinishTime())));
    note("a container's node",
        ana()
            .getContainerReport(container.getId())
            .getAssignedNode()
            .equals(container.getNodeId()));
    ApplicationAttemptId unborn = ApplicationAttemptId.newInstance(master.application, 9);
    noteError("an unknown attempt", () -> ana().getApplicationAttemptReport(unborn));
    noteError("containers of an unknown attempt", () -> ana().getContainers(unborn));
    noteError("failing an unknown attempt", () -> ana().failApplicationAttempt(unborn));
    noteError("a second start", () -> master.start(container));
    end(container.getId(), 7);
    note("a container that exits", master.exitStatus(container));
    noteError(
        "the report of an ended container", () -> ana().getContainerReport(container.getId()));
    master.stop(both.get(1));
    note("a container that its master stops", master.exitStatus(both.get(1)));
  }

  static void preemption() throws Exception {
    Master hog = Master.registered("ana", "default");
    List<Container> held = new ArrayList<>(hog.obtain(List.of(hog.row(2048, 4))));
    for (Container container : held) hog.start(container);
    note("headroom on a full cluster",
        hog.allocate(request -> {}).getAvailableResources().getMemorySize());
    ResourceRequest row = hog.row(1024, 1);
    row.setExecutionTypeRequest(
        ExecutionTypeRequest.newInstance(ExecutionType.OPPORTUNISTIC, true));
    List<Container> extra = hog.obtain(List.of(row));
    note("an opportunistic ask on a full cluster", extra.get(0).getExecutionType());
    hog.release(extra);

    Master claimant = Master.registered("bob", "other");
    claimant.ask(List.of(claimant.row(2048, 1)));
    PreemptionContract contract = hog.allocateUntil("a notice",
                                         reply
                                         -> reply.getPreemptionMessage() != null
                                             && reply.getPreemptionMessage().getContract() != null)
                                      .getPreemptionMessage()
                                      .getContract();
    Set<ContainerId> doomed = new HashSet<>();
    for (PreemptionContainer each : contract.getContainers()) doomed.add(each.getId());
    held.removeIf(container -> !doomed.contains(container.getId()));
    note("a notice of preemption", all(held.size(), contract.getResourceRequest().isEmpty()));
    note("a preempted container", hog.exitStatus(held.get(0)));
    note("what the claimant gets", claimant.take(1).get(0).getResource());
    noteRest("a preempted application", "apps/" + hog.application);
  }

  static void attempts() throws Exception {
    ApplicationId id = submit("ana", context -> {
      context.setMaxAppAttempts(3);
      context.setKeepContainersAcrossApplicationAttempts(true);
    });
    Master first = Master.managed(id, 1);
    note("a launched master", ClientParts.describe(ana().getApplicationReport(id)));
    List<String> variables = Files.readAllLines(folder.resolve(first.own + ".env"));
    note("its variables",
        sorted(
            variables.stream().filter(line -> line.matches("APP(LICATION_WEB|_SUBMIT).*")).toList(),
            line -> line.replaceAll("=\\d{13}$", "=TIME")));
    first.register();
    Container kept = first.obtainOne();
    first.start(kept);
    // Only a container that its node has reported is kept. A later one's end shows that it has.
    Container later = first.obtain(first.rowsFor(kept.getNodeId(), 1)).get(0);
    first.start(later);
    end(later.getId(), 0);
    first.exitStatus(later);
    ApplicationReport running = awaitState(id, YarnApplicationState.RUNNING);
    note("its tracking URLs",
        all(running.getTrackingUrl(), running.getOriginalTrackingUrl(), running.getAMRMToken()));
    await("the lists",
        () -> ana().getQueueInfo("default").getQueueStatistics().getAllocatedMemoryMB() == 2048);
    for (String route : List.of("metrics", "scheduler", "nodes", "appstatistics"))
      noteRest("busy " + route, route);
    noteRest("running applications", "apps?states=RUNNING");
    for (String part : List.of("", "appattempts", "state", "queue", "priority")) {
      noteRest("running application " + part, "apps/" + id + (part.isEmpty() ? "" : "/" + part));
    }

    end(first.own, 3);
    Master second = Master.managed(id, 2);
    note("between attempts", ClientParts.describe(ana().getApplicationReport(id)));
    noteError("allocate from a replaced attempt", () -> first.allocate(request -> {}));
    note("kept containers",
        sorted(second.register().getContainersFromPreviousAttempts(),
            each -> each.getId().equals(kept.getId())));
    note("a kept container, to its new master", second.status(kept).getState());
    ana().failApplicationAttempt(second.own.getApplicationAttemptId());

    Master third = Master.managed(id, 3);
    third.register();
    end(kept.getId(), 0);
    note("the end of a kept container", third.exitStatus(kept));
    third.finish(FinalApplicationStatus.SUCCEEDED);
    end(third.own, 0);
    ApplicationReport finished = awaitState(id, YarnApplicationState.FINISHED);
    note("a finished application",
        all(ClientParts.describe(finished), finished.getTrackingUrl(),
            finished.getOriginalTrackingUrl()));
    await("its last attempt to end",
        ()
            -> ana()
                   .getApplicationAttemptReport(third.own.getApplicationAttemptId())
                   .getYarnApplicationAttemptState()
            == YarnApplicationAttemptState.FINISHED);
    note("its attempts",
        sorted(ana().getApplicationAttempts(id),
            each
            -> all(each.getApplicationAttemptId().getAttemptId(),
                each.getYarnApplicationAttemptState(), each.getAMContainerId() != null,
                each.getFinishTime() > 0)));
    noteRest("a finished application", "apps/" + id);
  }

  static void failures() throws Exception {
    ApplicationId failing = submit("ana", context -> context.setAMContainerSpec(command("exit 3")));
    ApplicationReport failed = awaitState(failing, YarnApplicationState.FAILED);
    note("a master that keeps failing",
        all(failed.getFinalApplicationStatus(),
            failed.getCurrentApplicationAttemptId().getAttemptId()));

    ApplicationId id = submit("ana", context -> {});
    Master master = Master.managed(id, 1);
    master.register();
    ana().killApplication(id);
    noteError("a killed master's farewell", () -> master.finish(FinalApplicationStatus.FAILED));
    note("after that farewell", ana().getApplicationReport(id).getFinalApplicationStatus());
  }

  static void restart() throws Exception {
    Master before = Master.registered("ana", "default");
    Container container = before.obtainOne();
    before.start(container);
    System.out.println("RESTART");
    await("the new manager", () -> Files.exists(folder.resolve("restarted")));
    await("the nodes", () -> ana().getNodeReports(NodeState.RUNNING).size() == 2);
    Master master = new Master(before.application, before.token); // On a new connection.
    master.nodeTokens.putAll(before.nodeTokens);
    master.responseId = before.responseId;
    noteError("allocate after a restart", () -> master.allocate(request -> {}));
    master.register();
    note("the first reply after a restart", master.allocate(request -> {}).getResponseId());
    note("a container after a restart", master.status(container).getState());
    end(container.getId(), 5);
    note("its end after a restart", master.exitStatus(container));
    Container fresh = master.obtainOne();
    noteError("a start after a restart", () -> master.start(fresh));
  }

  static void drain() throws Exception {
    Master master = Master.registered("ana", "default");
    NodeId node = nodes().get(0).getNodeId();
    master.start(master.obtain(master.rowsFor(node, 1)).get(0));
    Files.writeString(
        Path.of(CONF.get(YarnConfiguration.RM_NODES_EXCLUDE_FILE_PATH)), node.getHost() + "\n");
    as(UserGroupInformation.createRemoteUser("boss"),
        () -> ClientRMProxy.createRMProxy(CONF, ResourceManagerAdministrationProtocol.class))
        .refreshNodes(RefreshNodesRequest.newInstance(DecommissionType.GRACEFUL, 600));
    var updated = master
                      .allocateUntil("news of the node",
                          reply
                          -> reply.getUpdatedNodes().stream().anyMatch(
                              each -> each.getNodeState() != NodeState.RUNNING))
                      .getUpdatedNodes();
    note("updated nodes",
        sorted(updated,
            each
            -> all(each.getNodeId().getHost(), each.getNodeState(), each.getNodeUpdateType())));
  }
}
