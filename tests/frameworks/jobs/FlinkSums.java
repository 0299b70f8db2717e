import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Sums 0 to 999 by their remainders modulo 3, and prints the sums on the task managers. */
public final class FlinkSums {
  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
    flink.fromSequence(0, 999).keyBy(number -> number % 3).reduce(Long::sum).print("sum");
    flink.execute("sums");
  }
}
