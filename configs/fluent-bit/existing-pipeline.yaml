# Adds auditfold to a pipeline that already reads the audit log, parsed or not. Name this file under
# `includes:`, and change `kube-audit` to that input's tag in both places.
#
# The input needs a `db`, `storage.type: filesystem` and a large `buffer_max_size`, and must not be
# threaded; the service needs a `storage.path`. fluent-bit.yaml, beside this file, shows them.

pipeline:
  inputs:
    # The module's timer. Filters that come before the module must leave its records as they are.
    - name: dummy
      tag: kube-audit
      dummy: '{"auditfold":"tick","copies":250}'
      copies: 250
      # Under a second, so that the first tick comes at the start.
      interval_nsec: 999999999
      storage.type: filesystem

  filters:
    - name: wasm
      match: kube-audit
      wasm_path: /opt/auditfold/auditfold.wasm
      function_name: auditfold
      accessible_paths: /opt/auditfold,/opt/auditfold/state
