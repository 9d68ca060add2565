# Vector with auditfold as its sidecar:
#
#   audit_log -> to_auditfold -> auditfold serve -> from_auditfold -> destination
#
# With acknowledgements, Vector moves past a line only when the destination has it or auditfold has counted it.
data_dir: vector-data
acknowledgements:
  enabled: true

sources:
  audit_log:
    type: file
    # The second pattern is the API server's rotated files, so that a rotation during an outage loses nothing.
    include: {{ self::json(log_patterns) }}
    read_from: beginning
    oldest_first: true
    # Vector discards a longer line. This is just under the largest body that auditfold takes.
    max_line_bytes: 33000000

  from_auditfold:
    type: http_server
    address: "{{ back }}"
    framing:
      method: newline_delimited
    # Only `bytes` here and `text` in the sinks keep a line byte for byte.
    decoding:
      codec: bytes

sinks:
  to_auditfold:
    type: http
    inputs: [audit_log]
    uri: "http://{{ args.addresses.listen }}"
    encoding:
      codec: text
    proxy:
      enabled: false
    request:
      # More would reorder the batches.
      concurrency: 1
      # auditfold answers only after the destination has, and gives up on it after 900 seconds.
      timeout_secs: 960
      retry_max_duration_secs: 5

  destination:
{%- if let Some(path) = output_path %}
    type: file
    inputs: [from_auditfold]
    path: {{ self::json(path) }}
    encoding:
      codec: text
{%- else %}
    type: aws_cloudwatch_logs
    inputs: [fit_cloudwatch]
    region: "{{ args.cloudwatch.region }}"
    group_name: "{{ args.cloudwatch.log_group }}"
    stream_name: "audit-{% raw %}{{ node }}{% endraw %}"
    encoding:
      codec: text
    batch:
      # The next batch of the log waits for this one.
      timeout_secs: 0.2
    request:
      concurrency: 1

transforms:
  # CloudWatch takes no empty event, and Vector discards one over 1 MB. Such an audit event loses its bodies
  # instead, and is marked as the API server marks one that it truncates. Any other line keeps its start.
  fit_cloudwatch:
    type: remap
    inputs: [from_auditfold]
    source: |
      .node = get_env_var("VECTOR_SELF_NODE_NAME") ?? get_hostname() ?? "unknown"
      line = string!(.message)
      if line == "" { abort }
      if length(line) > 1048000 {
        event = object(parse_json(line, max_depth: 8) ?? null) ?? {}
        del(event.requestObject)
        del(event.responseObject)
        event.annotations."audit.k8s.io/truncated" = "true"
        shorter = encode_json(event)
        fits = exists(event.auditID) && length(shorter) <= 1048000
        .message = if fits { shorter } else { truncate(line, 250000, suffix: "[Truncated...]") }
        log("shortened a record to fit CloudWatch", level: "warn")
      }
{%- endif %}
