"""Writes pydantic.json: schemas as pydantic exports them, and its verdict on each value.

    pip install pydantic email-validator
    python pydantic_cases.py > pydantic.json && npx biome format --write pydantic.json
"""

import datetime as dt
import decimal
import enum
import ipaddress as ip
import json
import re
import uuid
from typing import Annotated, Literal, Optional, Union

import pydantic as p
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list["Dog"] = []


class Colour(str, enum.Enum):
    red = "red"


def checked(kind, **bounds):
    """A bound that follows a validator is exported under pydantic's own name for it."""
    return Annotated[kind, BeforeValidator(lambda v: v), AfterValidator(lambda v: v), Field(**bounds)]


def text(pattern):
    return Annotated[str, Field(pattern=pattern)]


DAY = "2026-03-04"
TIMES = ["10:20:30" + end for end in ["", "Z", "z", ".5Z", ".123456789", "+09:00", "-0930", "+09", "+24:00", " Z"]]
TIMES += ["10:20", "10:20Z", "23:59:60Z", "24:00:00Z", "10", "noon"]
STAMPS = [f"{DAY}T{time}" for time in TIMES] + [f"{DAY}{gap}10:20:30Z" for gap in " t\t\n"]
STAMPS += [f"{day}T10:20:30Z" for day in ["2026-02-29", "2024-02-29", "0000-01-01"]]
SPANS = ["PT1.5S", "P1D", "-PT1.5S", "P1Y2M3DT4H5M6.25S", "P2W", "P1W2D", "PT0.5H", "P1.5D", "PT0S", "P", "PT", "1.5S"]
SPANS += ["PT1.5H2M", "P9999999999D", "P1S"]
HOSTS = ["10.0.0.1", "::1", "2001:db8::1", "::ffff:1.2.3.4", "256.0.0.1", "01.2.3.4", "1.2.3", "host", "1:::2"]
NETS = ["10.0.0.0/8", "10.0.0.1/8", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/8/8", "2001:db8::/32", "2001:db8::1/32", "::/129"]
UUIDS = [f"123e4567-e89b-{v}2d3-a456-426614174000" for v in "147"] + ["123e4567-e89b-42d3-0456-426614174000", "123"]
URLS = ["https://example.com/a?b=1", "https://example.com/menú", "https://example.com/?a[]=1", "example.com", "https://"]
URLS += ["https://example.com:99999", "http://localhost:80", ""]
NUMBERS = [-1, 0, 1, 5, 6]
WORDS = ["abc", "ABC", "abc\n", "xabc", "é", "", "a b", "AabcZ", "٣", "3", "a\u00a0b"]

CASES = {
    "datetime": (dt.datetime, STAMPS),
    "date": (dt.date, [DAY, "2026-3-4", "2026-02-30", "0000-01-01"]),
    "time": (dt.time, TIMES),
    "timedelta": (dt.timedelta, SPANS),
    "IPvAnyAddress": (p.IPvAnyAddress, HOSTS),
    "IPv4Address": (ip.IPv4Address, HOSTS),
    "IPv6Address": (ip.IPv6Address, HOSTS),
    "IPvAnyNetwork": (p.IPvAnyNetwork, NETS + HOSTS[:2]),
    "IPv4Network": (ip.IPv4Network, NETS),
    "IPv6Network": (ip.IPv6Network, NETS),
    "IPvAnyInterface": (p.IPvAnyInterface, NETS + HOSTS[:2]),
    "IPv4Interface": (ip.IPv4Interface, NETS),
    "IPv6Interface": (ip.IPv6Interface, NETS),
    "UUID": (uuid.UUID, UUIDS),
    "UUID4": (p.UUID4, UUIDS),
    "UUID7": (p.UUID7, UUIDS),
    "AnyUrl": (p.AnyUrl, URLS),
    "PostgresDsn": (p.PostgresDsn, ["postgres://u@a:1,b:2/db", "db"]),
    "EmailStr": (p.EmailStr, ["a@example.com", "josé@example.com", "a@münchen.de", "a@b", "a b@example.com", "a..b@c.de"]),
    "Base64Str": (p.Base64Str, ["YWJj", "YQ==", "YQ", "Y"]),
    "Json": (p.Json[list[int]], ["[1]", "[1"]),
    "SecretStr": (p.SecretStr, ["a", 1]),
    "Pattern": (re.Pattern, ["a+", "(?P<x>a)", "(?i)a", "a("]),
    "Decimal": (Annotated[decimal.Decimal, Field(max_digits=4, decimal_places=2)], [1.5, "1.5", "1.555", "x"]),
    "ge and le": (checked(int, ge=1, le=5), NUMBERS),
    "gt and lt": (checked(float, gt=0, lt=5), NUMBERS),
    "multiple_of": (checked(int, multiple_of=5), NUMBERS),
    "bounds on a union": (Annotated[Union[int, float], Field(ge=1, le=5)], NUMBERS),
    "bounds on a date": (checked(dt.date, ge=dt.date(2026, 1, 1)), [DAY, "2025-12-31"]),
    "length of a list": (checked(list[int], min_length=1, max_length=2), [[], [1], [1, 2, 3]]),
    "length of a union": (Annotated[Union[str, list[int]], Field(min_length=1)], ["", "a", [], [1]]),
    "length in characters": (Annotated[str, Field(max_length=1)], ["😀", "ab"]),
    "strict": (Annotated[int, Field(json_schema_extra={"strict": True}, strict=True)], [1, "1"]),
    "tuple": (tuple[int, str], [[1, "a"], [1], ["a", 1], [1, "a", 2]]),
    "keys": (dict[Colour, int], [{"red": 1}, {"blue": 1}]),
    "optional": (Annotated[Optional[int], Field(deprecated=True, examples=[{"ge": 1}])], [None, 0, "x"]),
    "tagged": (Annotated[Union[Cat, Dog], Field(discriminator="kind")], [{"kind": "dog", "tricks": [{"kind": k}]} for k in ["dog", "cat"]]),
}
for pattern in [r"(?i)^abc$", r"^(?P<x>abc)$", r"\Aabc\z", r"^(?i:A)bc", r"^[[:alpha:]]+$", r"^\p{L}+$", r"^\S+$", r"(?s)^abc.$", r"^\w+$", r"^\d$"]:
    CASES[pattern] = (text(pattern), WORDS)
for pattern in [r"\Aabc\Z", r"^(?!x)\w+\Z", r"(?i)\A(?P<x>a)(?=b)"]:
    CASES[pattern] = (text(re.compile(pattern)), WORDS[:4])


def case(name, kind, values):
    model = p.create_model("Reply", v=(kind, ...))
    verdicts = {"valid": [], "invalid": []}
    for value in values:
        try:
            model.model_validate_json(json.dumps({"v": value}))
            verdicts["valid"].append(value)
        except p.ValidationError:
            verdicts["invalid"].append(value)
    return {"name": name, "schema": model.model_json_schema(), **verdicts}


print(json.dumps({"version": p.VERSION, "cases": [case(name, *rest) for name, rest in CASES.items()]}, default=str))
