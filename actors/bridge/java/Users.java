package heddle.bridge;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Runs calls in a user's name. Hadoop keeps connections for each identity object, so calls with the
 * same credentials share one until it has gone unused for a while.
 */
final class Users {
  private static final long KEPT_NANOS = TimeUnit.SECONDS.toNanos(30);

  private static final class Identity {
    UserGroupInformation user;
    int calls;
    long lastUsed;
  }

  private final Map<List<Object>, Identity> identities = new HashMap<>();

  void actAs(String name, byte[] credentials, PrivilegedExceptionAction<Void> action)
      throws Exception {
    Identity identity = take(name, credentials);
    try {
      identity.user.doAs(action);
    } finally {
      for (Identity unused : giveBack(identity)) {
        FileSystem.closeAllForUGI(unused.user);
      }
    }
  }

  private synchronized Identity take(String name, byte[] tokens) throws IOException {
    List<Object> key = Arrays.asList(name, ByteBuffer.wrap(tokens));
    Identity identity = identities.get(key);
    if (identity == null) {
      Credentials credentials = new Credentials();
      if (tokens.length > 0) {
        credentials.readTokenStorageStream(new DataInputStream(new ByteArrayInputStream(tokens)));
      }
      identity = new Identity();
      identity.user = UserGroupInformation.createRemoteUser(name);
      identity.user.addCredentials(credentials);
      identities.put(key, identity);
    }
    identity.calls++;
    return identity;
  }

  private synchronized List<Identity> giveBack(Identity identity) {
    long now = System.nanoTime();
    identity.calls--;
    identity.lastUsed = now;
    List<Identity> unused = new ArrayList<>();
    identities
        .values()
        .removeIf(each -> each.calls == 0 && now - each.lastUsed > KEPT_NANOS && unused.add(each));
    return unused;
  }
}
