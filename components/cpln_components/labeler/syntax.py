"""What Kubernetes accepts as a label, in one place for the preview, the CRD, admission and the controller.

The patterns are in the subset that Python and RE2 share, and have no backslash or quote, so they go
into CEL as they are.
"""

import re

MAX_LABELS = 256
MAX_VALUE_LENGTH = 63

_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_LABEL_PATTERN = f"^{_DNS_LABEL}$"
DNS_NAME_PATTERN = f"^{_DNS_LABEL}([.]{_DNS_LABEL})*$"
KEY_PATTERN = f"^({_DNS_LABEL}([.]{_DNS_LABEL})*/)?{_NAME}$"
KEY_LENGTH_PATTERN = "^([^/]{1,253}/)?[^/]+$"
VALUE_PATTERN = f"^({_NAME})?$"

_NAME_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
KEY_RULE = f"a key is {_NAME_RULE}, after an optional lower-case DNS prefix such as 'example.com/'"
VALUE_RULE = f"a value is empty or {_NAME_RULE}"


def is_key(text: str) -> bool:
    return bool(re.fullmatch(KEY_LENGTH_PATTERN, text) and re.fullmatch(KEY_PATTERN, text))


def is_value(text: str) -> bool:
    return bool(re.fullmatch(VALUE_PATTERN, text))
