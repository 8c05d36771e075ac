"""The layouts that Envoy's filters and clusters share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cpln_components.models.envoy.layouts import (
    Layout,
    all_of,
    anything,
    choice,
    exactly_one,
    fields,
    flag,
    list_of,
    map_of,
    number,
    text_like,
)
from cpln_components.models.errors import Fault
from cpln_components.models.scalars import coerce
from cpln_components.models.values import pending

CONSOLE_PREFIX = "cpln_"
"""The prefix of the providers and clusters that the console edits, which take only a few settings."""

TEXT = text_like(r".+", "give text that is not empty")
ANY_TEXT = text_like(r".*", "give text")
TEXTS = list_of(TEXT)
INTEGER, DECIMAL = number(), number(whole=False)
COUNT, PERCENT = number(0, 2**32 - 1), number(0, 100)
LARGE_COUNT = number(0)
FREE_MAP = map_of(lambda _: anything)
API_VERSION = choice("AUTO", "V2", "V3")
EXTENSION = fields(name=TEXT, typed_config=anything, required=("name",))

_SECONDS = text_like(r"[0-9]+(\.[0-9]+)?s", 'give seconds, like "5s" or "0.25s"')
_SECONDS_AND_NANOS = fields(seconds=number(0, 315576000000), nanos=number(0, 999999999))


def duration(value: Any) -> Iterable[Fault]:
    return _SECONDS_AND_NANOS(value) if isinstance(value, Mapping) else _SECONDS(value)


def _seconds(value: Any) -> float | None:
    """The length of a valid duration. None if it is unset or pending."""
    if isinstance(value, str):
        return float(value[:-1])
    if not isinstance(value, Mapping) or any(map(pending, value.values())):
        return None
    return float(value.get("seconds") or 0) + float(value.get("nanos") or 0) / 1e9


def _back_off_faults(value: Mapping[str, Any]) -> Iterator[Fault]:
    base, longest = _seconds(value["base_interval"]), _seconds(value.get("max_interval"))
    if base == 0:
        yield Fault(("base_interval",), "is zero", "give a longer time")
    elif base and longest is not None and longest < base:
        yield Fault(("max_interval",), "is below base_interval", "raise it")


def _range_faults(value: Mapping[str, Any]) -> Iterator[Fault]:
    start, end = coerce(value.get("start"), (float,)), coerce(value.get("end"), (float,))
    if isinstance(start, int | float) and isinstance(end, int | float) and end < start:
        yield Fault(("end",), "is below start", "raise it")


def range_of(bound: Layout) -> Layout:
    return fields(start=bound, end=bound, rule=_range_faults)


def runtime(default: Layout, *required: str) -> Layout:
    """The layout of a value that an Envoy runtime key may override."""
    return fields(default_value=default, runtime_key=TEXT, required=("runtime_key", *required))


BACK_OFF = fields(
    base_interval=duration, max_interval=duration, required=("base_interval",), rule=_back_off_faults
)
RETRY_POLICY = fields(retry_back_off=BACK_OFF, num_retries=DECIMAL)
FRACTION = fields(numerator=INTEGER, denominator=choice(100, 10000, 1000000))

HEADER = fields(key=TEXT, value=TEXT, raw_value=ANY_TEXT, required=("key",))
HEADER_OPTIONS = {
    "append": flag,
    "keep_empty_value": flag,
    "append_action": choice(
        "APPEND_IF_EXISTS_OR_ADD", "ADD_IF_ABSENT", "OVERWRITE_IF_EXISTS_OR_ADD", "OVERWRITE_IF_EXISTS"
    ),
}
HEADERS_TO_ADD = list_of(fields(HEADER_OPTIONS, header=HEADER))

_REGEX = fields(regex=TEXT, google_re2=fields(max_program_size=INTEGER), required=("regex",))
STRING_MATCH = fields(
    all_of(TEXT, "exact prefix suffix contains"),
    safe_regex=_REGEX,
    ignore_case=flag,
    one_of=("exact", "prefix", "suffix", "safe_regex", "contains"),
)
HEADER_MATCH = fields(
    all_of(flag, "present_match invert_match treat_missing_header_as_empty"),
    name=TEXT,
    safe_regex_match=_REGEX,
    range_match=range_of(INTEGER),
    string_match=STRING_MATCH,
    required=("name",),
)
_PARAMETER_MATCH = fields(
    name=TEXT,
    string_match=STRING_MATCH,
    present_match=flag,
    required=("name",),
    one_of=("string_match", "present_match"),
)
_METADATA_MATCH = fields(
    filter=TEXT,
    path=list_of(fields(key=TEXT, required=("key",))),
    value=exactly_one(
        null_match=anything,
        double_match=exactly_one(range=range_of(DECIMAL), exact=DECIMAL),
        string_match=STRING_MATCH,
        bool_match=flag,
        present_match=flag,
    ),
    invert=flag,
    required=("filter", "value"),
)
ROUTE_MATCH = fields(
    all_of(TEXT, "prefix path path_separated_prefix")
    | all_of(fields(presented=flag, validated=flag), "grpc tls_context"),
    safe_regex=_REGEX,
    path_match_policy=EXTENSION,
    case_sensitive=flag,
    runtime_fraction=runtime(FRACTION),
    headers=list_of(HEADER_MATCH),
    query_parameters=list_of(_PARAMETER_MATCH),
    dynamic_metadata=list_of(_METADATA_MATCH),
    one_of=("prefix", "path", "safe_regex", "path_separated_prefix", "path_match_policy"),
)

_DATA = exactly_one(filename=TEXT, inline_bytes=ANY_TEXT, inline_string=TEXT, environment_variable=TEXT)
_TOKEN_EXCHANGE = fields(
    all_of(TEXT, "token_exchange_service_uri resource audience scope requested_token_type")
    | all_of(TEXT, "subject_token_path subject_token_type actor_token_path actor_token_type"),
    required=("subject_token_path", "subject_token_type"),
)
_CALL_CREDENTIALS = fields(
    access_token=TEXT,
    google_compute_engine=fields(),
    google_refresh_token=TEXT,
    service_account_jwt_access=fields(json_key=TEXT, token_lifetime_seconds=INTEGER),
    google_iam=fields(authorization_token=TEXT, authority_selector=TEXT),
    from_plugin=fields(name=TEXT, typed_config=anything),
    sts_service=_TOKEN_EXCHANGE,
)
GRPC_SERVICE = fields(
    envoy_grpc=fields(
        cluster_name=TEXT, authority=TEXT, retry_policy=RETRY_POLICY, required=("cluster_name",)
    ),
    google_grpc=fields(
        all_of(TEXT, "target_uri stat_prefix credentials_factory_name"),
        channel_credentials=exactly_one(
            ssl_credentials=fields(all_of(_DATA, "root_certs private_key cert_chain")),
            google_default=fields(),
        ),
        call_credentials=list_of(_CALL_CREDENTIALS),
        config=FREE_MAP,
        required=("target_uri", "stat_prefix"),
    ),
    timeout=duration,
    initial_metadata=list_of(HEADER),
    one_of=("envoy_grpc", "google_grpc"),
)
