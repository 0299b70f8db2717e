import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;

/** An application master that calls the protocols directly, so that nothing is retried for it. */
class Master extends Stage {
  final ApplicationId application;
  final Token token;
  final ApplicationMasterProtocol manager;
  final Map<NodeId, Token> nodeTokens = new HashMap<>();
  final List<Container> granted = new ArrayList<>();
  final Map<ContainerId, ContainerStatus> completed = new HashMap<>();
  ContainerId own;
  int responseId = 0;
  private int nextPriority = 1;

  Master(ApplicationId application, Token token) throws Exception {
    this.application = application;
    this.token = token;
    manager = connect(
        ApplicationMasterProtocol.class, CONF.get(YarnConfiguration.RM_SCHEDULER_ADDRESS), token);
  }

  static Master unmanaged(String user, Consumer<ApplicationSubmissionContext> changes)
      throws Exception {
    ApplicationId id = submit(user, changes.andThen(context -> context.setUnmanagedAM(true)));
    return new Master(
        id, await("its token", () -> client(user).getApplicationReport(id).getAMRMToken()));
  }

  static Master registered(String user, String queue) throws Exception {
    Master master = unmanaged(user, context -> context.setQueue(queue));
    master.register();
    return master;
  }

  /** Takes over from the container that the manager launched for this attempt. */
  static Master managed(ApplicationId id, int attempt) throws Exception {
    ContainerId own = await("attempt " + attempt, () -> {
      for (ApplicationAttemptReport report : ana().getApplicationAttempts(id)) {
        if (report.getApplicationAttemptId().getAttemptId() == attempt
            && report.getYarnApplicationAttemptState() == YarnApplicationAttemptState.LAUNCHED) {
          return report.getAMContainerId();
        }
      }
      return null;
    });
    Path file = folder.resolve(own + ".tokens");
    await("its credentials", () -> Files.exists(file));
    var given = Credentials.readTokenStorageFile(file.toFile(), CONF).getAllTokens().stream()
        .filter(each -> each.getKind().toString().equals("YARN_AM_RM_TOKEN")).findAny().get();
    Master master = new Master(id,
        Token.newInstance(
            given.getIdentifier(), given.getKind().toString(), given.getPassword(), ""));
    master.own = own;
    return master;
  }

  static <T> T connect(Class<T> protocol, String address, Token token) throws Exception {
    InetSocketAddress socket = NetUtils.createSocketAddr(address);
    UserGroupInformation user = UserGroupInformation.createRemoteUser("master");
    if (token != null)
      user.addToken(ConverterUtils.convertFromYarn(token, SecurityUtil.buildTokenService(socket)));
    return protocol.cast(as(user, () -> YarnRPC.create(CONF).getProxy(protocol, socket, CONF)));
  }

  RegisterApplicationMasterResponse register() throws Exception {
    var reply = manager.registerApplicationMaster(
        RegisterApplicationMasterRequest.newInstance("127.0.0.1", 4040, "http://127.0.0.1:1/own"));
    responseId = 0;
    for (NMToken each : reply.getNMTokensFromPreviousAttempts())
      nodeTokens.put(each.getNodeId(), each.getToken());
    return reply;
  }

  void finish(FinalApplicationStatus status) throws Exception {
    var request = FinishApplicationMasterRequest.newInstance(
        status, "all woven", "http://127.0.0.1:1/history");
    await("its farewell", () -> manager.finishApplicationMaster(request).getIsUnregistered());
  }

  AllocateResponse allocate(Consumer<AllocateRequest> changes) throws Exception {
    AllocateRequest request =
        AllocateRequest.newInstance(responseId, 0.5f, List.of(), List.of(), null);
    changes.accept(request);
    AllocateResponse reply = manager.allocate(request);
    responseId = reply.getResponseId();
    granted.addAll(reply.getAllocatedContainers());
    for (NMToken each : reply.getNMTokens()) nodeTokens.put(each.getNodeId(), each.getToken());
    for (ContainerStatus each : reply.getCompletedContainersStatuses())
      completed.put(each.getContainerId(), each);
    return reply;
  }

  AllocateResponse allocateUntil(String what, Predicate<AllocateResponse> test) throws Exception {
    return await(what, () -> {
      AllocateResponse reply = allocate(request -> {});
      return test.test(reply) ? reply : null;
    });
  }

  /** A row under a priority that this master has yet to use. */
  ResourceRequest row(int memoryMb, int count) {
    return ResourceRequest.newBuilder()
        .priority(Priority.newInstance(nextPriority++))
        .resourceName("*")
        .capability(Resource.newInstance(memoryMb, 1))
        .numContainers(count)
        .allocationRequestId(77)
        .executionTypeRequest(ExecutionTypeRequest.newInstance(ExecutionType.GUARANTEED, true))
        .build();
  }

  /** The three rows with which AMRMClient asks for one host and no other. */
  List<ResourceRequest> rowsFor(NodeId node, int count) {
    ResourceRequest total = row(1024, count);
    ResourceRequest host = ResourceRequest.clone(total);
    host.setResourceName(node.getHost());
    total.setRelaxLocality(false);
    ResourceRequest rack = ResourceRequest.clone(total);
    rack.setResourceName("/default-rack");
    return List.of(total, rack, host);
  }

  AllocateResponse ask(List<ResourceRequest> rows) throws Exception {
    return allocate(request -> request.setAskList(rows));
  }

  List<Container> take(int count) throws Exception {
    if (granted.size() < count)
      allocateUntil(count + " containers", reply -> granted.size() >= count);
    List<Container> taken = new ArrayList<>(granted);
    granted.clear();
    return taken;
  }

  List<Container> obtain(List<ResourceRequest> rows) throws Exception {
    ask(rows);
    return take(rows.get(0).getNumContainers());
  }

  Container obtainOne() throws Exception {
    return obtain(List.of(row(1024, 1))).get(0);
  }

  void release(List<Container> containers) throws Exception {
    allocate(request -> request.setReleaseList(containers.stream().map(Container::getId).toList()));
    for (Container container : containers) exitStatus(container);
  }

  int exitStatus(Container container) throws Exception {
    allocateUntil(
        "the end of " + container.getId(), reply -> completed.containsKey(container.getId()));
    return completed.get(container.getId()).getExitStatus();
  }

  ContainerManagementProtocol node(NodeId node) throws Exception {
    return connect(ContainerManagementProtocol.class, node.toString(), nodeTokens.get(node));
  }

  static void start(ContainerManagementProtocol node, Token token) throws Exception {
    var request = StartContainerRequest.newInstance(
        waiter("touch " + folder + "/$CONTAINER_ID.began"), token);
    throwFirst(node.startContainers(StartContainersRequest.newInstance(List.of(request)))
            .getFailedRequests());
  }

  void start(Container container) throws Exception {
    start(node(container.getNodeId()), container.getContainerToken());
    await("its start", () -> Files.exists(folder.resolve(container.getId() + ".began")));
  }

  void stop(Container container) throws Exception {
    var request = StopContainersRequest.newInstance(List.of(container.getId()));
    throwFirst(node(container.getNodeId()).stopContainers(request).getFailedRequests());
  }

  ContainerStatus status(Container container) throws Exception {
    var request = GetContainerStatusesRequest.newInstance(List.of(container.getId()));
    var reply = node(container.getNodeId()).getContainerStatuses(request);
    throwFirst(reply.getFailedRequests());
    return reply.getContainerStatuses().get(0);
  }

  private static void throwFirst(Map<ContainerId, SerializedException> failures) throws Exception {
    for (SerializedException failure : failures.values()) throw (Exception) failure.deSerialize();
  }
}
