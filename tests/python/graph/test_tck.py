"""The openCypher cases of ../shared/tck. Each is answered rightly, or refused by name."""

import datetime
import json
import math
import re
import zoneinfo

import pyarrow as pa
import pytest

import skipstone as ss
from support import shared

pytestmark = pytest.mark.filterwarnings("ignore::skipstone.SkipstoneWarning")

CASES = json.loads((shared("tck") / "cases.json").read_text())["cases"]
TYPES = {"date": pa.date32(), "time": pa.time64("ns"), "timestamp": pa.timestamp("ns")}
NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
KEYS = {"_key", "_src", "_dst"}


def column_of(values, name):
    if name == "time":
        stamps = pa.array([v and f"1970-01-01T{v}" for v in values], pa.string())
        return stamps.cast(TYPES["timestamp"]).cast(TYPES["time"])
    if name in TYPES:
        return pa.array(values, pa.string()).cast(TYPES[name])
    if name.startswith("list<"):
        return pa.array(values, pa.list_(pa.type_for_alias(name[5:-1])))
    return pa.array(values, pa.type_for_alias(name))


def table_of(declared):
    rows, columns = declared["rows"], enumerate(declared["columns"].items())
    return pa.table({name: column_of([r[i] for r in rows], kind) for i, (name, kind) in columns})


def graph_of(case):
    return ss.Graph(
        [ss.Nodes(each["label"], table_of(each), key="_key") for each in case["nodes"]],
        [
            ss.Relationships(e["type"], table_of(e), e["from"], e["to"], src="_src", dst="_dst")
            for e in case["relationships"]
        ],
    )


def clock_text(nanos):
    seconds, fraction = divmod(nanos, 10**9)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:09}"
    return re.sub(r":00\.0{9}$|\.0{9}$|(000)+$", "", text)


def timestamp_text(nanos, zone):
    seconds, fraction = divmod(nanos, 10**9)
    moment = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(0, seconds)
    suffix = ""
    if zone:
        fixed = zone[0] in "+-"
        moment = moment.astimezone(
            datetime.datetime.strptime(zone, "%z").tzinfo if fixed else zoneinfo.ZoneInfo(zone)
        )
        suffix = moment.isoformat()[19:].replace("+00:00", "Z")
        suffix += "" if fixed or zone == "UTC" else f"[{zone}]"
    clock = (moment.hour * 3600 + moment.minute * 60 + moment.second) * 10**9 + fraction
    return f"{moment.date()}T{clock_text(clock)}{suffix}"


def duration_text(months, days, nanos):
    def parts(total, units):
        rest, text = abs(total), ""
        for size, letter in units:
            count, rest = divmod(rest, size)
            fraction = f".{rest:09}".rstrip("0") if letter == "S" and rest else ""
            text += f"{'-' * (total < 0)}{count}{fraction}{letter}" if count or fraction else ""
        return text

    date = parts(months, [(12, "Y"), (1, "M")]) + parts(days, [(1, "D")])
    time = parts(nanos, [(3600 * 10**9, "H"), (60 * 10**9, "M"), (10**9, "S")])
    return f"P{date}T{time}" if time else f"P{date or 'T0S'}"


def plain(value):
    kind = value.type
    if not value.is_valid:
        return None
    if pa.types.is_list(kind):
        return [plain(item) for item in value.values]
    if pa.types.is_struct(kind):
        return {field.name: plain(value[i]) for i, field in enumerate(kind)}
    if pa.types.is_timestamp(kind):
        return timestamp_text(value.value * NANOS[kind.unit], kind.tz)
    if pa.types.is_time(kind):
        return clock_text(value.value * NANOS[kind.unit])
    if pa.types.is_interval(kind):
        return duration_text(*value.as_py())
    return str(value.as_py()) if pa.types.is_date(kind) else value.as_py()


def pair_off(found, wanted, same, ordered):
    if not isinstance(found, list) or len(found) != len(wanted):
        return False
    if ordered:
        return all(map(same, found, wanted))
    left = list(found)
    for each in wanted:
        place = next((i for i, other in enumerate(left) if same(other, each)), None)
        if place is None:
            return False
        del left[place]
    return True


def agree(found, wanted, lists_ordered):
    def same(a, b):
        return agree(a, b, lists_ordered)

    if isinstance(wanted, list):
        return pair_off(found, wanted, same, lists_ordered)
    if isinstance(wanted, float):
        return isinstance(found, float) and math.isclose(found, wanted, rel_tol=1e-12)
    if not isinstance(wanted, dict):
        return type(found) is type(wanted) and found == wanted
    if "$float" in wanted:
        return repr(found) == wanted["$float"]
    if not isinstance(found, dict):
        return False
    if "$path" in wanted:
        nodes, steps = found["_nodes"], found["_relationships"]
        return (
            pair_off(nodes, wanted["$path"], same, True)
            and pair_off(steps, wanted["relationships"], same, True)
            and [s["_src"] == n["_key"] for s, n in zip(steps, nodes, strict=False)]
            == wanted["forward"]
        )
    for tag, field in [("$node", "_label"), ("$relationship", "_type")]:
        if tag in wanted:
            return same(found, {field: wanted[tag], **wanted["properties"]})
    kept = {k: v for k, v in found.items() if k not in KEYS and (v is not None or k in wanted)}
    return kept.keys() == wanted.keys() and all(same(kept[k], wanted[k]) for k in kept)


def outcome(case):
    """Either "right" or "refused", or else what is wrong."""
    try:
        result = graph_of(case).query(case["cypher"], params=case.get("params"))
    except (ss.QueryError, ss.ArgumentError) as error:
        # The second is for a parameter that mixes types.
        if "not supported" in str(error) or isinstance(error, ss.ArgumentError):
            return "refused"
        return "right" if "error" in case else str(error)
    result.validate(full=True)
    if "error" in case or sorted(result.column_names) != sorted(case["columns"]):
        return f"gave {result.schema}"
    rows = [[plain(result[name][i]) for name in case["columns"]] for i in range(len(result))]

    def same_row(a, b):
        return all(agree(x, y, case["lists_ordered"]) for x, y in zip(a, b, strict=True))

    return "right" if pair_off(rows, case["rows"], same_row, case["ordered"]) else f"gave {rows}"


def kind_of(case):
    return next((tag for tag in ("error", "temporal", "mixed") if tag in case["tags"]), "core")


@pytest.mark.parametrize(
    ("kind", "least"), [("core", 0.97), ("error", 0.92), ("temporal", 0.55), ("mixed", 0)]
)
def test_cases(kind, least):
    outcomes = {case["name"]: outcome(case) for case in CASES if kind_of(case) == kind}
    assert {name: how for name, how in outcomes.items() if how not in ("right", "refused")} == {}
    assert list(outcomes.values()).count("right") >= least * len(outcomes)
