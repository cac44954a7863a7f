package skipstone.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Gives each of our tables in a query its {@link Usage}, and changes nothing else. */
final class FindUsage extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.exists(FindUsage::isOurs) ? visit(plan, List.of(), false) : plan;
  }

  private static boolean isOurs(LogicalPlan node) {
    return node instanceof DataSourceV2Relation r && r.table() instanceof SkipstoneTable;
  }

  private static LogicalPlan visit(LogicalPlan node, List<List<Expression>> above, boolean joined) {
    if (isOurs(node)) {
      return tell((DataSourceV2Relation) node, above, joined);
    }
    if (node instanceof LocalLimit) {
      return node.mapChildren(child -> visit(child, List.of(), false));
    }
    List<List<Expression>> keys = new ArrayList<>();
    if (node instanceof Join join && join.condition().isDefined()) {
      keys.add(equated(join.condition().get()).toList());
    } else if (node instanceof Aggregate grouping) {
      keys.add(asJava(grouping.groupingExpressions()));
    } else if (node instanceof Window window) {
      keys.add(asJava(window.partitionSpec()));
    }
    above.forEach(key -> keys.add(key.stream().map(column -> before(node, column)).toList()));
    boolean isTotal = node instanceof Aggregate total && total.groupingExpressions().isEmpty();
    return node.mapChildren(
        child -> visit(child, keys, node instanceof Join || joined && !isTotal));
  }

  /** Both sides of each equality that a condition requires. */
  private static Stream<Expression> equated(Expression condition) {
    if (condition instanceof And and) {
      return Stream.concat(equated(and.left()), equated(and.right()));
    }
    return condition instanceof EqualTo equal
        ? Stream.of(equal.left(), equal.right())
        : Stream.of();
  }

  /** What a column of the node's output was before the node renamed it. */
  private static Expression before(LogicalPlan node, Expression column) {
    if (node instanceof Project project) {
      for (NamedExpression each : asJava(project.projectList())) {
        if (each instanceof Alias alias && alias.toAttribute().semanticEquals(column)) {
          return alias.child();
        }
      }
    }
    return column;
  }

  private static LogicalPlan tell(
      DataSourceV2Relation relation, List<List<Expression>> keys, boolean joined) {
    List<List<String>> names = new ArrayList<>();
    for (List<Expression> key : keys) {
      names.add(
          key.stream()
              .flatMap(column -> asJava(relation.output()).stream().filter(column::semanticEquals))
              .map(Attribute::name)
              .distinct()
              .toList());
    }
    DataSourceV2Relation told =
        relation.copy(
            ((SkipstoneTable) relation.table()).usedAs(new Usage(names, joined)),
            relation.output(),
            relation.catalog(),
            relation.identifier(),
            relation.options(),
            relation.timeTravelSpec());
    told.copyTagsFrom(relation);
    return told;
  }
}
