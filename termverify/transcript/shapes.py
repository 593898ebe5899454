"""Checks values against the schemas of transcripts and reports.

jsonschema takes about fifty times as long, which a run or a large file cannot afford. So the
keywords that these schemas use are compiled to functions, and a schema with any other keyword is
refused. `termverify validate` also asks jsonschema, and tests hold the two to the same answers.
"""

import json
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from termverify.resources import schema
from termverify.transcript.jsonlines import FormatError
from termverify.transcript.observation import Json

Validator = Callable[[Json], None]
Compile = Callable[[Json], Validator]
_TYPES = {
    "object": (dict, "an object"),
    "array": (list, "an array"),
    "string": (str, "a string"),
    "integer": (int, "an integer"),
    "boolean": (bool, "true or false"),
    "null": (type(None), "null"),
}
_NUMBERS = (int, float)
# For each keyword: the types that it constrains, its test, and its complaint.
_BOUNDS: dict[str, tuple[tuple[type, ...], Callable[[Json, Json], object], str]] = {
    "minimum": (_NUMBERS, lambda value, bound: value >= bound, "must be at least {}"),
    "maximum": (_NUMBERS, lambda value, bound: value <= bound, "must be at most {}"),
    "pattern": ((str,), lambda value, bound: re.search(bound, value), "must match {}"),
    "minLength": ((str,), lambda value, bound: len(value) >= bound, "is too short"),
    "minItems": ((list,), lambda value, bound: len(value) >= bound, "needs at least {} items"),
    "maxItems": ((list,), lambda value, bound: len(value) <= bound, "takes at most {} items"),
    "minProperties": ((dict,), lambda value, bound: len(value) >= bound, "must not be empty"),
}
_ANNOTATIONS = {"$schema", "$defs", "title", "description", "examples", "default"}


def is_defined(name: str) -> bool:
    return name in schema("transcript")["$defs"]


def check_shape(name: str, value: Json, *path: str) -> None:
    """Raise FormatError unless a value fits one definition of the transcript schema."""
    try:
        _definition("transcript", name)(value)
    except FormatError as error:
        raise error.within(*path) from None


def confirm_shape(name: str, value: Json, *path: str) -> None:
    """Do as `check_shape`, through jsonschema."""
    for error in _jsonschema_validator(name).iter_errors(value):
        message = f"breaks the schema's rule `{error.validator}`"
        raise FormatError(message, *path, *error.absolute_path)


def check_report(value: Json) -> None:
    compiled("report", schema("report"))(value)


@cache
def _jsonschema_validator(name: str) -> Any:
    from jsonschema import Draft202012Validator

    return Draft202012Validator(_without_references(schema("transcript")["$defs"][name]))


def _without_references(rules: Json) -> Json:
    """jsonschema looks a reference up anew for each value, which would triple its time."""
    if isinstance(rules, list):
        return list(map(_without_references, rules))
    if not isinstance(rules, dict):
        return rules
    if rules.keys() == {"$ref"}:
        return _without_references(schema("transcript")["$defs"][rules["$ref"].rpartition("/")[2]])
    return {name: _without_references(rule) for name, rule in rules.items()}


@cache
def _definition(document: str, name: str) -> Validator:
    return compiled(document, schema(document)["$defs"][name])


def compiled(document: str, rules: Json) -> Validator:
    """Raises NotImplementedError for a keyword that would otherwise go unchecked."""
    if rules is True:
        return lambda value: None
    if unknown := rules.keys() - _KEYWORDS:
        raise NotImplementedError(f"the {document} schema uses {', '.join(sorted(unknown))}")
    # The commonest shapes get one call and not two: a transcript may hold millions of them.
    if rules == {"type": "string", "minLength": 1}:
        return _name
    inner = partial(compiled, document)
    builders = [build for keywords, build in _BUILDERS if keywords & rules.keys()]
    if rules.get("type") == "object" and _members in builders:
        builders.remove(_type)
    checks = [build(rules, inner) for build in builders]
    checks += [_bound(rules[keyword], *_BOUNDS[keyword]) for keyword in _BOUNDS if keyword in rules]
    checks += map(inner, rules.get("allOf", ()))
    if "$ref" in rules:
        checks.append(_definition(document, rules["$ref"].removeprefix("#/$defs/")))

    def check_all(value: Json) -> None:
        for check in checks:
            check(value)

    return checks[0] if len(checks) == 1 else check_all


def _name(value: Json) -> None:
    if type(value) is not str or not value:
        raise FormatError("must be a string that is not empty")


def _type(rules: Json, inner: Compile) -> Validator:
    names = rules["type"] if isinstance(rules["type"], list) else [rules["type"]]
    types = {_TYPES[name][0] for name in names}

    def check(value: Json) -> None:
        if type(value) not in types:
            raise FormatError("must be " + " or ".join(_TYPES[name][1] for name in names))

    return check


def _choice(rules: Json, inner: Compile) -> Validator:
    choices = rules.get("enum") or [rules["const"]]
    # In Python, 1 equals True.
    typed = [(type(choice), choice) for choice in choices]

    def check(value: Json) -> None:
        if (type(value), value) not in typed:
            words = " or ".join(json.dumps(choice).strip('"') for choice in choices)
            is_short = isinstance(value, str) and len(value) < 80
            raise FormatError(
                f"must be {words}" + (f", not {json.dumps(value)}" if is_short else "")
            )

    return check


def _bound(
    bound: Json, types: tuple[type, ...], holds: Callable[[Json, Json], object], complaint: str
) -> Validator:
    def check(value: Json) -> None:
        if type(value) in types and not holds(value, bound):
            raise FormatError(complaint.format(bound))

    return check


def _members(rules: Json, inner: Compile) -> Validator:
    if rules.get("patternProperties", {"^x-": True}) != {"^x-": True}:
        raise NotImplementedError("patternProperties may only let extensions through")
    required, is_extensible = rules.get("required", ()), "patternProperties" in rules
    known = {name: inner(shape) for name, shape in rules.get("properties", {}).items()}
    additional = rules.get("additionalProperties", True)
    other = _unknown_member if additional is False else inner(additional)
    must_be_object = rules.get("type") == "object"

    def check(value: Json) -> None:
        if type(value) is not dict:
            if must_be_object:
                raise FormatError("must be an object")
            return
        for name in required:
            if name not in value:
                raise FormatError(f'lacks the member "{name}"')
        try:
            for name, item in value.items():
                if name in known:
                    known[name](item)
                elif not (is_extensible and name.startswith("x-")):
                    other(item)
        except FormatError as error:
            raise error.within(name) from None

    return check


def _unknown_member(value: Json) -> None:
    raise FormatError("is no known member", hint="extensions start with x-")


def _names(rules: Json, inner: Compile) -> Validator:
    check_name = inner(rules["propertyNames"])

    def check(value: Json) -> None:
        for name in value if type(value) is dict else ():
            try:
                check_name(name)
            except FormatError as error:
                raise error.within(name) from None

    return check


def _items(rules: Json, inner: Compile) -> Validator:
    leading = [inner(shape) for shape in rules.get("prefixItems", ())]
    each = inner(rules.get("items", True))

    def check(value: Json) -> None:
        try:
            for index, item in enumerate(value if type(value) is list else ()):
                (leading[index] if index < len(leading) else each)(item)
        except FormatError as error:
            raise error.within(index) from None

    return check


def _condition(rules: Json, inner: Compile) -> Validator:
    test, then, otherwise = (inner(rules.get(name, True)) for name in ("if", "then", "else"))

    def check(value: Json) -> None:
        try:
            test(value)
            chosen = then
        except FormatError:
            chosen = otherwise
        chosen(value)

    return check


_BUILDERS: tuple[tuple[set[str], Callable[[Json, Compile], Validator]], ...] = (
    ({"type"}, _type),
    ({"enum", "const"}, _choice),
    ({"required", "properties", "patternProperties", "additionalProperties"}, _members),
    ({"propertyNames"}, _names),
    ({"items", "prefixItems"}, _items),
    ({"if", "then", "else"}, _condition),
)
_KEYWORDS = {"$ref", "allOf", *_ANNOTATIONS, *_BOUNDS}.union(*(words for words, _ in _BUILDERS))
