"""The HTTP filters and the access logger that Control Plane takes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cpln_components.models.envoy.layouts import (
    Layout,
    all_of,
    below,
    choice,
    exactly_one,
    fields,
    flag,
    list_of,
    map_of,
    number,
    text_like,
)
from cpln_components.models.envoy.shared import (
    ANY_TEXT,
    API_VERSION,
    CONSOLE_PREFIX,
    COUNT,
    FRACTION,
    GRPC_SERVICE,
    HEADER,
    HEADER_MATCH,
    HEADER_OPTIONS,
    HEADERS_TO_ADD,
    LARGE_COUNT,
    RETRY_POLICY,
    STRING_MATCH,
    TEXT,
    TEXTS,
    duration,
    runtime,
)
from cpln_components.models.errors import Fault
from cpln_components.models.marks import Known
from cpln_components.models.values import pending

_NAME_PREFIX = "envoy.filters.http."
_PATTERNS = fields(patterns=list_of(STRING_MATCH))
_STATUS = fields(code=text_like(r"[A-Za-z]+", 'give the name of the status, like "Forbidden"'))
_HTTP_URI = fields(uri=TEXT, cluster=TEXT, timeout=duration, required=("uri", "cluster", "timeout"))


def _config(
    type_name: str, layouts: Mapping[str, Layout] | None = None, *required: str, **groups: Any
) -> Layout:
    """A filter's `typed_config`, which names its own type."""
    own_type = choice(f"type.googleapis.com/envoy.extensions.filters.http.{type_name}")
    return fields({"@type": own_type, **(layouts or {})}, required=("@type", *required), **groups)


_AUTHORIZATION_SERVICE = fields(
    server_uri=_HTTP_URI,
    path_prefix=ANY_TEXT,
    authorization_request=fields(allowed_headers=_PATTERNS, headers_to_add=list_of(HEADER)),
    authorization_response=fields(
        all_of(
            _PATTERNS, "allowed_upstream_headers allowed_upstream_headers_to_append allowed_client_headers"
        )
        | all_of(_PATTERNS, "allowed_client_headers_on_success dynamic_metadata_from_headers")
    ),
)
_AUTHORIZATION = {
    "grpc_service": GRPC_SERVICE,
    "http_service": _AUTHORIZATION_SERVICE,
    "with_request_body": fields(
        max_request_bytes=LARGE_COUNT, allow_partial_message=flag, pack_as_bytes=flag
    ),
    "status_on_error": _STATUS,
    "filter_enabled": FRACTION,
    "deny_at_disable": runtime(flag, "default_value"),
    "allowed_headers": _PATTERNS,
    "transport_api_version": API_VERSION,
    **all_of(TEXT, "stat_prefix bootstrap_metadata_labels_key"),
    **all_of(TEXTS, "metadata_context_namespaces typed_metadata_context_namespaces"),
    **all_of(TEXTS, "route_metadata_context_namespaces route_typed_metadata_context_namespaces"),
    **all_of(flag, "failure_mode_allow failure_mode_allow_header_add clear_route_cache"),
    **all_of(flag, "include_peer_certificate include_tls_session charge_cluster_response_stats"),
}


def _cache_faults(keys: Mapping[str, Any]) -> Iterator[Fault]:
    source, cached = keys.get("http_uri") or {}, keys.get("cache_duration")
    timeout = source if pending(source) else source.get("timeout")
    if not pending(timeout) and not pending(cached) and timeout != cached:
        cause = f"differs from http_uri.timeout, which a provider named {CONSOLE_PREFIX}... may not"
        yield Fault(("cache_duration",), cause, "make them equal, or rename the provider")


def _provider(remote_keys: Layout) -> Layout:
    claim = fields(header_name=TEXT, claim_name=TEXT, required=("header_name", "claim_name"))
    return fields(issuer=TEXT, audiences=TEXTS, claim_to_headers=list_of(claim), remote_jwks=remote_keys)


_WHOLE_SECONDS = text_like(r"[0-9]+s", 'give whole seconds, like "5s"')
_CONSOLE_PROVIDER = _provider(
    fields(
        http_uri=fields(uri=TEXT, cluster=TEXT, timeout=_WHOLE_SECONDS, required=("uri", "cluster")),
        cache_duration=_WHOLE_SECONDS,
        rule=_cache_faults,
    )
)
_OWN_PROVIDER = _provider(
    fields(
        http_uri=_HTTP_URI,
        cache_duration=duration,
        async_fetch=fields(fast_listener=flag, failed_refetch_duration=duration),
        retry_policy=RETRY_POLICY,
    )
)
_JWT = {
    "providers": map_of(lambda name: _CONSOLE_PROVIDER if name.startswith(CONSOLE_PREFIX) else _OWN_PROVIDER),
    "rules": list_of(
        fields(match=fields(prefix=TEXT, headers=list_of(HEADER_MATCH)), requires=fields(provider_name=TEXT))
    ),
}
_TRANSCODER = {
    "proto_descriptor": TEXT,
    "proto_descriptor_bin": ANY_TEXT,
    "print_options": fields(
        all_of(flag, "add_whitespace always_print_primitive_fields always_print_enums_as_ints")
        | all_of(flag, "preserve_proto_field_names stream_newline_delimited")
    ),
    "url_unescape_spec": choice(
        "ALL_CHARACTERS_EXCEPT_RESERVED", "ALL_CHARACTERS_EXCEPT_SLASH", "ALL_CHARACTERS"
    ),
    "request_validation_options": fields(
        all_of(
            flag, "reject_unknown_method reject_unknown_query_parameters reject_binding_body_field_collisions"
        )
    ),
    **all_of(TEXTS, "services ignored_query_parameters"),
    **all_of(COUNT, "max_request_body_size max_response_body_size"),
    **all_of(flag, "match_incoming_request_route auto_mapping ignore_unknown_query_parameters"),
    **all_of(flag, "convert_grpc_status query_param_unescape_plus match_unregistered_custom_verb"),
    "case_insensitive_enum_parsing": flag,
}
_CORS = {
    "allow_origin_string_match": list_of(STRING_MATCH),
    **all_of(TEXT, "allow_methods allow_headers expose_headers max_age"),
    **all_of(flag, "allow_credentials allow_private_network_access"),
    **all_of(runtime(FRACTION), "filter_enabled shadow_enabled"),
}
_RATE_LIMIT = {
    "stage": number(0, 10),
    "request_type": choice("internal", "external", "both"),
    "timeout": duration,
    "rate_limit_service": fields(
        grpc_service=GRPC_SERVICE, transport_api_version=API_VERSION, required=("grpc_service",)
    ),
    "enable_x_ratelimit_headers": choice("OFF", "DRAFT_VERSION_03"),
    "response_headers_to_add": HEADERS_TO_ADD,
    **all_of(TEXT, "domain stat_prefix"),
    **all_of(_STATUS, "rate_limited_status status_on_error"),
    **all_of(flag, "failure_mode_deny rate_limited_as_resource_exhausted disable_x_envoy_ratelimited_header"),
}
_HEADER_NAME = text_like(
    r"(?!host\Z)[-a-z0-9!#$%&'*+.^_`|~]{1,16384}", "give a header's name in lower case, other than host"
)
_NEW_HEADER = fields(
    key=_HEADER_NAME,
    value=text_like(r"[^\0\r\n]{1,16384}", "give one line of text"),
    raw_value=ANY_TEXT,
    required=("key",),
)
_MUTATION = exactly_one(
    remove=_HEADER_NAME,
    append=fields(
        HEADER_OPTIONS, header=_NEW_HEADER, required=("header",), at_most_one=("append", "append_action")
    ),
)
_CONFIGS = {
    "ext_authz": _config(
        "ext_authz.v3.ExtAuthz", _AUTHORIZATION, at_most_one=("grpc_service", "http_service")
    ),
    "jwt_authn": _config("jwt_authn.v3.JwtAuthentication", _JWT),
    "grpc_web": _config("grpc_web.v3.GrpcWeb"),
    "connect_grpc_bridge": _config("connect_grpc_bridge.v3.FilterConfig"),
    "grpc_json_transcoder": _config(
        "grpc_json_transcoder.v3.GrpcJsonTranscoder",
        _TRANSCODER,
        one_of=("proto_descriptor", "proto_descriptor_bin"),
    ),
    "cors": _config("cors.v3.Cors", _CORS),
    "ratelimit": _config("ratelimit.v3.RateLimit", _RATE_LIMIT, "domain"),
    "header_mutation": _config(
        "header_mutation.v3.HeaderMutation",
        {"mutations": fields(all_of(list_of(_MUTATION), "request_mutations response_mutations"))},
    ),
}
_PLACEMENT = {"priority": number(0, 100, whole=False), "excludedWorkloads": TEXTS}
_FILTERS = {
    _NAME_PREFIX + name: fields(_PLACEMENT, name=TEXT, typed_config=config)
    for name, config in _CONFIGS.items()
}


def http_filter(value: Mapping[str, Any]) -> Iterable[Fault]:
    """The faults of one HTTP filter.

    Control Plane keeps adding filters, so an Envoy filter that is not listed here only gets a warning.
    """
    name = value.get("name")
    if name is None:
        return [Fault(("name",), "is required", f"set it to one of {', '.join(_FILTERS)}")]
    if not isinstance(name, str) or not name.startswith(_NAME_PREFIX):
        return below("name", choice(*_FILTERS), name)
    return _FILTERS[name](value) if name in _FILTERS else below("name", Known(*_FILTERS).faults, name)


_LOG_SERVICE = fields(
    log_name=TEXT,
    grpc_service=GRPC_SERVICE,
    transport_api_version=API_VERSION,
    buffer_flush_interval=duration,
    buffer_size_bytes=COUNT,
    filter_state_objects_to_log=TEXTS,
    grpc_stream_retry_policy=RETRY_POLICY,
    required=("log_name",),
)
ACCESS_LOG = fields(
    _PLACEMENT,
    name=choice("envoy.http_grpc_access_log"),
    typed_config=fields(
        {
            "@type": choice(
                "type.googleapis.com/envoy.extensions.access_loggers.grpc.v3.HttpGrpcAccessLogConfig"
            )
        },
        common_config=_LOG_SERVICE,
        additional_request_headers_to_log=TEXTS,
        additional_response_headers_to_log=TEXTS,
        additional_response_trailers_to_log=TEXTS,
    ),
)
