"""Failures that a test asked for."""

import random
import re
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Literal

from cpln_sandbox.api.replies import Refusal, Reply


@dataclass
class Fault:
    method: str | None = None
    path: str | None = None
    status: int | None = None
    message: str | None = None
    times: int | None = None
    rate: float | None = None
    lose_reply: bool | Literal["drop"] = False
    delay_s: float = 0
    retry_after: int | str | None = None
    seed: int = 0
    _dice: random.Random = field(init=False)

    def __post_init__(self) -> None:
        self._dice = random.Random(self.seed)
        if self.status is None and (self.lose_reply or not self.delay_s):
            self.status = 502 if self.lose_reply else 503
        try:
            re.compile(self.path or "")
            self.message = self.message or HTTPStatus(self.status or 200).phrase
        except (re.error, ValueError) as error:
            raise Refusal(400, f"Not a usable fault: {error}") from None

    def strikes(self, method: str, path: str) -> bool:
        if (
            self.times == 0
            or method != (self.method or method).upper()
            or not re.search(self.path or "", path)
        ):
            return False
        if self.rate is not None and self._dice.random() >= self.rate:
            return False
        if self.times is not None:
            self.times -= 1
        return True

    def reply(self) -> Reply | None:
        """The error reply, or None if the request is only delayed.

        A 502 or 504 is HTML, as from a gateway.
        """
        if self.status is None:
            return None
        if self.status in (502, 504):
            reply = Reply(f"<html><body>{self.message}</body></html>", self.status)
        else:
            reply = Refusal(self.status, str(self.message)).reply
        return reply if self.retry_after is None else replace(reply, retry_after=str(self.retry_after))
