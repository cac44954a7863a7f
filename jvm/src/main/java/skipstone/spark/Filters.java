package skipstone.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Extract;
import org.apache.spark.sql.connector.expressions.GeneralScalarExpression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.AlwaysFalse;
import org.apache.spark.sql.connector.expressions.filter.AlwaysTrue;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimeType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Spells Spark's predicates as trees, with "unknown" for what it does not understand. The engine
 * decides what it can make of them. Closing this frees every tree that it has made.
 */
final class Filters implements AutoCloseable {
  private static final Map<String, String> COMPARISONS =
      Map.of(
          "=", "equal",
          "<>", "not_equal",
          "<", "less",
          "<=", "less_equal",
          ">", "greater",
          ">=", "greater_equal",
          "STARTS_WITH", "starts_with",
          "ENDS_WITH", "ends_with",
          "CONTAINS", "contains");
  private static final Map<String, String> ARITHMETIC =
      Map.of("+", "wrapping_add", "-", "wrapping_subtract", "*", "wrapping_multiply");
  private static final Set<String> DATE_PARTS = Set.of("YEAR", "MONTH", "DAY");

  /**
   * @param condition true at least wherever Spark's predicate is, or null for everywhere
   * @param exact and nowhere else
   */
  record Translation(Handle condition, boolean exact) {}

  private final SkipstoneTable table;
  private final List<Handle> made = new ArrayList<>();

  Filters(SkipstoneTable table) {
    this.table = table;
  }

  /** Whether values of this type compare in Spark as they do in the engine. */
  static boolean comparesAlike(DataType type) {
    return type instanceof NumericType
        || type.equals(DataTypes.StringType)
        || type instanceof BinaryType
        || type instanceof BooleanType
        || type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType
        || type instanceof TimeType
        || type instanceof DayTimeIntervalType;
  }

  Translation translate(Predicate predicate) {
    int[] exact = new int[1];
    long condition = Native.scanTranslate(table.view(), tree(predicate), exact);
    return new Translation(condition == 0 ? null : keep(condition), exact[0] != 0);
  }

  /** Null if nothing is left of them. */
  Handle all(List<Predicate> predicates) {
    Handle[] parts =
        predicates.stream()
            .map(predicate -> translate(predicate).condition())
            .filter(condition -> condition != null)
            .toArray(Handle[]::new);
    return parts.length == 0 ? null : call("and", parts);
  }

  /** Whether the engine sees the very values of a column that Spark does, and so sorts alike. */
  boolean sortsAlike(NamedReference column) {
    return translate(new Predicate("<", new Expression[] {column, column})).exact();
  }

  @Override
  public void close() {
    made.forEach(Handle::close);
  }

  private Handle keep(long expr) {
    made.add(new Handle(expr, Native::exprFree));
    return made.get(made.size() - 1);
  }

  private Handle call(String function, Handle... args) {
    return keep(Native.exprCall(Native.text(function), args));
  }

  private Handle unknown() {
    return call("unknown");
  }

  private Handle column(NamedReference column) {
    return keep(Native.exprColumn(Native.texts(column.fieldNames())));
  }

  private Handle tree(Expression node) {
    if (node instanceof AlwaysTrue || node instanceof AlwaysFalse) {
      return values(DataTypes.BooleanType, List.of(node instanceof AlwaysTrue), false);
    }
    if (node instanceof NamedReference column) {
      return comparesAlike(typeOf(column)) ? column(column) : unknown();
    }
    if (node instanceof Literal<?> literal) {
      return values(literal.dataType(), Arrays.asList((Object) literal.value()), false);
    }
    if (node instanceof Extract part && DATE_PARTS.contains(part.field())) {
      boolean ofDate = part.source() instanceof NamedReference c && typeOf(c) instanceof DateType;
      return ofDate ? call(part.field().toLowerCase(Locale.ROOT), tree(part.source())) : unknown();
    }
    return node instanceof GeneralScalarExpression call ? call(call) : unknown();
  }

  private Handle call(GeneralScalarExpression node) {
    Expression[] args = node.children();
    String name = node.name();
    if (COMPARISONS.containsKey(name)) {
      return call(COMPARISONS.get(name), trees(Arrays.asList(args)));
    }
    if (ARITHMETIC.containsKey(name) && args.length == 2) {
      return args[args[0] instanceof Literal ? 0 : 1] instanceof Literal<?> constant
              && constant.dataType() instanceof IntegralType type
          ? call(ARITHMETIC.get(name), tree(args[0]), tree(args[1]), nullOf(type))
          : unknown();
    }
    String lower = name.toLowerCase(Locale.ROOT);
    return switch (name) {
      case "AND", "OR" -> call(lower, trees(chain(name, node, new ArrayList<>())));
      case "NOT" -> call(lower, tree(args[0]));
      case "IS_NULL", "IS_NOT_NULL" ->
          call(lower, args[0] instanceof NamedReference c ? column(c) : tree(args[0]));
      case "LOWER", "UPPER" -> call("unicode_" + lower, tree(args[0]));
      case "<=>" -> nullSafeEqual(tree(args[0]), tree(args[1]));
      case "IN" -> in(args[0], Arrays.asList(args).subList(1, args.length));
      default -> unknown();
    };
  }

  private Handle[] trees(List<Expression> nodes) {
    return nodes.stream().map(this::tree).toArray(Handle[]::new);
  }

  private static List<Expression> chain(String connective, Expression node, List<Expression> out) {
    if (node instanceof Predicate link && link.name().equals(connective)) {
      Arrays.stream(link.children()).forEach(child -> chain(connective, child, out));
    } else {
      out.add(node);
    }
    return out;
  }

  private Handle nullSafeEqual(Handle a, Handle b) {
    return call(
        "or",
        call("and", call("equal", a, b), call("is_not_null", a), call("is_not_null", b)),
        call("and", call("is_null", a), call("is_null", b)));
  }

  private Handle in(Expression subject, List<Expression> items) {
    if (items.isEmpty()) {
      return tree(new AlwaysFalse());
    }
    List<Object> values = new ArrayList<>();
    DataType type = items.get(0) instanceof Literal<?> first ? first.dataType() : null;
    for (Expression item : items) {
      if (!(item instanceof Literal<?> literal) || !literal.dataType().equals(type)) {
        return unknown();
      }
      values.add(literal.value());
    }
    // In a long list, Spark tells the two zeros apart.
    boolean isFloat = type instanceof FloatType || type instanceof DoubleType;
    return call(isFloat ? "loose_in" : "in", tree(subject), values(type, values, true));
  }

  private Handle nullOf(DataType type) {
    return values(type, Arrays.asList((Object) null), false);
  }

  /** From Spark's internal values. */
  private Handle values(DataType type, List<?> values, boolean asList) {
    if (!comparesAlike(type)
        || values.stream().anyMatch(value -> value instanceof UTF8String s && !s.isValid())) {
      return unknown();
    }
    StructType schema = new StructType().add("value", type);
    try (VectorSchemaRoot root = VectorSchemaRoot.create(Types.toArrow(schema), Engine.ALLOCATOR);
        ArrowSchema outType = ArrowSchema.allocateNew(Engine.ALLOCATOR);
        ArrowArray out = ArrowArray.allocateNew(Engine.ALLOCATOR)) {
      root.getVector(0).setInitialCapacity(values.size());
      ArrowWriter writer = ArrowWriter.create(root);
      values.forEach(value -> writer.write(new GenericInternalRow(new Object[] {value})));
      writer.finish();
      Data.exportVector(Engine.ALLOCATOR, root.getVector(0), null, out, outType);
      return keep(Native.exprValues(outType.memoryAddress(), out.memoryAddress(), asList));
    }
  }

  private DataType typeOf(NamedReference column) {
    DataType type = table.viewTypes();
    for (String name : column.fieldNames()) {
      if (!(type instanceof StructType struct) || struct.getFieldIndex(name).isEmpty()) {
        return DataTypes.NullType;
      }
      type = struct.apply(name).dataType();
    }
    return type;
  }
}
