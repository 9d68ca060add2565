# Users, groups, verbs and URLs; settings of the whole Policy; and requests that no rule matches.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
# Users take no wildcards, and a failed login has no user, not an empty one.
- level: None
  users: ["system:*", "*", ""]
- level: None
  users: [system:anonymous]
  nonResourceURLs: ["/healthz*", /version]
- level: Metadata
  verbs: [post]
  nonResourceURLs: ["*"]
# The authenticated user counts, not the impersonated one.
- level: Metadata
  users: [system:kube-scheduler]
  verbs: [get, list, watch]
  omitStages: [ResponseStarted]
- level: Request
  users: [system:kube-scheduler]
- level: RequestResponse
  userGroups: [nobody, system:nodes]
  verbs: [create, update, list]
  omitManagedFields: false
- level: Metadata
  users: [alice, system:node:one]
  userGroups: [developers]
  verbs: [delete, deletecollection]
- level: RequestResponse
  userGroups: [developers, system:serviceaccounts]
  users: []
- level: Request
  userGroups: [system:unauthenticated]
  omitStages: [ResponseComplete]
- level: Metadata
  verbs: [get, watch]
