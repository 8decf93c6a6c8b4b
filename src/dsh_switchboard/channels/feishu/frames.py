"""The long connection's protobuf frames."""

from __future__ import annotations

import base64
import json
from typing import Any

from cachetools import FIFOCache
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from dsh_switchboard.channels.feishu.api import Json

CONTROL, DATA = 0, 1
_MOST_PARTS, _MOST_UNFINISHED, _LARGEST_EVENT = 64, 16, 4 << 20


def _declare() -> Any:
    field = descriptor_pb2.FieldDescriptorProto
    required, optional = field.LABEL_REQUIRED, field.LABEL_OPTIONAL
    file = descriptor_pb2.FileDescriptorProto(name="feishu.proto", syntax="proto2")
    header, frame = file.message_type.add(name="Header").field, file.message_type.add(name="Frame").field
    header.add(number=1, name="key", type=field.TYPE_STRING, label=required)
    header.add(number=2, name="value", type=field.TYPE_STRING, label=required)
    frame.add(number=1, name="SeqID", type=field.TYPE_UINT64, label=required)
    frame.add(number=2, name="LogID", type=field.TYPE_UINT64, label=required)
    frame.add(number=3, name="service", type=field.TYPE_INT32, label=required)
    frame.add(number=4, name="method", type=field.TYPE_INT32, label=required)
    frame.add(number=5, name="headers", type_name="Header", label=field.LABEL_REPEATED)
    # Fields 6, 7 and 9 mean nothing to us, and protobuf carries them into the ack undeclared.
    frame.add(number=8, name="payload", type=field.TYPE_BYTES, label=optional)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


Frame = _declare()


def ping(service: int) -> bytes:
    headers = [{"key": "type", "value": "ping"}]
    return bytes(
        Frame(SeqID=0, LogID=0, service=service, method=CONTROL, headers=headers).SerializeToString()
    )


def ack(frame: Any, code: int, answer: Json | None, seconds: float) -> bytes:
    """Turns `frame` into its own acknowledgement."""
    data = {} if answer is None else {"data": base64.b64encode(json.dumps(answer).encode()).decode()}
    frame.headers.add(key="biz_rt", value=str(round(seconds * 1000)))
    frame.payload = json.dumps({"code": code, **data}).encode()
    return bytes(frame.SerializeToString())


class Joiner:
    """A large event comes in several frames, in any order."""

    def __init__(self) -> None:
        self._unfinished: FIFOCache[str, dict[int, bytes]] = FIFOCache(_MOST_UNFINISHED)

    def add(self, frame: Any) -> bytes | None:
        """The whole payload, if this frame completes it."""
        headers = {header.key: header.value for header in frame.headers}
        count, number = int(headers.get("sum", 1)), int(headers.get("seq", 0))
        if count <= 1:
            return bytes(frame.payload)
        key = f"{headers['message_id']}/{count}"
        parts = self._unfinished.pop(key, {}) | {number: frame.payload}
        if not 0 <= number < count <= _MOST_PARTS or sum(map(len, parts.values())) > _LARGEST_EVENT:
            raise ValueError(f"part {number} of {count} is out of bounds")
        if len(parts) == count:
            return b"".join(parts[each] for each in range(count))
        self._unfinished[key] = parts
        return None
