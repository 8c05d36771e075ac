"""Lets type checkers catch a misspelt field in `web.status.endpoint`.

Pulumi's Output takes any attribute, and fails only once its value is there. To a type checker, the stub
beside this file makes each kind's `status` an Output with just the fields of its model.
"""

status_property = property
