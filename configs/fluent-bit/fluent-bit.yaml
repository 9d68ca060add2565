# Folds a Kubernetes audit log with auditfold. It needs Fluent Bit 4.1.2 or later; before 5.0.3, a
# restart can cut in two the line that Fluent Bit was reading.
# Start Fluent Bit in this folder, or give it --workdir: some paths here are relative.

service:
  flush: 1
  # SIGHUP reads this file and the policy again. Do not add an HTTP server: it takes reloads from anyone.
  hot_reload: on
  # Records wait on disk until they are delivered, so that a crash loses none.
  storage.path: buffers/chunks
  # After an outage, deliver within 30 seconds instead of 2000.
  scheduler.cap: 30
  # Leave text outside ASCII as it is.
  json.escape_unicode: off

pipeline:
  inputs:
    # The module's timer. Each tick is replaced by a count whose repeats have stopped, or dropped.
    - name: dummy
      tag: kube-audit
      # The two numbers must be equal.
      dummy: '{"auditfold":"tick","copies":250}'
      copies: 250
      # Under a second, and before the log's input, so that the first tick comes before the first event.
      interval_nsec: 999999999
      storage.type: filesystem

    # No parser: the module is fastest on bare lines, and they arrive byte for byte.
    - name: tail
      tag: kube-audit
      # With the API server's rotated files, oldest first, so that a rotation during a stop loses nothing.
      path: '/var/log/kubernetes/audit/audit-????-??-??T*.log,/var/log/kubernetes/audit/audit.log'
      static_batch_size: 1
      read_from_head: on
      # Keep the one from `auditfold init`: with its own, Fluent Bit ships each rotated file twice.
      db: buffers/offsets.db
      storage.type: filesystem
      buffer_chunk_size: 256K
      # An event can hold a 3 MiB object twice, or a whole list.
      buffer_max_size: 64M
      # Otherwise one line over that size makes tail give up the rest of the file.
      skip_long_lines: on
      # After a rotation: find the new file soon, and take time to finish the old one.
      refresh_interval: 1
      rotate_wait: 300
      # Otherwise each read empties the page cache of the log, which the next read must fill again.
      file_cache_advise: off

  filters:
    - name: wasm
      match: kube-audit
      wasm_path: auditfold.wasm
      function_name: auditfold
      # The folder of auditfold.toml, then the folder for pending counts and metrics.
      accessible_paths: '.,state'

    # Shortens an event over CloudWatch's 1 MB, which the output would discard.
    - name: lua
      match: kube-audit
      script: fit-cloudwatch.lua
      call: fit

  outputs:
    - name: cloudwatch_logs
      match: kube-audit
      region: us-east-1
      log_group_name: /kubernetes/audit
      log_stream_name: 'kube-apiserver-audit-${HOSTNAME}'
      auto_create_group: on
      log_key: log
      # By default, records are thrown away after one retry.
      retry_limit: no_limits
      # Beyond this the oldest waiting records are lost, rather than the node's disk filled.
      storage.total_limit_size: 2G
