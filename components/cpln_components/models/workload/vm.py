"""Virtual machines: workloads of type `vm`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.errors import Fault
from cpln_components.models.formats import BASE64, IMAGE, Format, matching
from cpln_components.models.hosts import HTTP_URI
from cpln_components.models.links import Refers
from cpln_components.models.marks import UNQUOTED, Api, Count, Default, Length, Pattern, Range
from cpln_components.models.values import Choice, ImageText, In, Opt, Seq

_LABEL = Pattern(r"^[a-z0-9-]+$", "lower-case letters, digits and hyphens")
_RANDOM_UUID = Format(
    "uuid",
    matching(r"(?i)[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"),
    "a UUID of version 4",
    "make one with uuid.uuid4()",
)
_Short = Annotated[str, Length(hi=64)]
_User = Annotated[str, Length(hi=32), Pattern(r"^[a-z_][a-z0-9_-]*$")]


class VmOciSource(Model):
    image: In[Annotated[ImageText, IMAGE]]
    """A container image that holds the disk."""


class VmHttpSource(Model):
    url: In[Annotated[str, HTTP_URI, UNQUOTED]]
    """Where to download the disk image."""
    checksum: Opt[Annotated[str, Length(hi=160), Pattern(r"(?i)^sha(256|512):[a-f0-9]+$")]] = None
    """Its digest, as `sha256:HEX` or `sha512:HEX`."""


class VmDiskSource(Model):
    one_of = (("oci", "http"),)

    oci: Opt[VmOciSource] = None
    """From a registry."""
    http: Opt[VmHttpSource] = None
    """From a URL."""


class VmDiskPersistence(Model):
    volume_set: In[
        Annotated[
            str, Pattern(r"^cpln://volumeset/[a-z0-9][a-z0-9-]{0,63}$", "cpln://volumeset/NAME"), Refers()
        ]
    ]
    """The volume set that keeps the disk, as `cpln://volumeset/NAME`."""


class VmBootDisk(Model):
    source: In[VmDiskSource]
    """The disk's first contents."""
    persist: In[VmDiskPersistence]
    """Where it is kept."""
    bus: Opt[Annotated[Choice[Literal["virtio", "sata", "scsi"]], Default("virtio")]] = None
    """How the guest sees it. Default: `virtio`."""
    boot_order: Opt[Annotated[int, Range(1, 16), Default(1)]] = None
    """The disk's place in the boot order. Default: 1."""


class VmCpu(Model):
    sockets: Opt[Annotated[int, Range(1, 32)]] = None
    """Sockets that the guest sees."""
    threads: Opt[Annotated[int, Range(1, 8)]] = None
    """Threads per core."""


class VmSmbios(Model):
    """How the machine describes itself to the guest."""

    manufacturer: Opt[_Short] = None
    """The maker's name."""
    product: Opt[_Short] = None
    """The product's name."""
    version: Opt[_Short] = None
    """The product's version."""
    sku: Opt[_Short] = None
    """The stock-keeping unit."""
    family: Opt[_Short] = None
    """The product family."""


class VmFirmware(Model):
    bootloader: Opt[Annotated[Choice[Literal["bios", "efi"]], Default("efi")]] = None
    """The boot loader. Default: `efi`."""
    secure_boot: Opt[Annotated[bool, Default(False)]] = None
    """Secure Boot, which Control Plane does not support yet. Default: false."""
    uuid: Opt[Annotated[str, _RANDOM_UUID]] = None
    """The machine's UUID, as the guest sees it."""
    serial: Opt[_Short] = None
    """Its serial number."""
    smbios: Opt[VmSmbios] = None
    """Its make and model."""

    def rules(self) -> Iterator[Fault]:
        if self.secure_boot is True:
            yield Fault(("secureBoot",), "is not supported by Control Plane yet", "remove it")


class VmNetwork(Model):
    name: Opt[Annotated[str, Length(hi=15), _LABEL, Default("default")]] = None
    """The interface's name. Default: `default`."""


class VmCloudInit(Model):
    one_of = (("userData", "userDataBase64", "userDataSecret"),)

    user_data: Opt[Annotated[str, Length(hi=16384), UNQUOTED]] = None
    """The cloud-init document, which the console shows."""
    user_data_base64: Opt[Annotated[str, Length(hi=22000), BASE64, UNQUOTED]] = None
    """The cloud-init document, in base64."""
    user_data_secret: Opt[SecretLink] = None
    """A secret that holds the cloud-init document."""
    ssh_public_key_secrets: Opt[Annotated[Seq[SecretLink], Count(hi=8)]] = None
    """Secrets that hold public keys to install."""


class VmAccessCredential(Model):
    ssh_public_key_secret: In[SecretLink]
    """A secret that holds a public key."""
    users: In[Annotated[Seq[_User], Count(1, 16)]]
    """The guest's accounts that accept it."""
    delivery_method: Opt[
        Annotated[Choice[Literal["qemuGuestAgent", "configDrive"]], Default("qemuGuestAgent")]
    ] = None
    """How the key reaches the guest. Default: `qemuGuestAgent`."""


class VmClock(Model):
    timezone: Opt[Annotated[_Short, Default("UTC")]] = None
    """The guest's time zone. Default: `UTC`."""


class Vm(Model):
    boot_disk: In[VmBootDisk]
    """The disk it starts from."""
    cpu: Opt[VmCpu] = None
    """The CPU's layout. Its size is the container's `cpu`."""
    firmware: Opt[VmFirmware] = None
    """Boot loader and machine identity."""
    guest_os: Opt[Annotated[Choice[Literal["linux", "windows"]], Api("guestOS"), Default("linux")]] = None
    """The guest's operating system. Default: `linux`."""
    networks: Opt[Annotated[Seq[VmNetwork], Count(hi=1)]] = None
    """Its network interface."""
    cloud_init: Opt[VmCloudInit] = None
    """What to set up at first boot."""
    access_credentials: Opt[Annotated[Seq[VmAccessCredential], Count(hi=8)]] = None
    """SSH keys for the guest's accounts."""
    run_strategy: Opt[
        Annotated[Choice[Literal["Always", "RerunOnFailure", "Manual", "Halted"]], Default("Always")]
    ] = None
    """When it is started and restarted. Default: `Always`."""
    clock: Opt[VmClock] = None
    """The guest's clock."""
    hostname: Opt[Annotated[str, Length(hi=63), _LABEL]] = None
    """The guest's host name."""
    subdomain: Opt[Annotated[str, Length(hi=63), _LABEL]] = None
    """The guest's DNS subdomain."""
