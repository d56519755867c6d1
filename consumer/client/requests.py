"""Making a request, and the two ways in which it can fail."""

import uuid
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ValidationError

from consumer.errors import Failure
from consumer.messages import ErrorCode, Request, describe_invalid
from consumer.settings import Settings

Reason = Literal["no_broker", "no_worker", "timeout"]


class Refused(Failure):
    """The request is wrong, or its query failed. `code` and `message` are the worker's."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        self.code, self.message = code, message
        super().__init__(f"{message} ({code})")


class NoAnswer(Failure):
    """The client gave up waiting. `code` says why."""

    def __init__(self, code: Reason, message: str) -> None:
        self.code, self.message = code, message
        super().__init__(message)


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def parse_request(fields: Mapping[str, Any], settings: Settings | None) -> Request:
    """Unless the fields say otherwise, it has a new id and needn't wait for earlier requests.

    Raises `Refused` where a worker with these settings would refuse it.
    """
    try:
        request = Request.model_validate({"id": new_id(), "ordered": False, **fields})
    except ValidationError as error:
        raise Refused("bad_request", describe_invalid(error)) from None
    if settings and (problem := request.problem(settings)):
        raise Refused("bad_request", problem)
    return request
