"""Checks values against the schemas of transcripts and reports.

jsonschema would need far longer for a large file than a user will wait, so the keywords that
these schemas use are compiled to functions. Tests hold the two to the same answers.
"""

import json
import re
from collections.abc import Callable
from functools import cache, partial

from termverify.resources import schema
from termverify.transcript.jsonlines import FormatError
from termverify.transcript.observation import Json

Check = Callable[[Json], None]
Compile = Callable[[Json], Check]
_TYPES = {
    "object": (dict, "an object"),
    "array": (list, "an array"),
    "string": (str, "a string"),
    "integer": (int, "an integer"),
    "boolean": (bool, "true or false"),
    "null": (type(None), "null"),
}
# For each keyword: the type that it constrains, its test, and its complaint.
_BOUNDS: dict[str, tuple[type, Callable[[Json, Json], object], str]] = {
    "minimum": (int, lambda value, bound: value >= bound, "must be at least {}"),
    "maximum": (int, lambda value, bound: value <= bound, "must be at most {}"),
    "pattern": (str, lambda value, bound: re.fullmatch(bound, value), "must match {}"),
    "minItems": (list, lambda value, bound: len(value) >= bound, "needs at least {} items"),
    "maxItems": (list, lambda value, bound: len(value) <= bound, "takes at most {} items"),
    "minProperties": (dict, lambda value, bound: len(value) >= bound, "must not be empty"),
}


def is_defined(name: str) -> bool:
    return name in schema("transcript")["$defs"]


def check_shape(name: str, value: Json, *path: str) -> None:
    try:
        _definition("transcript", name)(value)
    except FormatError as error:
        raise error.within(*path) from None


def check_report(value: Json) -> None:
    _compiled("report", schema("report"))(value)


@cache
def _definition(document: str, name: str) -> Check:
    return _compiled(document, schema(document)["$defs"][name])


def _compiled(document: str, rules: Json) -> Check:
    inner = partial(_compiled, document)
    if rules is True:
        return lambda value: None
    if "$ref" in rules:
        return _definition(document, rules["$ref"].rpartition("/")[2])
    # The commonest shapes get one call and not two: a transcript may hold millions of them.
    if rules == {"type": "string", "minLength": 1}:
        return _name
    if rules.get("type") == "object" and "properties" in rules:
        rules = {keyword: rule for keyword, rule in rules.items() if keyword != "type"}
    checks = [build(rules, inner) for keywords, build in _BUILDERS if keywords & rules.keys()]
    checks += [_bound(rules[keyword], *_BOUNDS[keyword]) for keyword in _BOUNDS if keyword in rules]
    checks += map(inner, rules.get("allOf", ()))

    def check_all(value: Json) -> None:
        for check in checks:
            check(value)

    return checks[0] if len(checks) == 1 else check_all


def _name(value: Json) -> None:
    if type(value) is not str or not value:
        raise FormatError("must be a string that is not empty")


def _type(rules: Json, inner: Compile) -> Check:
    names = rules["type"] if isinstance(rules["type"], list) else [rules["type"]]
    types = {_TYPES[name][0] for name in names}

    def check(value: Json) -> None:
        if type(value) not in types:
            raise FormatError("must be " + " or ".join(_TYPES[name][1] for name in names))

    return check


def _choice(rules: Json, inner: Compile) -> Check:
    choices = rules.get("enum") or [rules["const"]]

    def check(value: Json) -> None:
        if value not in choices:
            found = (
                f", not {json.dumps(value)}" if isinstance(value, str) and len(value) < 80 else ""
            )
            words = " or ".join(choice or "null" for choice in choices)
            raise FormatError(f"must be {words}{found}")

    return check


def _bound(bound: Json, kind: type, holds: Callable[[Json, Json], object], complaint: str) -> Check:
    def check(value: Json) -> None:
        if type(value) is kind and not holds(value, bound):
            raise FormatError(complaint.format(bound))

    return check


def _members(rules: Json, inner: Compile) -> Check:
    required = rules.get("required", ())
    known = {name: inner(shape) for name, shape in rules.get("properties", {}).items()}
    additional = rules.get("additionalProperties", True)
    other = inner(additional) if additional else None
    check_name = inner(rules.get("propertyNames", True))

    def check(value: Json) -> None:
        if type(value) is not dict:
            if "type" in rules:
                return  # Its own check has let this through.
            raise FormatError("must be an object")
        for name in required:
            if name not in value:
                raise FormatError(f'lacks the member "{name}"')
        try:
            for name, item in value.items():
                if name in known:
                    known[name](item)
                elif other:
                    check_name(name)
                    other(item)
                elif not name.startswith("x-"):
                    raise FormatError("is no known member", hint="extensions start with x-")
        except FormatError as error:
            raise error.within(name) from None

    return check


def _items(rules: Json, inner: Compile) -> Check:
    leading = [inner(shape) for shape in rules.get("prefixItems", ())]
    each = inner(rules.get("items", True))

    def check(value: Json) -> None:
        try:
            for index, item in enumerate(value):
                (leading[index] if index < len(leading) else each)(item)
        except FormatError as error:
            raise error.within(index) from None

    return check


def _condition(rules: Json, inner: Compile) -> Check:
    """Each `if` of the schema asks whether one member is present, or has one value."""
    [member] = rules["if"]["required"]
    wanted = rules["if"].get("properties", {}).get(member, {}).get("const")
    then, otherwise = inner(rules["then"]), inner(rules.get("else", True))
    return lambda value: (
        then if member in value and wanted in (None, value[member]) else otherwise
    )(value)


_BUILDERS: tuple[tuple[set[str], Callable[[Json, Compile], Check]], ...] = (
    ({"type"}, _type),
    ({"enum", "const"}, _choice),
    ({"properties", "additionalProperties"}, _members),
    ({"items", "prefixItems"}, _items),
    ({"if"}, _condition),
)
