import java.io.File;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Spark's own block server as an auxiliary service. It stands in for YarnShuffleService, which does
 * the same, and which the pyspark package lacks.
 */
public final class SparkShuffle extends AuxiliaryService {
  private static final int PORT = 7337;
  private ExternalBlockHandler blocks;

  public SparkShuffle() {
    super("spark_shuffle");
  }

  @Override
  protected void serviceStart() throws Exception {
    TransportConf conf = new TransportConf("shuffle", new MapConfigProvider(Map.of()));
    blocks = new ExternalBlockHandler(conf, new File(getRecoveryPath().toString(), "executors"));
    new TransportContext(conf, blocks, true).createServer(PORT, List.of());
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext context) {}

  @Override
  public void stopApplication(ApplicationTerminationContext context) {
    blocks.applicationRemoved(context.getApplicationId().toString(), false);
  }

  @Override
  public ByteBuffer getMetaData() {
    return ByteBuffer.allocate(0);
  }
}
