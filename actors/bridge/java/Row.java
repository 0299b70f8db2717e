package heddle.bridge;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;

/** One message of a call. Its first field says what the others are. */
final class Row {
  private final List<byte[]> fields;

  Row(List<byte[]> fields) {
    this.fields = fields;
  }

  int size() {
    return fields.size();
  }

  boolean is(String kind) {
    return text(0).equals(kind);
  }

  byte[] bytes(int field) {
    return fields.get(field);
  }

  String text(int field) {
    return new String(bytes(field), StandardCharsets.UTF_8);
  }

  /** Null in place of an empty one. */
  String textOrNull(int field) {
    return bytes(field).length == 0 ? null : text(field);
  }

  long number(int field) {
    return Long.parseLong(text(field));
  }

  boolean flag(int field) {
    return number(field) != 0;
  }

  List<String> textsFrom(int field) {
    return fields.stream()
        .skip(field)
        .map(each -> new String(each, StandardCharsets.UTF_8))
        .collect(Collectors.toList());
  }
}
