"""Puts the records that the folding function did not take back into the stream.

Splunk takes no gzip, so a call in which little folds can be too much for one reply.
"""

import base64
import gzip
import io
import json
import os
import time
import zlib
from collections.abc import Iterator
from typing import Any

import boto3

MOST_RESENDS = 10
MOST_UNZIPPED = 64 << 20
# A piece of this size fits in a reply, and in a record.
PIECE = 1_000_000


def pieces(message: dict[str, Any]) -> Iterator[bytes]:
    text, events = json.dumps(message, ensure_ascii=False).encode(), message["logEvents"]
    if len(text) <= PIECE or len(events) < 2:
        yield gzip.compress(text)
        return
    for half in events[: len(events) // 2], events[len(events) // 2 :]:
        yield from pieces({**message, "logEvents": half})


def records_to_resend(failure: bytes) -> list[bytes]:
    """None for a record that cannot be read, or that has come back too often."""
    try:
        zipped = io.BytesIO(base64.b64decode(json.loads(failure)["rawData"]))
        message = json.loads(gzip.GzipFile(fileobj=zipped).read(MOST_UNZIPPED))
        message["auditfoldResends"] = message.get("auditfoldResends", 0) + 1
        return list(pieces(message)) if message["auditfoldResends"] <= MOST_RESENDS else []
    except (AttributeError, EOFError, KeyError, OSError, RecursionError, TypeError, ValueError, zlib.error):
        return []


def handler(event: dict[str, Any], _context: object) -> None:
    bucket, key = event["detail"]["bucket"]["name"], event["detail"]["object"]["key"]
    firehose, left = boto3.client("firehose"), 0
    for failure in boto3.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read().splitlines():
        records = records_to_resend(failure)
        left += not records
        for record in records:
            firehose.put_record(DeliveryStreamName=os.environ["STREAM"], Record={"Data": record})
    metrics = {"Namespace": "auditfold", "Dimensions": [["FunctionName"]], "Metrics": [{"Name": "RecordsLeft"}]}
    head = {"Timestamp": int(time.time() * 1000), "CloudWatchMetrics": [metrics]}
    function = os.environ["AWS_LAMBDA_FUNCTION_NAME"]
    print(json.dumps({"_aws": head, "FunctionName": function, "RecordsLeft": left, "Key": key}))
