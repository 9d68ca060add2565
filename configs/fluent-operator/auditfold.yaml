# A Fluent Bit of the Fluent Operator that folds the audit log of kubeadm. docs/managed-shippers.md has the steps,
# and ../fluent-bit/fluent-bit.conf the reason for each setting that has none here.
apiVersion: fluentbit.fluent.io/v1alpha2
kind: FluentBit
metadata:
  name: auditfold
  namespace: fluent
  labels: {app.kubernetes.io/name: auditfold}
spec:
  image: ghcr.io/fluent/fluent-operator/fluent-bit:5.1.1
  fluentBitConfigName: auditfold
  # Without a selector that nothing matches, this Fluent Bit would take in every namespace's FluentBitConfig.
  namespaceFluentBitCfgSelector:
    matchLabels: {auditfold: never}
  disableLogVolumes: true
  disableService: true
  nodeSelector:
    node-role.kubernetes.io/control-plane: ""
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  volumes:
    - name: audit-log
      hostPath: {path: /var/log/kubernetes/audit, type: Directory}
    - name: work
      hostPath: {path: /var/lib/auditfold, type: DirectoryOrCreate}
    - name: module
      configMap: {name: auditfold-module}
  volumesMounts:
    - {name: audit-log, mountPath: /audit, readOnly: true}
    - {name: work, mountPath: /auditfold/work}
    - {name: module, mountPath: /auditfold/module, readOnly: true}
  # The state holds audit events, so only root may enter its folder.
  initContainers:
    - name: prepare
      image: busybox:1.37.0-musl
      command: [sh, -ec, chmod 700 /auditfold/work && mkdir -p /auditfold/work/state /auditfold/work/buffers]
      volumeMounts:
        - {name: work, mountPath: /auditfold/work}
  containerSecurityContext:
    runAsUser: 0
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
---
apiVersion: fluentbit.fluent.io/v1alpha2
kind: ClusterFluentBitConfig
metadata:
  name: auditfold
spec:
  namespace: fluent
  # No httpServer: the operator's image turns hot reload on, and its endpoint asks for no credentials.
  service:
    flushSeconds: 1
    schedulerCap: 30
    storage: {path: /auditfold/work/buffers/chunks}
  inputSelector:
    matchLabels: {auditfold: "true"}
  filterSelector:
    matchLabels: {auditfold: "true"}
  outputSelector:
    matchLabels: {auditfold: "true"}
---
apiVersion: fluentbit.fluent.io/v1alpha2
kind: ClusterInput
metadata:
  name: auditfold-log
  labels: {auditfold: "true"}
spec:
  tail:
    tag: kube-audit
    path: /audit/audit.log
    readFromHead: true
    db: /auditfold/work/buffers/offsets.db
    storageType: filesystem
    bufferChunkSize: 256K
    bufferMaxSize: 64M
    skipLongLines: true
    refreshIntervalSeconds: 1
    rotateWaitSeconds: 300
---
apiVersion: fluentbit.fluent.io/v1alpha2
kind: ClusterInput
metadata:
  name: auditfold-ticks
  labels: {auditfold: "true"}
spec:
  # The operator's own dummy input has no copies.
  customPlugin:
    config: |
      name          dummy
      tag           kube-audit
      dummy         {"auditfold":"tick","copies":250}
      copies        250
      storage.type  filesystem
---
apiVersion: fluentbit.fluent.io/v1alpha2
kind: ClusterFilter
metadata:
  name: auditfold
  labels: {auditfold: "true"}
spec:
  match: kube-audit
  filters:
    - wasm:
        wasmPath: /auditfold/module/auditfold.wasm
        functionName: auditfold
        # One entry for both folders. The operator writes a line for each entry, and Fluent Bit takes only one.
        accessiblePaths: ["/auditfold/module,/auditfold/work/state"]
    - customPlugin:
        config: |
          name    lua
          script  /auditfold/module/fit-cloudwatch.lua
          call    fit
---
apiVersion: fluentbit.fluent.io/v1alpha2
kind: ClusterOutput
metadata:
  name: auditfold
  labels: {auditfold: "true"}
spec:
  match: kube-audit
  retry_limit: no_limits
  # The operator's own cloudWatch output has no limit for its buffer.
  customPlugin:
    config: |
      name                      cloudwatch_logs
      region                    us-east-1
      log_group_name            /kubernetes/audit
      log_stream_name           kube-apiserver-audit-${NODE_NAME}
      auto_create_group         on
      log_key                   log
      storage.total_limit_size  2G
