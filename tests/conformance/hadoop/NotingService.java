import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;

/** An auxiliary service that notes what it is told, in the file that the key "notes" names. */
public final class NotingService extends AuxiliaryService {
  public NotingService() {
    super("noting");
  }

  @Override
  protected void serviceStart() {
    note("started " + ProcessHandle.current().pid() + " " + System.getProperty("mark"));
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext context) {
    CharSequence data = StandardCharsets.UTF_8.decode(context.getApplicationDataForService());
    note("began " + context.getApplicationId() + " " + context.getUser() + " " + data);
  }

  @Override
  public void stopApplication(ApplicationTerminationContext context) {
    note("ended " + context.getApplicationId());
  }

  @Override
  public ByteBuffer getMetaData() {
    return StandardCharsets.UTF_8.encode("warp");
  }

  private void note(String line) {
    try {
      Files.writeString(
          Paths.get(getConfig().get("notes")),
          line + "\n",
          StandardOpenOption.CREATE,
          StandardOpenOption.APPEND);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
