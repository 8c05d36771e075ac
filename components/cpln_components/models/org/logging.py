"""Where an org's logs are shipped, beside Control Plane's own store."""

import re
from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.formats import Format
from cpln_components.models.hosts import HOST
from cpln_components.models.marks import SECRET, UNQUOTED, Default, Known, Range
from cpln_components.models.mounts import ABSOLUTE_PATH
from cpln_components.models.values import Choice, In, Map, Opt

_CoralogixCluster = Literal[
    "coralogix.com", "coralogix.us", "app.coralogix.in", "app.eu2.coralogix.com", "app.coralogixsg.com"
]
_DatadogHost = Literal[
    "http-intake.logs.datadoghq.com",
    "http-intake.logs.us3.datadoghq.com",
    "http-intake.logs.us5.datadoghq.com",
    "http-intake.logs.datadoghq.eu",
]
_RetentionDays = Literal[1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653]
_CLOUDWATCH_REGIONS = Known(
    "af-south-1", "ap-northeast-1", "ap-northeast-2", "ap-south-1", "ap-southeast-1", "ap-southeast-2",
    "eu-central-1", "eu-north-1", "eu-south-1", "eu-west-1", "eu-west-2", "eu-west-3", "me-south-1",
    "sa-east-1", "us-east-1", "us-east-2", "us-west-1", "us-west-2",
)  # fmt: skip
_STACKDRIVER_LOCATIONS = Known(
    "africa-south1", "asia-east1", "asia-east2", "asia-northeast1", "asia-northeast2", "asia-northeast3",
    "asia-south1", "asia-south2", "asia-southeast1", "asia-southeast2", "australia-southeast1",
    "australia-southeast2", "europe-central2", "europe-north1", "europe-southwest1", "europe-west1",
    "europe-west2", "europe-west3", "europe-west4", "europe-west6", "europe-west8", "europe-west9",
    "europe-west10", "europe-west12", "me-central1", "me-central2", "me-west1", "northamerica-northeast1",
    "northamerica-northeast2", "southamerica-east1", "southamerica-west1", "us-central1", "us-east1",
    "us-east4", "us-east5", "us-south1", "us-west1", "us-west2", "us-west3", "us-west4",
)  # fmt: skip
_VARIABLES = ("{org}", "{gvc}", "{workload}", "{location}")
_CoralogixName = Annotated[
    str,
    Format(
        "coralogix-name",
        lambda text: all(variable in _VARIABLES for variable in re.findall(r"\{.+?\}", text)),
        "a name with known variables only",
        f"use only {', '.join(_VARIABLES)}",
    ),
]
_CloudWatchName = Annotated[
    str,
    Format(
        "cloudwatch-name",
        lambda text: all("." in between or "," in between for between in text.split("$")[1:-1]),
        "a template that Fluent Bit can read",
        'put "." or "," between its variables, like "$gvc.$workload"',
    ),
]
_ON_AWS = Format(
    "aws-elastic-host",
    lambda text: text.endswith("es.amazonaws.com"),
    "the endpoint of a domain on AWS",
    "give the host that ends in es.amazonaws.com, or use generic",
)


class S3Logging(Model):
    bucket: In[str]
    """The bucket's name."""
    region: In[str]
    """The bucket's AWS region."""
    prefix: Opt[Annotated[str, Default("/")]] = None
    """The folder in the bucket. Default: `/`."""
    credentials: In[SecretLink]
    """An aws secret that may write to the bucket."""


class CoralogixLogging(Model):
    cluster: In[Choice[_CoralogixCluster]]
    """The Coralogix site of your account."""
    credentials: In[SecretLink]
    """An opaque secret that holds the key."""
    app: Opt[_CoralogixName] = None
    """The application name that entries get."""
    subsystem: Opt[_CoralogixName] = None
    """The subsystem name that entries get."""


class DatadogLogging(Model):
    host: In[Choice[_DatadogHost]]
    """The intake of your Datadog site."""
    credentials: In[SecretLink]
    """An opaque secret that holds the API key."""


class LogzioLogging(Model):
    listener_host: In[Choice[Literal["listener.logz.io", "listener-nl.logz.io"]]]
    """The listener of your Logz.io region."""
    credentials: In[SecretLink]
    """An opaque secret that holds the shipping token."""


class _ElasticIndex(Model):
    index: In[str]
    """The index to write to."""
    type: In[str]
    """The document type."""
    credentials: In[SecretLink]
    """An aws secret for a domain on AWS, else a userpass secret."""


class AwsElasticLogging(_ElasticIndex):
    host: In[Annotated[str, HOST, _ON_AWS]]
    """The domain's endpoint."""
    port: In[Annotated[int, Range(1), Default(443)]]
    """The domain's port; usually 443."""
    region: In[str]
    """The domain's AWS region."""


class ElasticCloudLogging(_ElasticIndex):
    cloud_id: In[str]
    """The deployment's Cloud ID."""


class GenericElasticLogging(_ElasticIndex):
    host: In[Annotated[str, HOST]]
    """The server's host name."""
    port: Opt[Annotated[int, Range(1), Default(443)]] = None
    """The server's port. Default: 443."""
    path: Opt[Annotated[str, ABSOLUTE_PATH]] = None
    """A prefix for its URLs, if it is behind a proxy."""
    username: Opt[str] = None
    """The user's name. Prefer `credentials`."""
    password: Opt[Annotated[str, SECRET]] = None
    """The user's password, which is stored in the org itself. Prefer `credentials`."""


class ElasticLogging(Model):
    """Exactly one kind of Elasticsearch."""

    one_of = (("aws", "elasticCloud", "generic"),)

    aws: Opt[AwsElasticLogging] = None
    """A domain on AWS."""
    elastic_cloud: Opt[ElasticCloudLogging] = None
    """A deployment on Elastic Cloud."""
    generic: Opt[GenericElasticLogging] = None
    """Any other server."""


class CloudWatchLogging(Model):
    region: In[Annotated[str, _CLOUDWATCH_REGIONS]]
    """The AWS region."""
    credentials: In[SecretLink]
    """An aws secret that may write logs."""
    group_name: In[_CloudWatchName]
    """The log group."""
    stream_name: In[_CloudWatchName]
    """The log stream."""
    retention_days: Opt[_RetentionDays] = None
    """How long CloudWatch keeps entries, in days. Default: the group's own setting."""
    extract_fields: Opt[Map[str]] = None
    """Values to take from each entry, for use in the group's and the stream's name."""


class FluentdLogging(Model):
    host: In[str]
    """The forwarder's host name."""
    port: Opt[Annotated[int, Range(1, 65535), Default(24224)]] = None
    """The forwarder's port. Default: 24224."""


class StackdriverLogging(Model):
    credentials: In[SecretLink]
    """A gcp secret that may write logs."""
    location: In[Annotated[str, _STACKDRIVER_LOCATIONS]]
    """The Google Cloud region."""


class SyslogLogging(Model):
    host: In[str]
    """The server's host name."""
    port: In[Annotated[int, Range(1)]]
    """The server's port."""
    mode: In[Annotated[Choice[Literal["tcp", "udp", "tls"]], Default("tcp")]]
    """The transport; usually `tcp`."""
    format: In[Annotated[Choice[Literal["rfc3164", "rfc5424"]], Default("rfc5424")]]
    """The message format; usually `rfc5424`."""
    severity: In[Annotated[int, Range(0, 7), Default(6)]]
    """The severity that entries get, from 0 (emergency) to 7 (debug); usually 6."""


class OpenTelemetryLogging(Model):
    endpoint: In[str]
    """The collector's URL."""
    headers: Opt[Map[Annotated[str, UNQUOTED]]] = None
    """HTTP headers to send."""
    credentials: Opt[SecretLink] = None
    """A secret to authenticate with."""


class LokiLogging(Model):
    endpoint: In[str]
    """Loki's push URL."""
    credentials: Opt[SecretLink] = None
    """A secret to authenticate with."""
    tenant_id: Opt[str] = None
    """The tenant, if Loki has several."""


class Logging(Model):
    """One destination for logs: exactly one of these."""

    one_of = (
        (
            *("s3", "coralogix", "datadog", "logzio", "elastic", "cloudWatch"),
            *("fluentd", "stackdriver", "syslog", "opentelemetry", "loki"),
        ),
    )

    s3: Opt[S3Logging] = None
    """To an Amazon S3 bucket."""
    coralogix: Opt[CoralogixLogging] = None
    """To Coralogix."""
    datadog: Opt[DatadogLogging] = None
    """To Datadog."""
    logzio: Opt[LogzioLogging] = None
    """To Logz.io."""
    elastic: Opt[ElasticLogging] = None
    """To Elasticsearch."""
    cloud_watch: Opt[CloudWatchLogging] = None
    """To Amazon CloudWatch."""
    fluentd: Opt[FluentdLogging] = None
    """To Fluentd."""
    stackdriver: Opt[StackdriverLogging] = None
    """To Google Cloud Logging."""
    syslog: Opt[SyslogLogging] = None
    """To a syslog server."""
    opentelemetry: Opt[OpenTelemetryLogging] = None
    """To an OpenTelemetry collector."""
    loki: Opt[LokiLogging] = None
    """To Grafana Loki."""
