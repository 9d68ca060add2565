# A Fluent Bit of Rancher's logging operator that folds the audit log of RKE2. docs/managed-shippers.md has the steps.
apiVersion: logging.banzaicloud.io/v1beta1
kind: FluentbitAgent
metadata:
  name: auditfold
spec:
  # Rancher's chart comes with Fluent Bit 3.1, which is too old for the module.
  image:
    repository: fluent/fluent-bit
    tag: 5.1.1
  # The operator has no field for a wasm filter. This Secret replaces the configuration that it would write,
  # and holds the module and the policy too.
  customConfigSecret: auditfold
  extraVolumeMounts:
    # The folder and not the file, so that the pod sees the new file after a rotation.
    - {source: /var/lib/rancher/rke2/server/logs, destination: /audit, readOnly: true}
    # Pending counts, offsets and undelivered records must outlive the pod.
    - {source: /var/lib/auditfold, destination: /auditfold/work, readOnly: false}
  nodeSelector:
    node-role.kubernetes.io/control-plane: "true"
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    - {key: node-role.kubernetes.io/etcd, operator: Exists}
    - {key: CriticalAddonsOnly, operator: Exists}
  security:
    securityContext:
      # Only root can read the audit log.
      runAsUser: 0
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
