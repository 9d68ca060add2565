"""Runs index.py of the working folder on its file `failures`, against moto, and saves what reaches the stream."""

import runpy
from pathlib import Path
from unittest.mock import patch

import boto3

BUCKET, KEY, STREAM = "failures", "processing-failed/2026/01/01/00/stream-1", "stream"

s3, firehose = boto3.client("s3"), boto3.client("firehose")
s3.create_bucket(Bucket=BUCKET)
s3.put_object(Bucket=BUCKET, Key=KEY, Body=Path("failures").read_bytes())
destination = {"RoleARN": "arn:aws:iam::123456789012:role/any", "BucketARN": f"arn:aws:s3:::{BUCKET}", "Prefix": "out/"}
firehose.create_delivery_stream(DeliveryStreamName=STREAM, ExtendedS3DestinationConfiguration=destination)

with patch.dict("os.environ", STREAM=STREAM, AWS_LAMBDA_FUNCTION_NAME="resend"):
    event = {"detail": {"bucket": {"name": BUCKET}, "object": {"key": KEY}}}
    runpy.run_path("index.py")["handler"](event, None)

keys = [found["Key"] for found in s3.list_objects_v2(Bucket=BUCKET, Prefix="out/")["Contents"]]
Path("resent").write_bytes(b"".join(s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys))
