# Values for Fluent Bit's Helm chart, as a release of its own that folds the audit log with auditfold.
# The module has a ConfigMap to itself: the chart's takes only text, and each holds at most 1 MiB.
#
# Keep the namespace: the pod mounts folders of its node, which Pod Security allows only where it is exempt or
# `privileged`. RKE2's CIS profile exempts kube-system.
#
{%- for line in install_commands.lines() %}
#   {{ line }}
{%- endfor %}

fullnameOverride: auditfold

nodeSelector:
{%- let (label, value) = distribution.node_label() %}
  {{ label }}: "{{ value }}"
tolerations:
{%- for key in distribution.taints() %}
  - {key: {{ key }}, operator: Exists}
{%- endfor %}
priorityClassName: system-node-critical
{%- if distribution == Distribution::Kops %}

# To ship with the instance's role, add the permissions under `additionalPolicies.master` of the cluster.
# A pod gets that role only if the instance group's `instanceMetadata.httpPutResponseHopLimit` is over 1, or with:
# hostNetwork: true
{%- endif %}

# The pod never calls the Kubernetes API.
serviceAccount:
  automountServiceAccountToken: false
{%- if distribution == Distribution::Openshift %}

# SELinux lets no ordinary container read the audit log. The chart's role grants these constraints.
podSecurityContext:
  seLinuxOptions:
    type: spc_t
openShift:
  enabled: true
  securityContextConstraints:
    seLinuxContext:
      type: RunAsAny
{%- else %}
rbac:
  create: false
{%- endif %}

# Only root can read the audit log.
securityContext: &restricted
  runAsUser: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{%- if distribution != Distribution::Openshift %}
  seccompProfile:
    type: RuntimeDefault
{%- endif %}

resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 1Gi

env:
  - name: NODE_NAME
    valueFrom:
      fieldRef:
        fieldPath: spec.nodeName

daemonSetVolumes:
  # The folder and not the file, so that the pod sees the new file after a rotation.
  - name: audit-log
    hostPath:
      path: {{ self::yaml(log_folder) }}
      type: Directory
  # Pending counts, offsets and undelivered records must outlive the pod.
  - name: work
    hostPath:
      path: /var/lib/auditfold
      type: DirectoryOrCreate
  - name: module
    configMap:
      name: auditfold-module
  - name: tools
    emptyDir: {}
daemonSetVolumeMounts:
  - {name: audit-log, mountPath: {{ self::LOG_MOUNT }}, readOnly: true}
  - {name: work, mountPath: /auditfold/work}
  - {name: module, mountPath: /auditfold/module, readOnly: true}
  - {name: tools, mountPath: /auditfold/tools, readOnly: true}

# The state holds audit events, so only its owner may read it. A WASM module cannot choose a file's mode,
# and Fluent Bit's image has no shell to set the umask with, so it borrows a static one.
initContainers:
  - name: prepare
    image: busybox:1.37.0-musl
    securityContext: *restricted
    command:
      - sh
      - -ec
      - |
        umask 077
        chmod 700 /auditfold/work
        mkdir -p /auditfold/work/state /auditfold/work/buffers
        cp /bin/sh /auditfold/tools/sh
{%- if is_aot %}
        gunzip -c /auditfold/module/auditfold.aot.gz > /auditfold/tools/auditfold.aot
{%- endif %}
        cd /auditfold/work/buffers
        # An empty SQLite database with a trigger that keeps the offsets of rotated files.
        new_offsets() { echo '{{ new_offsets }}' | base64 -d | gunzip > new.db && mv new.db "$1"; }
        if [ ! -e offsets.db ]; then
          find {{ self::LOG_MOUNT }} -maxdepth 1 -name {{ rotated_name }} | tr '\n' , > old-logs
          new_offsets offsets.db
        fi
        [ -e raw-offsets.db ] || new_offsets raw-offsets.db
        # Offsets from an earlier release lack the trigger, so no rotated file is read with them.
        [ -e old-logs ] || printf '*/%s' {{ rotated_name }} > old-logs
    volumeMounts:
      - {name: audit-log, mountPath: {{ self::LOG_MOUNT }}, readOnly: true}
{%- if is_aot %}
      - {name: module, mountPath: /auditfold/module, readOnly: true}
{%- endif %}
      - {name: work, mountPath: /auditfold/work}
      - {name: tools, mountPath: /auditfold/tools}
command:
  - /auditfold/tools/sh
  - -c
  - 'read -r OLD_LOGS < /auditfold/work/buffers/old-logs; export OLD_LOGS; umask 077 && exec "$0" "$@"'
  - /fluent-bit/bin/fluent-bit
args: [--workdir=/auditfold/work, --config=/fluent-bit/etc/conf/fluent-bit.conf]

extraPorts:
  - {name: auditfold, port: {{ metrics_port }}, containerPort: {{ metrics_port }}, protocol: TCP}
# Rendered only where the Prometheus Operator is installed.
serviceMonitor:
  enabled: true
  additionalEndpoints:
    - {port: auditfold, path: /metrics}

config:
{{ config.trim_end() }}
