package skipstone.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A user's options, by their names in lower case. None is unknown, and none is a secret. */
record Options(Map<String, String> texts) {
  /** These say how a table is read or written. The others say which table it is. */
  static final List<String> OF_SCAN = List.of("task_bytes", "shard_by");

  static final List<String> OF_WRITE = List.of("commit_id", "message", "layout", "new_columns");
  static final List<String> OF_NEW_TABLE = List.of("partition_by", "sort_by", "layout");

  /** These show only a part of a table, or an earlier state. */
  static final List<String> OF_VIEW =
      words("where columns limit snapshot version tag changes_start changes_end include_moved");

  private static final List<String> OF_PLACE =
      words("path paths table union_by_name index_dir data_path moved metadata_schema create");
  private static final List<String> ALL =
      Stream.of(OF_PLACE, OF_VIEW, OF_SCAN, OF_WRITE, OF_NEW_TABLE)
          .flatMap(List::stream)
          .distinct()
          .toList();

  private static final String STORAGE = "storage.";
  private static final List<String> NOT_SECRET =
      words(
          "region endpoint_url anonymous role_arn virtual_addressing ca_bundle retries"
              + " connect_timeout request_timeout");
  private static final Pattern PASSWORD =
      Pattern.compile("password\\s*=|://[^/@:]*:.*@", Pattern.CASE_INSENSITIVE);
  private static final List<String> OF_URLS = words("path paths data_path index_dir");
  private static final Pattern SIGNED =
      Pattern.compile("(^|\")https?://[^\"]*\\?", Pattern.CASE_INSENSITIVE);

  Options {
    Map<String, String> lower = new TreeMap<>();
    texts.forEach((name, text) -> lower.put(name.toLowerCase(Locale.ROOT), text));
    lower.forEach(Options::check);
    texts = lower;
  }

  // Spark keeps options in its plans and logs, and sends them to every executor.
  private static void check(String name, String text) {
    if (name.startsWith(STORAGE) && !NOT_SECRET.contains(name.substring(STORAGE.length()))) {
      throw new IllegalArgumentException(
          "Spark would log the option "
              + quote(name)
              + ". Of storage it takes only "
              + String.join(", ", NOT_SECRET)
              + "; credentials come from each process's AWS variables");
    }
    if (!name.startsWith(STORAGE) && !ALL.contains(name)) {
      throw new IllegalArgumentException(
          "there is no option "
              + quote(name)
              + "; choose from "
              + String.join(", ", ALL)
              + " and storage.NAME");
    }
    boolean isAddress = name.startsWith("path") && text.contains("ducklake:");
    if ((isAddress || name.startsWith(STORAGE)) && PASSWORD.matcher(text).find()) {
      throw new IllegalArgumentException(
          "Spark would log the password in the option "
              + name
              + "; give a catalog's to the driver by PGPASSWORD or ~/.pgpass");
    }
    if (OF_URLS.contains(name) && SIGNED.matcher(text).find()) {
      throw new IllegalArgumentException(
          "Spark would log the query of the URL in the option "
              + name
              + ", which may be a signature; use s3:// and the AWS variables");
    }
    if (text.isBlank() && !name.equals("message")) {
      throw new IllegalArgumentException("the option " + name + " is empty; leave it out instead");
    }
  }

  static String quote(String text) {
    return '"' + text.replaceAll("\\p{C}", "?") + '"';
  }

  private static List<String> words(String text) {
    return List.of(text.split(" "));
  }

  boolean has(String name) {
    return texts.containsKey(name);
  }

  String get(String name) {
    return texts.get(name);
  }

  void refuse(List<String> names, String why) {
    for (String name : names) {
      if (has(name)) {
        throw new IllegalArgumentException("the option " + name + " " + why);
      }
    }
  }

  /**
   * The options of one read or write of a table that was opened with these. Beside {@code own},
   * they can only repeat these, since the table is open already.
   */
  Options forUse(Map<String, String> given, List<String> own) {
    Map<String, String> wanted = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    wanted.putAll(given);
    // Spark has acted on these by itself.
    List.of("versionAsOf", "timestampAsOf").forEach(wanted::remove);
    Options use = new Options(wanted);
    use.texts.forEach(
        (name, text) -> {
          if (!own.contains(name) && !text.equals(get(name))) {
            throw new IllegalArgumentException(
                "the option " + name + " has no effect here, where only " + own + " have");
          }
        });
    return use;
  }

  /** Names and values in turn, of those of {@code names} that are given. */
  List<String> pairs(String... names) {
    List<String> pairs = new ArrayList<>();
    for (String name : names) {
      if (has(name)) {
        pairs.addAll(List.of(name, get(name)));
      }
    }
    return pairs;
  }

  List<String> storage() {
    return pairs(texts.keySet().stream().filter(n -> n.startsWith(STORAGE)).toArray(String[]::new));
  }

  List<String> paths() {
    List<String> paths = new ArrayList<>();
    if (has("paths")) {
      Engine.parse(Native.text(get("paths"))).forEach(path -> paths.add(path.asText()));
    }
    if (has("path")) {
      paths.add(get("path"));
    }
    return paths;
  }

  /** Split at the commas that are outside double quotes and parentheses. */
  List<String> list(String name) {
    List<String> items = new ArrayList<>();
    String text = has(name) ? get(name) + "," : "";
    boolean quoted = false;
    int depth = 0;
    for (int start = 0, i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      quoted ^= c == '"';
      depth += quoted ? 0 : c == '(' ? 1 : c == ')' ? -1 : 0;
      if (i == text.length() - 1 || (c == ',' && !quoted && depth == 0)) {
        items.add(text.substring(start, i).strip());
        start = i + 1;
      }
    }
    return items;
  }
}
