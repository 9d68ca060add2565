# Namespaces, groups, resources, subresources and names; and settings of single rules.
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- level: None
  resources:
  - group: ""
    resources: ["*/*"]
# A create has no name yet. A list or a watch takes it from its selector.
- level: None
  resources:
  - group: ""
    resources: [configmaps, nodes]
    resourceNames: [lock, one]
  verbs: [create, update, list, watch]
- level: Metadata
  resources:
  - group: ""
    resources: [pods/eviction]
    resourceNames: [web]
  omitStages: [RequestReceived]
# /namespaces/shop is in shop. A namespace in the body does not count.
- level: Request
  namespaces: [shop]
  resources:
  - resources: [namespaces, nodes, pods]
- level: None
  namespaces: [shop]
  resources:
  - group: ""
    resources: [pods/log, secrets]
  - group: apps
- level: Metadata
  namespaces: [shop, ""]
  resources:
  - group: ""
    resources: ["*/status"]
- level: RequestResponse
  namespaces: [bank]
  resources:
  - group: ""
    resources: ["pods/*"]
  - group: example.com
    resources: ["*"]
  omitManagedFields: true
  omitStages: [RequestReceived]
- level: Request
  namespaces: [""]
  omitStages: [ResponseComplete]
- level: Request
  namespaces: [shop]
  omitManagedFields: true
- level: Metadata
  nonResourceURLs: [/healthz, "/apis/*", /version/]
- level: None
  nonResourceURLs: ["/*"]
- level: RequestResponse
