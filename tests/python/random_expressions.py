"""A table of awkward values, and random well-typed SQL expressions on it."""

import datetime as dt
import math
import random
import re
from decimal import Decimal

import pyarrow as pa

ROWS = 96


def _integers(bits, signed=True):
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    small = [0, 1, 2, 3, 5, 7, 10, 15, 25, 100, -1, -2, -3, -7, -15]
    return [low, high, high // 3, *(each for each in small if each >= low)]


def _decimals(precision, scale):
    most = Decimal(f"{'9' * precision}e-{scale}")
    return [
        most,
        most.copy_negate(),
        *map(Decimal, ["0", "1", "-1", "0.5", "-0.5", "2.5", "-2.5", "7.4", "99.9", "-12.3"]),
    ]


FLOATS = [0.0, -0.0, 0.1, 0.5, -0.5, 1.5, 2.5, -2.5, 3.0, 99.995, 1e-5, 1e10, -1e30]
FLOATS += [math.nan, math.inf, -math.inf]
_INSTANTS = """
    1700-02-28T12:00 1900-03-01 1969-12-31T23:59:59.9995 1969-07-20T20:17:40.5 1970-01-01
    1999-12-31T23:59:59.999999 2000-02-29T06:30 2021-01-03T01:02:03.004005 2024-01-30T23:00
    2024-01-31T01:00 2024-02-29 2024-12-30T12:00:00.5 2026-03-31T18:45:10 2200-01-01
    """
INSTANTS = [dt.datetime.fromisoformat(text) for text in _INSTANTS.split()]
TEXTS = [
    "",
    " ",
    "a",
    "abc",
    "a,b,,c",
    " Hello World ",
    "aaa",
    "ÀÉî ß",
    "日本語",
    "x🙂y",
    "a%b_c",
    "\tA\n",
]
TEXTS += ["7", "-12", "2.5", "1e2", "300", "true", "2024-02-29", "2024-01-31 10:00:00", "\u00a0b"]
DOCUMENTS = [
    '{"a": 1, "b": {"c": [1, 2.50, "x"]}, "s": "é\\n\\"q\\""}',
    '{"a": null, "b": [], "s": ""}',
    '{"a": [true, {"c": 1e3}], "a b": -0.0}',
    '[1, [2, 3], {"a": "7"}]',
    '"text"',
    "12345678901234567890123",
    "null",
]
VECTORS = [[0, 0, 0], [1, 0, 0], [1, 2, 3], [-1.5, 0.25, 4], [0.5, 0.5, -8]]

# name: (kind, type, values)
COLUMNS = {
    **{
        f"i{bits}": ("int", getattr(pa, f"int{bits}")(), _integers(bits))
        for bits in (8, 16, 32, 64)
    },
    **{
        f"u{bits}": ("int", getattr(pa, f"uint{bits}")(), _integers(bits, False))
        for bits in (8, 32, 64)
    },
    "d4": ("decimal", pa.decimal128(4, 1), _decimals(4, 1)),
    "d18": ("decimal", pa.decimal128(18, 3), _decimals(18, 3)),
    "d30": ("decimal", pa.decimal128(30, 10), _decimals(30, 10)),
    "f32": ("float", pa.float32(), FLOATS),
    "f64": ("float", pa.float64(), [*FLOATS, 1e308]),
    "flag": ("bool", pa.bool_(), [True, False]),
    "s": ("text", pa.string(), TEXTS),
    "large": ("text", pa.large_string(), TEXTS),
    "coded": ("text", pa.dictionary(pa.int32(), pa.string()), TEXTS),
    "d": ("date", pa.date32(), [each.date() for each in INSTANTS]),
    "ts": ("timestamp", pa.timestamp("us"), INSTANTS),
    "ms": ("other_unit", pa.timestamp("ms"), INSTANTS),
    "ns": ("other_unit", pa.timestamp("ns"), INSTANTS),
    "tz": ("zoned", pa.timestamp("us", "Asia/Tokyo"), INSTANTS),
    "t": ("time", pa.time64("us"), [each.time() for each in INSTANTS]),
    "numbers": ("ints", pa.list_(pa.int32()), [[], [1], [3, None, 7], [2, 2, -1, 100]]),
    "tags": ("texts", pa.large_list(pa.string()), [[], ["a"], ["abc", None, ""], ["7", "a"]]),
    "m": ("map", pa.map_(pa.string(), pa.int64()), [[], [("a", 1)], [("abc", None), ("a", -5)]]),
    "doc": ("document", pa.string(), DOCUMENTS),
    "v": ("vector", pa.list_(pa.float32(), 3), VECTORS),
}

UNITS = [
    "century",
    "decade",
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "millisecond",
]
PARTS = [*UNITS, "millennium", "microsecond", "dayofweek", "isodow", "dayofyear", "isoyear"]

# kind: literals, which are leaves beside the kind's columns
LEAVES = {
    "int": ["0", "1", "2", "7", "(-3)", "100", "300", "5000000000"],
    "small": ["0", "1", "2", "3", "7", "(-1)", "(-2)", "(-7)", "(i8 % 5)"],
    "places": ["0", "1", "2", "(-1)"],
    "decimal": ["0.5", "1.25", "(-7.40)", "100.0"],
    "float": ["0e0", "2e0", "1e-1", "(-2.5e0)"],
    "bool": ["true", "false"],
    "text": ["''", "'a'", "','", "'b'", "'É'", "'abc'", "' '"],
    "pattern": ["'%a%'", "'a_c'", "'%WORLD%'", "'àé%'", "'_'", "'%'", "s"],
    "regex": ["'a+'", "'^(\\w)(\\w)?'", "'([(,])(b)'", "'\\d+$'", "'(?i)(h|é)'", "'x*'", "'\\bW'"],
    "date": ["DATE '2024-01-31'", "DATE '1969-12-31'"],
    "timestamp": ["TIMESTAMP '2024-02-29 00:00:00'", "TIMESTAMP '1969-12-31 23:59:59.5'"],
    "interval": ["INTERVAL 1 MONTH", "INTERVAL 7 DAY", "INTERVAL '1 year -2 days 03:00:00.5'"],
    "width": ["INTERVAL 5 MINUTE", "INTERVAL 7 HOUR", "INTERVAL 3 DAY", "INTERVAL 5 MONTH"],
    "unit": [f"'{unit}'" for unit in UNITS],
    "part": PARTS,
    "path": ["'a'", "'s'", "'a b'", "1", "'$.b.c[1]'", "'$.a[#-1]'", "'/b/c/2'", "'$'", "'$[2].a'"],
    "vector": ["[1, 2, 3]::FLOAT[3]"],
    "integer_type": ["TINYINT", "INTEGER", "BIGINT", "UBIGINT"],
    "decimal_type": ["DECIMAL(5, 1)", "DECIMAL(18, 0)", "DECIMAL(28, 6)"],
    "order": ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"],
    "sum": ["+", "-", "*"],
}
# kind: the kinds that it stands for
UNIONS = {
    "exact": ["int", "decimal"],
    "number": ["int", "decimal", "float"],
    "instant": ["date", "timestamp", "zoned", "other_unit"],
    "shown": ["int", "decimal", "bool", "date", "timestamp", "zoned", "time", "interval", "ints"],
}
_FORMS = {
    "int": """
        ({int} {sum} {int}); ({int} // {int}); ({int} % {int}); abs({int}); (- i32); sign({number})
        round(i32 // 4, {places}); CAST({exact} AS {integer_type}); CAST({float} AS BIGINT)
        TRY_CAST({exact} AS {integer_type}); TRY_CAST(s AS INTEGER); CAST({bool} AS INTEGER)
        length({text}); strlen({text}); instr({text}, {text}); len({ints}); {ints}[{small}]
        m[{text}]; {part}({instant}); extract(hour FROM {time}); date_part({unit}, {instant})
        ({date} - {date}); epoch_us({instant}); date_diff({unit}, {timestamp}, {timestamp})
        day({interval}); list_position({ints}, {small}); json_array_length({document})
        """,
    "decimal": """
        ({decimal} {sum} {exact}); ({int} {sum} {decimal}); (d18 % {decimal}); (- {decimal})
        abs({decimal}); round({decimal}); round(d18, {places}); floor({decimal})
        ceil({decimal}); trunc({decimal}); CAST({exact} AS {decimal_type})
        TRY_CAST(f64 AS {decimal_type}); TRY_CAST(s AS {decimal_type}); coalesce({decimal}, {int})
        """,
    "float": """
        ({float} {sum} {number}); ({number} / {number}); ({float} // {number}); ({float} % {number})
        (- {float}); abs({float}); round({float}); round({float}, {places}); floor({float})
        ceil({int}); sqrt({number}); ln({number}); log10({number}); exp({number}); sin({number})
        pow({number}, {small}); CAST({number} AS DOUBLE); TRY_CAST({number} AS FLOAT)
        TRY_CAST(s AS DOUBLE); epoch({timestamp}); epoch({interval}); coalesce({float}, {number})
        array_distance({vector}, {vector}); array_cosine_distance({vector}, {vector})
        array_inner_product({vector}, {vector}); list_distance({vector}, [1e0, 0e0, 5e-1])
        """,
    "bool": """
        ({int} {order} {int}); ({decimal} {order} {decimal}); ({float} {order} {float})
        ({text} {order} {text}); ({timestamp} {order} {timestamp}); ({date} {order} {timestamp})
        ({bool} AND {bool}); ({bool} OR {bool}); (NOT {bool}); ({shown} IS NULL); ({bool} IS TRUE)
        ({int} IN (1, 7, NULL)); ({text} NOT IN ('a', 'abc')); ({int} BETWEEN {small} AND {int})
        ({text} LIKE {pattern}); ({text} ILIKE {pattern}); starts_with({text}, {text})
        ends_with({text}, {text}); contains(s, {text}); regexp_matches({text}, {regex})
        regexp_full_match({text}, {regex}); ({text} IN tags); list_contains({ints}, {small})
        ({text} IN m); isnan({float}); json_valid(s); ({interval} {order} INTERVAL 30 DAY)
        """,
    "text": """
        lower({text}); upper({text}); trim({text}); ltrim({text}, {text}); rtrim({text}, 'cé ')
        substr({text}, {small}); substr({text}, {small}, {small}); left({text}, {small})
        right({text}, {small}); s[{small}:{small}]; ({text} || {text}); concat({text}, {shown})
        concat_ws({text}, s, {text}); replace({text}, {text}, {text}); repeat({text}, {small})
        split_part({text}, {text}, {small}); lpad({text}, {small}, 'é.'); {texts}[{small}]
        regexp_extract({text}, {regex}); regexp_extract({text}, {regex}, 1)
        regexp_replace({text}, {regex}, '<\\0>'); regexp_replace({text}, {regex}, '-', 'g')
        CAST({shown} AS VARCHAR); CAST(f64 AS VARCHAR); ({document} ->> {path})
        strftime({timestamp}, '%a %-d %B %Y, %I:%M:%S.%g %p, day %j of week %V')
        """,
    "date": """
        CAST({instant} AS DATE); ({date} + {small}); ({date} - {small}); last_day({timestamp})
        TRY_CAST(s AS DATE); make_date(2024, {small}, 29)
        """,
    "timestamp": """
        ({timestamp} + {interval}); ({timestamp} - {interval}); ({date} + {interval})
        date_trunc({unit}, {timestamp}); date_trunc({unit}, {date}); ({other_unit} + {interval})
        CAST({instant} AS TIMESTAMP); TRY_CAST(s AS TIMESTAMP); epoch_ms(i32); ({date} + {time})
        time_bucket({width}, {timestamp})
        """,
    "zoned": "({zoned} - {interval}); date_trunc({unit}, {zoned}); to_timestamp(d4)",
    "time": "CAST({timestamp} AS TIME); ({time} + {interval})",
    "interval": """
        ({timestamp} - {timestamp}); ({interval} + {interval}); ({interval} * {small})
        (- {interval}); to_days({small}); to_hours({small}); to_seconds(d4)
        """,
    "ints": "[{small}, i32]; {ints}[{small}:{small}]; ({ints} || {ints}); list_concat({ints}, [1])",
    "texts": "string_split({text}, {text}); map_keys(m); [{text}, s]",
    "document": "({document} -> {path})",
}
_CHOICES = """
    CASE WHEN {bool} THEN {0} ELSE {0} END; CASE i8 WHEN 1 THEN {0} WHEN {small} THEN {0} END
    coalesce({0}, {0}); nullif({0}, {0})
    """
_EXTREMES = ["least({0}, {0})", "greatest({0}, {0}, {0})"]


def _split(forms):
    return [form.strip() for form in re.split(r"[;\n]", forms) if form.strip()]


FORMS = {kind: _split(forms) for kind, forms in _FORMS.items()}
for _kind in ("int", "decimal", "float", "text", "date", "timestamp"):
    FORMS[_kind] += _split(_CHOICES.replace("{0}", f"{{{_kind}}}"))
    # Either zero is a right answer among floats, and adding one makes them alike.
    _form = "({} + 0)" if _kind == "float" else "{}"
    FORMS[_kind] += [_form.format(each.format(f"{{{_kind}}}")) for each in _EXTREMES]


def make_table(rng: random.Random) -> pa.Table:
    """Values come in runs, so that small row groups have narrow bounds."""
    columns = {"id": pa.array(range(ROWS))}
    for name, (kind, type_, values) in COLUMNS.items():
        # Parquet writers cannot store a null among lists of a fixed size.
        choices = [*values, *([] if kind == "vector" else [None, None])]
        picked = rng.choices(range(len(choices)), k=ROWS // 2)
        picked += sorted(rng.choices(range(len(choices)), k=ROWS // 2))
        columns[name] = pa.array([choices[each] for each in picked], type_)
    return pa.table(columns)


def fill(rng: random.Random, form: str, depth: int) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: expression(rng, found[1], depth - 1), form)


def expression(rng: random.Random, kind: str, depth: int) -> str:
    if kind in UNIONS:
        kind = rng.choice(UNIONS[kind])
    if depth > 0 and kind in FORMS and rng.random() < 0.75:
        return fill(rng, rng.choice(FORMS[kind]), depth)
    columns = [name for name, (own, _, _) in COLUMNS.items() if own == kind]
    use_column = columns and (kind not in LEAVES or rng.random() < 0.7)
    return rng.choice(columns if use_column else LEAVES[kind])
