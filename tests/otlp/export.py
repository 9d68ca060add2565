"""export.py LOG URL COMPRESSION: sends each line through the SDK's exporter, with its number for a time."""

import sys
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource

log, url, compression = sys.argv[1:]
lines = Path(log).read_text(encoding="utf-8").splitlines()
exporter = OTLPLogExporter(endpoint=url, compression=Compression(compression), timeout=300)
provider = LoggerProvider(resource=Resource.create({"k8s.cluster.name": "prod"}))
provider.add_log_record_processor(BatchLogRecordProcessor(exporter, max_queue_size=len(lines)))
logger = provider.get_logger("audit")
for number, line in enumerate(lines, start=1):
    logger.emit(timestamp=number, body=line, attributes={"log.file.name": "audit.log"})
provider.force_flush(300_000)
provider.shutdown()
